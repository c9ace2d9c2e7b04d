"""Keep the part of a language model's reasoning that you can trust, with a guarantee.

The names below, `claimsieve.rule` and `claimsieve.nn` are the whole public interface. Everything
else may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claimsieve.api import evaluate, feature_table, fit, load
    from claimsieve.data.answers import Answer, Claim, Dataset
    from claimsieve.data.labels import Labelling
    from claimsieve.data.origin import Generation, ModelId, Origin
    from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
    from claimsieve.evaluation.comparison import Evaluation
    from claimsieve.evaluation.metrics import Row
    from claimsieve.features.interface import Annotator, Evidence
    from claimsieve.features.own import annotator
    from claimsieve.features.passages import Citation
    from claimsieve.filters.claim_filter import ClaimFilter
    from claimsieve.filters.provenance import Mismatch
    from claimsieve.filters.requirements import Requirements
    from claimsieve.filters.results import Drop, FilterResult
    from claimsieve.filters.stream import FilterStream
    from claimsieve.spec import FitSpec
    from claimsieve.text.display import Segment

__version__ = "0.3.0"

__all__ = [
    "Annotator",
    "Answer",
    "Citation",
    "Claim",
    "ClaimFilter",
    "ClaimSieveError",
    "ClaimSieveWarning",
    "Dataset",
    "Drop",
    "Evaluation",
    "Evidence",
    "FilterResult",
    "FilterStream",
    "FitSpec",
    "Generation",
    "Labelling",
    "Mismatch",
    "ModelId",
    "Origin",
    "Requirements",
    "Row",
    "Segment",
    "annotator",
    "evaluate",
    "feature_table",
    "fit",
    "load",
]
_HOMES = (
    "errors",
    "data.origin",
    "data.answers",
    "features.interface",
    "features.own",
    "filters.results",
    "filters.claim_filter",
    "evaluation.comparison",
    "api",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Names load on first use, so that a command starts without what it does not need."""
        for home in _HOMES if name in __all__ else ():
            found = getattr(import_module(f"claimsieve.{home}"), name, None)
            # A module may use the same name for an alias of a foreign type.
            if getattr(found, "__module__", "").startswith("claimsieve."):
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'claimsieve' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
