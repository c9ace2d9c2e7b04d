"""The command's entry point."""

import io
import sys
import warnings
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Annotated

import typer

from claimsieve import __version__
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning

# In the order of a user's work. Only the command that runs is imported.
COMMANDS = {
    "dashboard": "dashboard:dashboard",
    "datasets": "data:datasets",
    "convert": "data:convert",
    "lint": "data:lint",
    "generate": "models:generate",
    "study": "models:study",
    "score": "annotate:score",
    "label": "data:label",
    "plan": "results:plan",
    "evaluate": "results:evaluate",
    "paper": "results:paper",
    "fit": "filters:fit",
    "report": "results:report",
    "filter": "filters:apply",
    "serve": "serve:serve",
    "monitor": "results:monitor",
    "check": "filters:check",
    "prepare": "results:prepare",
    "remove": "data:remove",
    "clear-cache": "data:clear_cache",
}


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"claimsieve {__version__}")
        raise typer.Exit


def _app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown"
    )
    for name in names:
        app.command(name)(resolve_name(f"claimsieve.cli.{COMMANDS[name]}"))

    @app.callback()
    def about(
        version: Annotated[
            bool,
            typer.Option("--version", callback=_print_version, help="Print the version, and exit."),
        ] = False,
    ) -> None:
        """Keep the part of a language model's reasoning that you can trust, with a guarantee."""

    return app


def _complain(kind: str, problem: BaseException | str) -> None:
    from claimsieve.cli.terminal import in_command_words  # `--help` needs none of its imports.

    print(f"{kind}: {in_command_words(problem)}", file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A redirected stream may have no α.
        sys.stdout.reconfigure(encoding="utf-8")
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            _complain("Warning", message)

    arguments = sys.argv[1:] or ["dashboard"]
    with warnings.catch_warnings():
        warnings.simplefilter("always", ClaimSieveWarning)
        warnings.showwarning = show_once
        try:
            _app(arguments[:1] if arguments[0] in COMMANDS else COMMANDS)(
                arguments, prog_name="claimsieve"
            )
        except ClaimSieveError as error:
            _complain("Error", error)
            sys.exit(1)
