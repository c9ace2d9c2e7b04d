"""What a filter promises, keeps and needs, in sentences."""

from collections.abc import Iterator
from dataclasses import replace

from claimsieve.data.labels import judges_among
from claimsieve.features.registry import WITH_MODEL
from claimsieve.filters.requirements import Requirements
from claimsieve.filters.saved import Outcome, SavedFilter

EXAMPLE = (
    "It was fitted on a made-up example, so it promises nothing about real answers. Fit it on "
    "labelled answers of your own."
)


def promise(saved: SavedFilter) -> str:
    provenance = saved.provenance
    if provenance.is_example:
        return EXAMPLE
    judges = judges_among(provenance.labelled_by)
    return saved.spec.guarantee.sentence(saved.spec.alpha, provenance.labels_about, judges)


def _flags(saved: SavedFilter) -> Iterator[str]:
    """Name the annotators that a fit would not run again by itself."""
    for provider in saved.providers:
        if provider.kind == "own":
            yield from ("--annotator", "MODULE:NAME")
        elif provider.models and provider.name in WITH_MODEL:
            kind = WITH_MODEL[provider.name]
            if kind.version != provider.version and not kind.is_automatic:
                yield from (
                    "--with",
                    kind.name,
                    "--model",
                    f"{kind.name}={provider.models[0].name}",
                )
                yield from ("--server", "URL") if provider.is_on_server else ()


def refit_notice(saved: SavedFilter, file_name: str) -> str:
    command = saved.spec.command("fit", saved.provenance.data, *_flags(saved), "-o", file_name)
    return (
        "The filter was calibrated under an earlier release's rules. Fit it again on its "
        f"labelled answers, by their name or their file: {command}"
    )


def _on_calibration_answers(saved: SavedFilter, outcome: Outcome) -> Iterator[str]:
    errors = outcome.errors
    if not saved.provenance.is_example:
        unfiltered = 1 - errors.wrong_answers / errors.answers if errors else 0.0
        has_ceiling = saved.scorer.ceiling_quantile is not None
        spec = saved.spec
        yield spec.guarantee.range_sentence(spec.alpha, outcome.questions, unfiltered, has_ceiling)
    count = errors.answers if errors else saved.provenance.calibration_answers
    yield (
        f"On its {count:,} calibration answers it keeps {outcome.true_share:.0%} of the true "
        f"claims, and leaves {outcome.empty_rate:.0%} of the answers empty."
    )
    if errors and errors.false_claims:
        yield (
            f"Unfiltered, {errors.wrong_answers:,} of those answers were wrong. It catches "
            f"{errors.caught:,} of their {errors.false_claims:,} false claims."
        )
    elif errors:
        yield "None of those answers holds a false claim, so they do not show what it catches."


def report(saved: SavedFilter, requirements: Requirements, can_stream: bool) -> list[str]:
    """Give the promise first, and then what the filter does and what new answers must bring."""
    lines = [promise(saved)]
    if outcome := saved.forms.get("text", saved.calibrated_form).outcome:
        lines += _on_calibration_answers(saved, outcome)
    if unknown := saved.provenance.unknown_settings:
        lines.append(
            f"Its answers were asked for with {', '.join(sorted(unknown))}, which ClaimSieve does "
            "not know and cannot compare. So it calls no request to the proxy guaranteed."
        )
    if saved.spec.doubtful == "mark":
        lines.append("It shows the whole answer, with doubtful claims marked as unverified.")
    elif not saved.spec.guarantee.whole_answers:
        lines.append("It leaves out each doubtful claim, with what follows it.")
    brought = tuple(each for each in requirements.providers if not each.is_on_server)
    needs = replace(requirements, providers=brought).sentences()
    if saved.provenance.had_context == [True] and not requirements.context:
        needs.append("Give each new answer its `context`, as that decides its edges.")
    lines += needs or ["New answers need only a question and a text."]
    for provider in saved.providers:
        if provider.models and provider not in brought:
            where = " on the server that you name" if provider.is_on_server else ""
            runner = provider.model_annotator()
            model = runner.named_model if runner else provider.models[0].name
            lines.append(f"It runs {model}{where} on each answer, for {provider.name}.")
    if own := [provider.name for provider in saved.providers if provider.kind == "own"]:
        lines.append(f"It holds no code, so each use must name your annotator {' and '.join(own)}.")
    if can_stream:
        lines.append("It can stream: each claim is sent as soon as it is complete.")
    else:
        lines.append("It cannot stream, as it needs the whole answer to judge a claim.")
    return [line for line in lines if line]
