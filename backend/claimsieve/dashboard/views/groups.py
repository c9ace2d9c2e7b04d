"""The table that compares a dataset's models or groups, as Coverage and `evaluate` show it."""

from math import isnan

from claimsieve.conformal.guarantees import Guarantee
from claimsieve.evaluation.outcomes import GroupRow


def group_figures(row: GroupRow, guarantee: Guarantee) -> dict[str, str]:
    shares = {
        "Right among shown" if guarantee.whole_answers else "Coverage": row.coverage,
        "Empty": row.empty_rate,
        "True claims kept": row.true_share,
    }
    verdict = "falls short" if row.falls_short else ""
    return {
        "Answers of": f"{row.kind} {row.name or 'not stated'}",
        "Tested": f"{row.answers:,}",
        **{name: "–" if isnan(share) else f"{share:.1%}" for name, share in shares.items()},
        "Coverage, 95% interval": f"{row.low:.1%} to {row.high:.1%}",
        f"Against {1 - row.alpha:.1%}": verdict,
    }
