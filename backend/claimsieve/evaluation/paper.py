"""The paper's figures for any labelled answers, each with its numbers.

Every method sees only the paper's kinds of feature. The veto is off, as the paper has none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from claimsieve.errors import ClaimSieveError, warn
from claimsieve.evaluation.analysis import Analysis, run_trials
from claimsieve.evaluation.comparison import PAPER_ALPHAS, Protocol, compare, out_of_reach
from claimsieve.evaluation.explanations import Explanation, explain
from claimsieve.features.registry import VETO
from claimsieve.progress import Report, silent
from claimsieve.scorers.dcf import paper_features
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.registry import method_of, usable
from claimsieve.spec import FitSpec
from claimsieve.store.files import refuse_overwriting, replacing, write_text

DCF = "dcf-paper"
# The paper's single-feature baselines, in colours that colour-blind readers tell apart.
_SINGLE_FEATURES = {
    "frequency": "#e69f00",
    "claim_index": "#d55e00",
    "reachability": "#0072b2",
    "inference_gap_size": "#cc79a7",
}
_PANELS = {
    "apss": "Claims kept per answer",
    "true_retained": "True claims kept per answer",
    "ecr": "Coverage",
    "empty_rate": "Answers left empty",
}
_COLUMNS = {
    "method": "method",
    "alpha": "alpha",
    "apss": "claims_kept",
    "apss_sd": "claims_kept_sd",
    "true_retained": "true_claims_kept",
    "true_retained_sd": "true_claims_kept_sd",
    "true_share": "share_of_true_claims_kept",
    "ecr": "coverage",
    "ecr_sd": "coverage_sd",
    "ecr_coherent": "coverage_with_ancestors",
    "empty_rate": "empty_rate",
}
_FEATURES_DRAWN = 10


@dataclass(frozen=True)
class Exhibit:
    """A figure and its tables, by the names of their files. The first table names the figure."""

    figure: Figure
    tables: dict[str, pd.DataFrame]

    def save(self, folder: Path, ending: str, data: str) -> list[Path]:
        """Write the files and list them. None of them may replace the `data`."""
        paths = [folder / f"{name}.csv" for name in self.tables]
        for path, table in zip(paths, self.tables.values(), strict=True):
            refuse_overwriting(path, data)
            write_text(path, table.round(4).to_csv(index=False))
        picture = paths[0].with_suffix(f".{ending}")
        # Text stays text, so that it can be edited, and journals refuse Type 3 fonts.
        with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), replacing(picture) as file:
            self.figure.savefig(file, format=ending, dpi=150)
        return [picture, *paths]


def _on_one(kind: str, feature: str) -> str:
    """Name the baseline of this kind that reads one feature."""
    return kind if feature == "frequency" else f"{kind}:{feature}"


def _style_of(method: str) -> dict[str, str]:
    kind, _, feature = method.partition(":")
    known = method_of(kind)
    if kind in (DCF, "logistic"):
        return {"label": f"{known.title} ({method})", "color": known.colour}
    feature = feature or "frequency"
    colour = _SINGLE_FEATURES[feature] if kind == "cf" else known.colour
    return {"label": f"{known.title} on {feature}", "color": colour}


def _against_alpha(name: str, rows: pd.DataFrame, methods: Sequence[str], title: str) -> Exhibit:
    rows = rows[rows["method"].isin(methods)]
    figure = Figure(figsize=(9, 7), layout="constrained")
    for axes, (metric, label) in zip(figure.subplots(2, 2).flat, _PANELS.items(), strict=True):
        for method, marker in zip(methods, "osD^v", strict=False):
            own = rows[rows["method"] == method]
            axes.plot(own["alpha"], own[metric], marker=marker, markersize=4, **_style_of(method))
        if metric == "ecr":
            axes.plot(own["alpha"], 1 - own["alpha"], "k--", linewidth=1, label="Target, 1 − α")
            figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
        else:
            axes.set_ylim(bottom=0)
        if metric in ("ecr", "empty_rate"):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel="α, the accepted chance of error", ylabel=label, xticks=own["alpha"])
        axes.grid(alpha=0.25)
    figure.suptitle(title, parse_math=False)
    return Exhibit(figure, {name: rows[list(_COLUMNS)].rename(columns=_COLUMNS)})


def _beeswarm(explanation: Explanation, title: str) -> Exhibit:
    shap = pd.DataFrame(explanation.shap)
    percentiles = pd.DataFrame(explanation.percentiles)
    importance = pd.DataFrame({"mean_abs_shap": shap.abs().mean(), "sd": shap.abs().std()})
    importance = importance.sort_values("mean_abs_shap", ascending=False)
    drawn = importance.index[:_FEATURES_DRAWN][::-1]

    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots()
    rng = np.random.default_rng(0)
    for height, feature in enumerate(drawn):
        # A row is as thick as its values are crowded.
        counts, edges = np.histogram(shap[feature], bins=40)
        crowding = counts[np.digitize(shap[feature], edges[1:-1])] / counts.max()
        heights = height + crowding * rng.uniform(-0.4, 0.4, len(shap))
        dots = axes.scatter(
            shap[feature], heights, 5, percentiles[feature], cmap="coolwarm", vmin=0, vmax=1
        )
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(range(len(drawn)), drawn)
    axes.set_xlabel("SHAP value: what the feature adds to a claim's risk, in standard deviations")
    figure.colorbar(dots, label="The feature's value, from lowest to highest", ticks=[])
    figure.suptitle(title, parse_math=False)

    points = shap.melt(var_name="feature", value_name="shap")
    points["percentile"] = percentiles.melt()["value"]
    return Exhibit(figure, {"shap": importance.reset_index(names="feature"), "shap-dots": points})


def _separation(explanation: Explanation, title: str) -> Exhibit:
    methods = {"scorer": DCF, "baseline": _on_one("cf", explanation.baseline)}
    figure = Figure(figsize=(9, 4), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True)
    summaries = []
    histograms = []
    for axes, (role, method) in zip(panels, methods.items(), strict=True):
        found = explanation.separations[role]
        centres, true, false = found.histograms()
        width = centres[1] - centres[0]
        axes.bar(centres, true, width, color="#0072b2", alpha=0.55, label="True claims")
        axes.bar(centres, false, width, color="#d55e00", alpha=0.55, label="False claims")
        axes.set_title(f"{_style_of(method)['label']}\nSeparation {found.difference:.2f}")
        axes.set(xlabel="Trust, in standard deviations", ylabel="Share of the claims")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        measures = {"cohens_d": found.cohens_d, "overlap": found.overlap}
        summaries.append({"method": method, "separation": found.difference, **measures})
        bars = {"method": method, "trust": centres, "true_share": true, "false_share": false}
        histograms.append(pd.DataFrame(bars))
    panels[0].legend()
    figure.suptitle(title, parse_math=False)
    tables = {"separation": pd.DataFrame(summaries), "separation-bars": pd.concat(histograms)}
    return Exhibit(figure, tables)


def exhibits(
    examples: Examples, name: str, spec: FitSpec, protocol: Protocol, report: Report = silent
) -> Iterator[Exhibit]:
    """Make the paper's figures. What the data does not allow is said before any training."""
    # Marking adds no edges of reading order, and the paper's rule is the dependency graph alone.
    spec = replace(spec, method=DCF, doubtful="mark", without=(*spec.without, VETO))
    examples = usable(examples, spec)
    examples = examples.select(paper_features(examples.table.families))
    spec = replace(spec, without=(VETO,))
    singles = [feature for feature in _SINGLE_FEATURES if feature in examples.table.names]
    if not singles:
        raise ClaimSieveError(f"The baselines need one of {', '.join(_SINGLE_FEATURES)}.")
    if singles[0] != "frequency":
        warn(f"These answers have no frequency, so the baselines read {singles[0]} instead.")

    lost, reason = out_of_reach(examples, spec, PAPER_ALPHAS, protocol, counts_labels=False)
    alphas = [alpha for alpha in PAPER_ALPHAS if alpha not in lost]
    if not alphas:
        raise ClaimSieveError(f"{name} is too small for every α from 0.01 to 0.1. {reason}")
    if lost:
        warn(f"{name} is too small for α below {alphas[0]:g}, so the figures start there. {reason}")

    main = [DCF, _on_one("cf", singles[0]), _on_one("independent", singles[0]), "logistic"]
    alone = [DCF, *(_on_one("cf", feature) for feature in singles)]
    specs = [replace(spec, method=method) for method in dict.fromkeys([*main, *alone])]
    rows = compare(examples, specs, alphas, protocol, report).to_dataframe()
    yield _against_alpha("methods", rows, main, f"{name}: DCF against the baselines")
    yield _against_alpha("single-features", rows, alone, f"{name}: DCF against single features")

    trials = run_trials(examples, spec, splits=4, jobs=protocol.jobs, report=report)
    explanation = explain(Analysis(examples, spec, trials))
    yield _beeswarm(explanation, f"{name}: the features that DCF relies on")
    if all(each.true and each.false for each in explanation.separations.values()):
        yield _separation(explanation, f"{name}: how far true and false claims lie apart")
    else:
        warn("Separation needs both true and false claims, so that figure is left out.")
