"""Comparing methods on the same splits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from claimsieve.conformal.calibration import check_share
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.evaluation.analysis import Analysis, run_trials
from claimsieve.evaluation.metrics import Row
from claimsieve.evaluation.outcomes import GroupRow
from claimsieve.filters.trials import Shortfall, calibration_size, labels_needed
from claimsieve.progress import Report, silent
from claimsieve.scorers.classifiers import Classifier, ClassifierSpec
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import usable, why_unavailable
from claimsieve.scorers.splits import PRESETS, Design, Preset
from claimsieve.spec import FitSpec

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_ALPHAS = (0.05, 0.1, 0.2)
PAPER_ALPHAS = tuple(percent / 100 for percent in range(1, 11))
# Not `dcf-paper`: one low α rests on a handful of answers, too few to learn from random weights.
_TUNED_FOR_EACH_ALPHA = ("cf", "dcf", "dcf-direct")


class Evaluation(list[Row]):
    """A list with one `Row` for each method and α, which prints as a table.

    Args:
        rows: The means over all splits.
        by_split: The same rows for each split alone.
        by_group: For each method and α, a row for each model and each group, where the answers
            have several. It holds the `kind`, `name` and number of `answers`, their `coverage`
            with its 95% interval from `low` to `high`, `empty_rate` and `true_share`. A row
            `falls_short` if that whole interval lies below 1 − α.

    Example:
        >>> import claimsieve as cs
        >>> rows = cs.evaluate(cs.load("word-problems"), [0.2], methods=["cf"], splits=4)
        >>> rows.to_dataframe()[["method", "alpha"]].values.tolist()
        [['cf', 0.2]]
    """

    def __init__(
        self,
        rows: Iterable[Row] = (),
        by_split: Iterable[list[Row]] = (),
        by_group: Iterable[GroupRow] = (),
    ) -> None:
        super().__init__(rows)
        self.by_split = list(by_split)
        self.by_group = list(by_group)

    def to_dataframe(self) -> "pd.DataFrame":
        """Return a pandas DataFrame with one line for each row and one column for each metric."""
        import pandas as pd  # Slow to load.

        return pd.DataFrame([asdict(row) for row in self])

    def groups_of(self, row: Row) -> list[GroupRow]:
        """Return the rows of `by_group` that have this row's method and α."""
        return [g for g in self.by_group if (g.method, g.alpha) == (row.method, row.alpha)]

    def __repr__(self) -> str:
        width = max([len("method"), *(len(row.method) for row in self)])
        lines = [f"{'method':{width}}      α  coverage   empty  claims kept  true claims kept"]
        for row in self:
            lines.append(
                f"{row.method:{width}}  {row.alpha:5g}  {row.ecr:8.1%}  {row.empty_rate:6.1%}  "
                f"{row.apss:11.2f}  {row.true_share:16.1%}"
            )
        return "\n".join([*lines, *shortfall_sentences(self.by_group)])


def shortfall_sentences(rows: Iterable[GroupRow]) -> list[str]:
    return [
        f"With {row.method} at α = {row.alpha:g}, the {row.kind} {row.name or 'not stated'} falls "
        f"short: {row.coverage:.1%} against {1 - row.alpha:.1%}."
        for row in rows
        if row.falls_short
    ]


@dataclass(frozen=True)
class Protocol:
    """How the answers are split, and how much work is spent on it."""

    preset: Preset = "standard"
    splits: int | None = None
    # The most questions to calibrate on.
    calibration_size: int | None = None
    # joblib's `n_jobs`.
    jobs: int | None = None

    def __post_init__(self) -> None:
        counts = [count for count in (self.splits, self.calibration_size) if count is not None]
        are_counts = all(isinstance(count, Integral) and count > 0 for count in counts)
        if self.preset not in PRESETS or not are_counts or self.jobs == 0:
            raise ClaimSieveError(
                f"Give a preset ({', '.join(PRESETS)}), and at least one split, job and "
                "calibration question."
            )

    @property
    def design(self) -> Design:
        return PRESETS[self.preset]


def specs_for(
    examples: Examples, methods: Sequence[str | Classifier], spec: FitSpec
) -> list[FitSpec]:
    """Give each method its settings. With none named, compare `auto` with `cf` where it can run."""
    if isinstance(methods, str) or hasattr(methods, "fit"):
        raise ClaimSieveError(f"`methods` must be a list, as in [{methods!r}].")
    wanted = list(methods)
    if not wanted:
        wanted.append("auto")
        if not why_unavailable(replace(spec, method="cf"), examples.table.families):
            wanted.append("cf")
    specs: dict[str, FitSpec] = {}
    for method in wanted:
        if isinstance(method, str):
            specs[method] = replace(spec, method=method)
        else:
            own = ClassifierSpec.of(method, spec, taken=specs)
            specs[own.name] = own
    return list(specs.values())


def _name_of(spec: FitSpec) -> str:
    return spec.name if isinstance(spec, ClassifierSpec) else spec.method


def out_of_reach(
    examples: Examples,
    spec: FitSpec,
    alphas: Sequence[float],
    protocol: Protocol,
    counts_labels: bool = True,
) -> tuple[list[float], str]:
    """List the α for which too few questions calibrate, and say why and what would help."""

    def shortfalls(alpha: float, design: Design) -> list[Shortfall]:
        at_alpha = replace(spec, alpha=alpha)
        return labels_needed(examples, at_alpha, design, protocol.calibration_size)

    lost = [alpha for alpha in alphas if shortfalls(alpha, protocol.design)]
    if not lost:
        return [], ""
    setup = Setup.of(usable(examples, spec), spec)
    total = setup.question_count
    calibrating = calibration_size(total, setup, protocol.design)
    calibrating = min(calibrating, protocol.calibration_size or total)
    sentences = [
        f"The preset {protocol.preset!r} calibrates on {calibrating} of the {total} labelled "
        "questions.",
    ]
    if counts_labels:
        sentences += [shortfall.message for shortfall in shortfalls(max(lost), protocol.design)]
    for preset, design in PRESETS.items():
        reached = [alpha for alpha in lost if not shortfalls(alpha, design)]
        if reached:
            sentences.append(f"The preset {preset!r} has enough from α = {min(reached):g}.")
    return lost, " ".join(sentences)


def _analyses(
    examples: Examples, spec: FitSpec, alphas: Sequence[float], protocol: Protocol, report: Report
) -> Iterator[tuple[Analysis, Sequence[float]]]:
    """Train one method, once or for each α. Give each analysis with the α that it serves."""
    design = protocol.design

    def analysed(trained_for: Sequence[float] | None) -> Analysis:
        trials = run_trials(
            examples, spec, design, protocol.splits, trained_for, protocol.jobs, report
        )
        return Analysis(examples, spec, trials, design)

    if design.trains_each_alpha and spec.method.partition(":")[0] in _TUNED_FOR_EACH_ALPHA:
        yield from ((analysed([alpha]), [alpha]) for alpha in alphas)
    else:
        yield analysed(None), alphas


def compare(
    examples: Examples,
    specs: Sequence[FitSpec],
    alphas: Sequence[float],
    protocol: Protocol,
    report: Report = silent,
) -> Evaluation:
    """Measure each of the settings at each α. Differences are from the first of them."""
    if np.ndim(alphas) != 1 or not len(alphas):
        raise ClaimSieveError("Give a list of α, as in [0.1].")
    alphas = [check_share("α", alpha) for alpha in alphas]
    affected: dict[str, list[str]] = {}
    for spec in specs:
        usable(examples, spec)
        lost, reason = out_of_reach(examples, spec, alphas, protocol)
        if lost:
            affected.setdefault(reason, []).append(_name_of(spec))
    for reason, names in affected.items():
        warn(f"Some α are too low for {' and '.join(names)}. {reason}")

    means: list[Row] = []
    of_splits: list[list[Row]] = []
    by_group: list[GroupRow] = []
    size = protocol.calibration_size
    for spec in specs:
        name = _name_of(spec)
        for analysis, served in _analyses(examples, spec, alphas, protocol, report):
            for curves in analysis.curves_at(spec.guarantee, np.array(served), size).by_alpha():
                splits = len(curves.values["ecr"]) // protocol.design.draws
                means += curves.rows(name)
                of_splits.append([part.rows(name)[0] for part in curves.by_split(splits)])
            tested = analysis.tested_once(spec.guarantee, size)
            by_group += [row for alpha in served for row in tested.group_rows(name, alpha)]

    shares = np.array([[row.true_share for row in rows] for rows in of_splits])
    for place, row in enumerate(means):
        gaps = shares[place] - shares[place % len(alphas)]
        means[place] = replace(row, difference=float(gaps.mean()), difference_sd=float(gaps.std()))
    return Evaluation(means, (list(rows) for rows in zip(*of_splits, strict=True)), by_group)
