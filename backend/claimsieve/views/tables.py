"""Results as tables."""

from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from claimsieve.evaluation.metrics import Row


def results_csv(rows: Iterable[Row]) -> str:
    """A spreadsheet would run a text cell that starts like a formula, so those get a quote."""
    table = pd.DataFrame(map(asdict, rows)).round(4)
    return str(table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True).to_csv(index=False))


def headline(row: Row) -> dict[str, str]:
    """The figures of one row, as every page and the report show them."""

    def share(value: float) -> str:
        return "–" if pd.isna(value) else f"{value:.1%}"

    return {
        "Method": row.method,
        "Coverage (ECR)": f"{share(row.ecr)} ± {100 * row.ecr_sd:.1f}",
        "Empty": share(row.empty_rate),
        "ECR if not empty": share(row.ecr_non_empty),
        "ECR with ancestors": share(row.ecr_coherent),
        "APSS": f"{row.apss:.2f}",
        "True claims kept": f"{share(row.true_share)} ± {100 * row.true_share_sd:.1f}",
    }
