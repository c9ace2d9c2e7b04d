"""One name, one colour and one explanation for each method and term."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from claimsieve.conformal.guarantees import Guarantee
from claimsieve.data.labels import judges_among
from claimsieve.errors import ClaimSieveError, Note, RemedyWords
from claimsieve.evaluation.analysis import Analysis
from claimsieve.evaluation.metrics import Row
from claimsieve.evaluation.plans import Plan, plan_sentence
from claimsieve.scorers.method import RELAXED
from claimsieve.scorers.registry import method_of
from claimsieve.spec import FitSpec

TRUE_COLOUR = "#0f7fc4"
FALSE_COLOUR = "#d55e00"
NEUTRAL_COLOUR = "#8c8c8c"
_SPARE_COLOURS = ("#c2185b", "#6b8e23", "#00a5b5", "#8d6e63", "#5c6bc0", "#b59b00")

TERMS = {
    "alpha": (
        "The chance you accept that a filtered answer still holds a false claim. Lower is "
        "safer, and keeps less."
    ),
    "ecr": (
        "Coverage, or empirical coverage rate (ECR), is the share of test questions for which "
        "every kept claim is true. An empty answer counts, and each question counts once."
    ),
    "apss": "Average prediction set size (APSS) is the number of claims kept per answer.",
    "ancestors": "“With ancestors” also fails a claim that is kept without one that it rests on.",
    "splits": (
        "The labelled answers are split many times, into some that make a filter and others that "
        "test it. Bands hold the middle 80% of splits and ± is their standard deviation. Splits "
        "overlap, so both show spread and are not confidence intervals."
    ),
    "wholeness": (
        "“No real answer” also counts an answer of which only an opening or a restated question is "
        "kept."
    ),
    "confidence": (
        "The usual promise holds on average over the filters that such labels could give. This "
        "makes it hold for nearly every one, and keeps less. The promise “shown” always has 90% "
        "confidence or more."
    ),
    "claims": (
        "“claims” marks or drops doubtful claims, so that at most α of all answers keep a false "
        "one."
    ),
    "shown": (
        "“shown” shows an answer whole or not at all, so that at most α of those shown are wrong."
    ),
    "marking": (
        "Here doubtful claims are marked, and nothing is taken away. So “kept” means shown without "
        "a mark, and an “empty” answer is marked throughout."
    ),
    "without": (
        "New answers need every feature that is used: a model for rescoring, samples for "
        "consistency. “veto” is the rule that never keeps a provable error."
    ),
    "per_group": "Make the promise for each group alone. It needs answers in several groups.",
    "per_model": "Make the promise for each model alone. It needs answers by several models.",
    "choose": (
        "Pick the safest of an answer and its samples, and filter that. It needs samples with "
        "labels."
    ),
}


class Labelled(Protocol):
    """What is known of the labels that a promise rests on."""

    @property
    def labellers(self) -> Sequence[str]: ...

    @property
    def labels_about(self) -> Collection[str]: ...


def promise_sentence(spec: FitSpec, labelled: Labelled, is_example: bool) -> str:
    """State the promise as far as these labels support it. An example supports none."""
    if is_example:
        return (
            "These answers are a made-up example, so they promise nothing about real ones. They "
            f"show a filter that aims at {100 * (1 - spec.alpha):g} error-free answers in 100."
        )
    judges = judges_among(labelled.labellers)
    return spec.guarantee.sentence(spec.alpha, labelled.labels_about, judges)


def range_sentence(analysis: Analysis, spec: FitSpec, unfiltered: float) -> str:
    """Say how far one filter can lie from the average, where one range holds for all answers."""
    if spec.guarantee.grouping:  # Each group has fewer questions, and so a wider range.
        return ""
    has_ceiling = analysis.trained[0].scorer.ceiling_quantile is not None
    questions = analysis.calibration_questions
    return spec.guarantee.range_sentence(spec.alpha, questions, unfiltered, has_ceiling)


def limits(guarantee: Guarantee) -> list[str]:
    """List what the promise does not cover."""
    luck = (
        "It is an average over the sets of labelled answers that you might have had. One filter "
        "can fall short, unless high confidence is on."
    )
    if guarantee.confidence:
        unlucky = 100 * (1 - guarantee.confidence)
        luck = f"Up to {unlucky:g} in 100 sets of labelled answers give a filter that falls short."
    silence = [
        "An empty answer counts as error-free, so read the empty rate beside it.",
        "What is kept can be incomplete, and need not reach the final result.",
    ]
    if guarantee.whole_answers:
        silence = ["It says nothing of how many questions get an answer, so read that beside it."]
    return [
        "It is a rate over many answers. Any single answer may be one of those that slip through.",
        luck,
        *silence,
        "It holds for new answers like the labelled ones: same model, prompt and kind of question.",
        "“True” means what the labels say. Wrong labels make a wrong promise.",
        "α must be fixed before the filter is made. Moving it after seeing results is exploration.",
    ]


class Benefit(NamedTuple):
    """The share by which methods are compared, and the words for it."""

    metric: str
    title: str
    verb: str
    what: str

    def of(self, row: Row) -> float:
        return 1 - row.empty_rate if self.metric == "answered" else row.true_share


def benefit_of(guarantee: Guarantee) -> Benefit:
    if guarantee.whole_answers:
        return Benefit("answered", "Questions answered", "answer", "questions")
    return Benefit("true_share", "True claims kept", "keep", "true claims")


def percent_kept(row: Row, guarantee: Guarantee) -> int:
    """Give the benefit, rounded as it is shown."""
    return round(100 * benefit_of(guarantee).of(row))


def comparison_sentence(row: Row, simple: Row, guarantee: Guarantee) -> str:
    """Say which of two rows keeps more, and which leaves more answers empty."""
    own = percent_kept(row, guarantee)
    other = percent_kept(simple, guarantee)
    amount = "as much as"
    if own != other:
        amount = "more than" if own > other else "less than"
    _, _, verb, what = benefit_of(guarantee)
    sentence = (
        f"{row.method} {verb}s {amount} {simple.method} under the same promise: {own}% of {what} "
        f"against {other}%."
    )
    empty = f"{row.empty_rate:.0%}"
    other_empty = f"{simple.empty_rate:.0%}"
    if guarantee.whole_answers or empty == other_empty:
        return sentence
    direction = "more" if row.empty_rate > simple.empty_rate else "fewer"
    return f"{sentence} It leaves {direction} answers empty: {empty} against {other_empty}."


def losses_sentence(rows: Sequence[Row], simple: Sequence[Row], guarantee: Guarantee) -> str:
    """Name the stretches of α at which the `simple` method keeps more. The rows go by α."""

    def is_loss(place: int) -> bool:
        return percent_kept(simple[place], guarantee) > percent_kept(rows[place], guarantee)

    stretches = []
    for loses, places in itertools.groupby(range(len(rows)), is_loss):
        alphas = [f"{rows[place].alpha:g}" for place in places]
        if loses:
            stretches.append(alphas[0] if len(alphas) == 1 else f"{alphas[0]} to {alphas[-1]}")
    if not stretches:
        return f"The simpler method is not ahead at any α up to {rows[-1].alpha:g}."
    return f"The simpler method is ahead at α = {', '.join(stretches)}."


def outlook_sentence(plan: Plan) -> str:
    """Say why filters on a page show no answer at all, and what would change that."""
    if plan.needed == 0:
        return (
            f"These pages hold labels back for testing, and some or all of their filters then show "
            f"nothing at α = {plan.alpha:g}. One that is fitted on every label, as on Deploy, "
            "should show answers."
        )
    return f"{unproved_sentence(plan.alpha)} {plan_sentence(plan)}"


def unproved_sentence(alpha: float) -> str:
    return f"Some or all filters from these labels cannot prove α = {alpha:g}, and show nothing."


def name_of(method: str) -> str:
    """Give a method's plain name beside its id. A name that is no method is a saved run's."""
    if method == "cf:claim_index":  # The baseline for answers that have no samples.
        return f"{method_of('cf').title} by position ({method})"
    try:
        return f"{method_of(method).title} ({method})"
    except ClaimSieveError:
        return method


def named(row: Row) -> Row:
    return replace(row, method=name_of(row.method))


def colour_of(method: str) -> str:
    """A name that is no method is a saved run's."""
    try:
        return method_of(method).colour
    except ClaimSieveError:
        return _SPARE_COLOURS[0]


def colours_of(methods: Iterable[str]) -> dict[str, str]:
    """Runs, and methods on single features, would share a colour, so later ones get a spare."""
    found: dict[str, str] = {}
    for method in methods:
        free = (c for c in (colour_of(method), *_SPARE_COLOURS) if c not in found.values())
        found[method] = next(free, NEUTRAL_COLOUR)
    return found


def run_sentence(spec: FitSpec) -> str:
    parts = [spec.method, f"keeping most {spec.goal}"]
    if spec.method in RELAXED:
        parts.append(
            f"temperature {spec.temperature:g}, rank window {spec.rank_window:g}, "
            f"{spec.steps} steps, ancestors by {spec.ancestor_weights}"
        )
    if spec.without:
        parts.append(f"without {' and '.join(spec.without)}")
    return f"A saved run: {', '.join(parts)}."


def labels_sentence(labelled_by: Sequence[str], labels_about: Collection[str]) -> str:
    subjects = {"steps": "each step", "final answer": "the final answer only"}
    subject = ", and others about ".join(said for k, said in subjects.items() if k in labels_about)
    return f"Labels: {'; '.join(labelled_by)}; about {subject}."


PAGE_WORDS: RemedyWords = {
    "name annotator": "The dashboard runs no code of yours. Use the commands, with `--annotator`.",
    "reverse labels": "If 1, true or yes means that the text is wrong, import the file again on "
    "the Data page, and say so. If the labels are right, tick “Trust the labels” under More.",
    "leave out": "To do without it, leave out “{}” under More.",
    "label samples": "Label them by their reference answers, on the Data page.",
    "calibrate each model": "To calibrate each alone, turn on “Calibrate each model” under More.",
    "plan labels": "The Coverage page estimates how many labels that takes.",
}


def in_page_words(said: str | Note | ClaimSieveError) -> str:
    """Word a message for a page: its remedy names a control, and names stand in quotes."""
    note = said.note if isinstance(said, ClaimSieveError) else said
    text = note if isinstance(note, str) else note.worded(PAGE_WORDS)
    return re.sub(r"`(\w+)`", r"“\1”", text)
