"""Write the measured tables into the README and docs/results.md, between their markers."""

import re
from pathlib import Path

import pandas as pd

from benchmarks import label_curve

DOCS = Path(__file__).parents[1] / "docs"
LARGE = ("champ", "processbench-gsm8k", "parc", "felm")
MATHS = (*LARGE, "mr-math", "word-problems")
# These have a learning curve.
FEW = (*MATHS, "ragtruth-qa", "qags-cnndm", "qags-xsum")
# The README's rows: what the answers are, and the model that the filter runs on them.
HEADLINE = {
    "ragtruth-qa": ("Answers from retrieved passages", "Entailment"),
    "ragtruth-summary": ("News summaries", "Entailment"),
    "ragtruth-data2txt": ("Descriptions of a record", "Entailment"),
    "memerag-en": ("Harder RAG answers, which no weight was chosen on", "Entailment"),
    "processbench-gsm8k": ("School maths", "None"),
    "champ": ("Competition maths", "None"),
}
WHOLE = ("word-problems", "gsm8k")

_SHORT = "{true_share:.0%} ({empty_rate:.0%})"
_FULL = "{true_share:.0%} ({empty_rate:.0%}), {ecr:.1%}"


def _pivot(rows: pd.DataFrame, column: str, cell: str, line: str = "`{dataset}`") -> str:
    """`column`, `cell` and `line` are templates that each row fills."""
    table: dict[str, dict[str, str]] = {}
    for row in rows.to_dict("records"):
        table.setdefault(line.format(**row), {})[column.format(**row)] = cell.format(**row)
    titles = list(dict.fromkeys(title for cells in table.values() for title in cells))
    lines = [["", *titles], ["---"] * (len(titles) + 1)]
    lines += [[name, *(cells.get(t, "–") for t in titles)] for name, cells in table.items()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines).replace("nan%", "–")


def headline(curve: pd.DataFrame, rag: pd.DataFrame) -> str:
    """The default filter at α = 0.1, from 50 labelled answers, and with sources also `omit`."""
    omitting = rag.query("doubtful == 'omit'").set_index("dataset")["true_share"]
    at_50 = pd.concat(
        [rag.query("doubtful == 'mark'"), curve.query("alpha == 0.1 and labels == 50")]
    )
    figures = at_50.drop_duplicates("dataset").set_index("dataset")
    lines = [
        "| Answers | Model that the filter runs | Filtered answers free of false claims "
        "| True claims kept | Answers with nothing kept | Kept with `--doubtful omit` |",
        "|---|---|---|---|---|---|",
    ]
    for name, (kind, model) in HEADLINE.items():
        shares = (f"{figures.loc[name, each]:.0%}" for each in ("ecr", "true_share", "empty_rate"))
        omitted = f"{omitting[name]:.0%}" if name in omitting else "The default"
        lines.append(f"| {kind} (`{name}`) | {model} | {' | '.join(shares)} | {omitted} |")
    return "\n".join(lines)


def tables(rows: pd.DataFrame, curve: pd.DataFrame) -> dict[str, str]:
    tenth = rows.query("alpha == 0.1")
    usual = tenth.query("setting == 'usual'")
    maths = tenth.query("method == 'auto' and dataset in @MATHS")
    kinds = {
        "plain": "No model",
        "usual": "With a model's features",
        "with source": "And the writer's name",
    }
    by_kind = pd.concat(maths[maths["setting"] == each] for each in kinds)
    whole = rows.query("setting == 'whole'").assign(
        flag=lambda each: each["choose"].map({True: " `--choose`", False: ""}),
        answered=lambda each: 1 - each["empty_rate"],
        wrong=lambda each: 1 - each["ecr_non_empty"],
    )
    is_column = usual["method"].str.contains(":")
    return {
        "maths": _pivot(by_kind.replace({"setting": kinds}), "{setting}", _FULL),
        "labels": _pivot(curve.query("alpha == 0.1"), "{labels} labels", _SHORT),
        "methods": _pivot(usual[~is_column], "`{method}`", _SHORT),
        "verifier": _pivot(usual[is_column], "`{method}`", _FULL),
        "alphas": _pivot(
            rows.query("setting == 'usual' and method == 'auto' and dataset in @FEW"),
            "α = {alpha}",
            _FULL,
        ),
        "shown": _pivot(
            whole.query("promise == 'shown'"),
            "`{method}`, α = {alpha}",
            "{answered:.0%}, {wrong:.0%}, {error_free_kept_whole:.0%}",
            "`{dataset}`{flag}",
        ),
        "choose": _pivot(
            whole.query("promise == 'claims' and alpha == 0.1"),
            "`{method}`",
            "{whole_error_free_rate:.0%} ({empty_rate:.0%}), {ecr:.1%}",
            "`{dataset}`{flag}",
        ),
    }


def rag_table(rows: pd.DataFrame) -> str:
    """Each mode's true claims kept, answers left empty and coverage. Marking is the default."""
    cells = []
    for row in rows.to_dict("records"):
        name = re.sub(r"^\w+-\w+", r"`\g<0>`", row["dataset"])
        title = "Marking" if row["doubtful"] == "mark" else "Leaving out"
        cells.append((name, title, _FULL.format(**row)))
        if row["doubtful"] == "omit" and row["flipped"]:
            flipped = f"{row['flipped_kept']} of {row['flipped']}"
            cells.append((name, 'Still kept with "not" inserted', flipped))
    long = pd.DataFrame(cells, columns=["name", "title", "cell"])
    return _pivot(long, "{title}", "{cell}", "{name}")


def raw_text_table(rows: pd.DataFrame) -> str:
    noted = rows.assign(note=rows["samples"].map({True: ", with samples", False: ""}))
    cell = "{true_share:.0%} ({empty_rate:.0%}, {no_answer_rate:.0%}), {ecr:.1%}"
    return _pivot(noted, "{labels} labels", cell, "`{dataset}`{note}")


def main() -> None:
    curve = pd.read_csv(DOCS / "labels.csv")
    label_curve.publish(curve, DOCS / "images" / "labels.png")
    made = tables(pd.read_csv(DOCS / "results.csv"), curve)
    rag = pd.read_csv(DOCS / "rag.csv")
    made |= {"rag": rag_table(rag), "headline": headline(curve, rag)}
    made["raw"] = raw_text_table(pd.read_csv(DOCS / "raw-text.csv"))
    for page in (DOCS / "results.md", DOCS.parent / "README.md"):
        text = re.sub(
            r"(?s)(<!-- ([a-z]+) -->\n).*?(<!-- end -->)",
            lambda found: f"{found[1]}{made[found[2]]}\n{found[3]}",
            page.read_text(encoding="utf-8"),
        )
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
