"""Every setting of a fit, in one place.

The keywords of `fit` and `evaluate`, their documentation, the command line's flags and the
command that a page shows all derive from the fields of `FitSpec`.
"""

import inspect
import math
import shlex
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeVar, get_args, get_origin

from claimsieve.conformal.calibration import check_share
from claimsieve.conformal.guarantees import GUARANTEES, Guarantee, Promise
from claimsieve.errors import ClaimSieveError
from claimsieve.text.display import Doubtful

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

Goal = Literal["claims", "answers"]
AncestorWeights = Literal["product", "mean"]


def _setting(default: T, meaning: str, *, trains: bool = True, dcf: bool = False) -> T:
    """Declare a setting. One that does not `train` changes the threshold, but not the scorer."""
    return field(default=default, metadata={"meaning": meaning, "trains": trains, "dcf": dcf})


def documents_settings(*, but: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Show a function's `**settings` as the fields of `FitSpec`, in its signature and its help."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.name != "settings"]
        shown = [each for each in settings() if each.name not in {*but, *signature.parameters}]
        keywords = [
            inspect.Parameter(
                each.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=each.default,
                annotation=each.type,
            )
            for each in shown
        ]
        function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
        function.__doc__ = _with_meanings(function.__doc__, shown)
        return function

    return decorate


def _with_meanings(docstring: str | None, shown: Iterable[Field[Any]]) -> str:
    """Replace a docstring's line about `**settings` with one entry for each setting."""
    entries = [
        textwrap.fill(
            f"{each.name}: {each.metadata['meaning']}",
            width=92,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
        )
        for each in shown
    ]
    lines = inspect.cleandoc(docstring or "").splitlines()
    return "\n".join("\n".join(entries) if "**settings" in line else line for line in lines)


@dataclass(frozen=True)
class FitSpec:
    """Every setting of a fit. A filter records its own as `spec`.

    Args:
        **settings: See the fields.

    Raises:
        ClaimSieveError: A setting has a value that makes no sense.

    Example:
        >>> FitSpec(alpha=0.05, without=["veto"]).command("fit", "mine")
        'claimsieve fit mine --alpha 0.05 --without veto'
    """

    alpha: float = _setting(
        0.1, "The accepted chance that a filtered answer keeps a false claim.", trains=False
    )
    method: str = _setting(
        "auto",
        "How claims are scored. `auto` suits most data, and `dcf-paper` is the paper's method.",
    )
    promise: Promise = _setting(
        "claims",
        "With `claims`, at most α of all answers keep a false claim. With `shown`, each answer is "
        "shown whole or not at all, and at most α of those shown are wrong.",
    )
    doubtful: Doubtful | None = _setting(
        None,
        "Whether a doubtful claim is shown marked as unverified (`mark`), or left out with all "
        "that follows it (`omit`). By default, answers with sources are marked.",
    )
    confidence: float | None = _setting(
        None,
        "Make the promise hold for this share of calibrations, such as 0.95, and not only on "
        "average. `shown` uses 0.9 unless told.",
        trains=False,
    )
    per_group: bool = _setting(False, "Calibrate each group on its own answers.", trains=False)
    per_model: bool = _setting(False, "Calibrate each model on its own answers.", trains=False)
    choose: bool = _setting(False, "Pick the safest of an answer and its samples, and filter that.")
    goal: Goal = _setting(
        "claims", "`claims` keeps the most true claims. `answers` leaves fewer answers empty."
    )
    without: tuple[str, ...] = _setting(
        (),
        "An annotator to leave out, such as `consistency`, `rescoring` or `entailment`, or one "
        "feature, or the `veto` on provable errors. `context` leaves out all that reads the "
        "context.",
    )
    trust_labels: bool = _setting(
        False, "Go on even if the labels look reversed, with true and false swapped.", trains=False
    )
    seed: int = _setting(0, "Draws the splits. The same seed gives the same result.")
    temperature: float = _setting(0.2, "How soft keeping is while DCF trains.", dcf=True)
    rank_window: float = _setting(2.0, "How soft DCF's quantile is, in ranks.", dcf=True)
    steps: int = _setting(100, "The most steps that DCF trains for.", dcf=True)
    ancestor_weights: AncestorWeights = _setting(
        "product",
        "How DCF combines a claim with its ancestors: by their `product`, or by the paper's "
        "geometric `mean`.",
        dcf=True,
    )

    def __post_init__(self) -> None:
        for each in settings():
            object.__setattr__(self, each.name, _checked(each, getattr(self, each.name)))
        check_share("α", self.alpha)
        if self.confidence is not None:
            check_share("The confidence", self.confidence)
        if not all(
            0 < size < math.inf for size in (self.temperature, self.rank_window, self.steps)
        ):
            raise ClaimSieveError("The temperature, rank window and steps must be positive.")
        if self.seed < 0:
            raise ClaimSieveError("The seed must be 0 or more.")

    @property
    def guarantee(self) -> Guarantee:
        """The promise, with its confidence and its groups."""
        usual = GUARANTEES[self.promise](per_group=self.per_group, per_model=self.per_model)
        return usual if self.confidence is None else replace(usual, confidence=self.confidence)

    @property
    def feature(self) -> str:
        """The feature that a method such as `risk:FEATURE` names."""
        return self.method.partition(":")[2]

    @property
    def compares_answers(self) -> bool:
        """Whether each answer needs one risk as a whole."""
        return self.choose or self.guarantee.whole_answers

    def with_doubtful(self, has_sources: bool) -> Self:
        """Settle `doubtful`. Marking takes nothing away, so it cannot reverse a meaning."""
        marks = has_sources and not self.guarantee.whole_answers
        return replace(self, doubtful=self.doubtful or ("mark" if marks else "omit"))

    def for_training(self) -> "FitSpec":
        """Return the settings that decide the scorer, with the others at their defaults."""
        unused = {each.name: each.default for each in settings() if not each.metadata["trains"]}
        return replace(self, **unused)  # type: ignore[arg-type]

    def command(self, verb: str, data: str, *more: str) -> str:
        """Return the command line that runs `verb` on `data` with these settings and `more`."""
        words = ["claimsieve", verb, data, "--alpha", f"{self.alpha:g}"]
        for each in settings():
            value = getattr(self, each.name)
            flag = f"--{each.name.replace('_', '-')}"
            if value == each.default or each.name == "alpha":
                continue
            if value is True:
                words.append(flag)
                continue
            for one in value if isinstance(value, tuple) else [value]:
                words += [flag, str(one)]
        return shlex.join([*words, *more])


def settings() -> tuple[Field[Any], ...]:
    return fields(FitSpec)


def _choices(setting: Field[Any]) -> tuple[str, ...]:
    kinds = (setting.type, *get_args(setting.type))
    return next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())


def _checked(setting: Field[Any], value: Any) -> Any:
    """Return the value in the setting's own type, as NumPy's numbers cannot be saved."""
    name = setting.name
    if choices := _choices(setting):
        if value is not setting.default and value not in choices:
            raise ClaimSieveError(f"{value!r} is not a {name}. Choose from {', '.join(choices)}.")
        return value
    if get_origin(setting.type) is tuple:
        names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [0]
        if not all(isinstance(each, str) for each in names):
            raise ClaimSieveError(f"`{name}` takes a list of names, not {value!r:.40}.")
        return tuple(sorted(set(names)))
    if setting.type is bool:
        return bool(value)
    if setting.type is int and isinstance(value, Integral):
        return int(value)
    if setting.type in (float, float | None) and isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if (setting.type is str and isinstance(value, str)) or value is setting.default:
        return value
    wanted = {str: "a name", int: "a whole number"}.get(setting.type, "a number")  # type: ignore[arg-type]
    raise ClaimSieveError(f"`{name}` takes {wanted}, not {value!r:.40}.")


FitSpec.__doc__ = _with_meanings(FitSpec.__doc__, settings())
