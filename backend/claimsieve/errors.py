"""The one exception and the one warning that users are meant to see."""

import warnings

from pydantic import ValidationError


class ClaimSieveError(ValueError):
    """A problem that the user can fix. The message names the place and the cause."""


class ClaimSieveWarning(UserWarning):
    """The work went on, but the user should know something about its result."""


def warn(message: str) -> None:
    warnings.warn(message, ClaimSieveWarning, stacklevel=3)


def first_problem(error: ValidationError) -> str:
    """Pydantic's first complaint as one line, such as `claims[2].text: Field required`."""
    problem = error.errors(include_url=False, include_input=False)[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{place.lstrip('.')}: {cause}" if place else cause
