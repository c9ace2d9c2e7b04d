"""Results as tables."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from math import isnan

from claimsieve.conformal.guarantees import Guarantee
from claimsieve.evaluation.metrics import Row
from claimsieve.evaluation.outcomes import GroupRow


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if isnan(value) else round(value, 4)
    # A spreadsheet would run a text cell that starts like a formula.
    return re.sub(r"^([=+\-@\t\r])", r"'\1", value) if isinstance(value, str) else value


def results_csv(rows: Iterable[Row | GroupRow], **more: object) -> str:
    """Each further column is one value for all rows, or a list with one for each."""
    lines = [
        {name: each[n] if isinstance(each, list) else each for name, each in more.items()}
        | asdict(row)
        for n, row in enumerate(rows)
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(lines[0]), *(map(_cell, line.values()) for line in lines)])
    return text.getvalue()


def html_table(rows: Sequence[Mapping[str, object]]) -> str:
    """Write rows as a table whose cells are all text. The first row's keys are its header."""

    def line(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row.values()) for row in rows)
    return f'<div class="figures"><table>{line("th", rows[0])}{body}</table></div>' if rows else ""


def _share(value: float) -> str:
    return "–" if isnan(value) else f"{value:.1%}"


def headline(row: Row, guarantee: Guarantee | None = None) -> dict[str, str]:
    """The figures of one row, as every page, the report and `evaluate` show them."""
    if guarantee and guarantee.whole_answers:
        return {
            "Method": row.method,
            "Wrong among shown": _share(1 - row.ecr_non_empty),
            "Answered": f"{_share(1 - row.empty_rate)} ± {100 * row.empty_rate_sd:.1f}",
            "Empty": _share(row.empty_rate),
            "Coverage (ECR)": _share(row.ecr),
            "Wrong, unfiltered": _share(1 - row.ecr_unfiltered),
        }
    return {
        "Method": row.method,
        "Coverage (ECR)": f"{_share(row.ecr)} ± {100 * row.ecr_sd:.1f}",
        "Empty": _share(row.empty_rate),
        "True claims kept": f"{_share(row.true_share)} ± {100 * row.true_share_sd:.1f}",
        "Claims kept (APSS)": f"{row.apss:.2f}",
        "Coverage if not empty": _share(row.ecr_non_empty),
        "Coverage with ancestors": _share(row.ecr_coherent),
    }


def wholeness(row: Row) -> dict[str, str]:
    """What a reader ends up with."""
    return {
        "Method": row.method,
        "No real answer": _share(row.no_answer_rate),
        "Kept whole": _share(row.whole_rate),
        "Whole and error-free": _share(row.whole_error_free_rate),
        "Error-free ones kept whole": _share(row.error_free_kept_whole),
        "Final answer shown": _share(row.final_shown_rate),
        "Errors where it is shown": _share(row.final_shown_error),
    }


def side_by_side(rows: Sequence[Row], guarantee: Guarantee) -> list[dict[str, str]]:
    """Give each method a column: what it keeps, and then how safely. It rounds as sentences do."""

    def percent(share: float) -> str:
        return "–" if isnan(share) else f"{share:.0%}"

    measures: dict[str, Callable[[Row], str]] = {
        "Claims kept per answer": lambda row: f"{row.apss:.2f}",
        "True claims kept": lambda row: percent(row.true_share),
        "Error-free answers": lambda row: percent(row.ecr),
        "Answers left empty": lambda row: percent(row.empty_rate),
    }
    if guarantee.whole_answers:
        measures = {
            "Questions answered": lambda row: percent(1 - row.empty_rate),
            "Wrong among shown": lambda row: percent(1 - row.ecr_non_empty),
        }
    return [
        {f"At α = {rows[0].alpha:g}": name} | {row.method: written(row) for row in rows}
        for name, written in measures.items()
    ]
