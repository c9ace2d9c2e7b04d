"""Starting the dashboard."""

import os
import runpy
import sys
from typing import Annotated

from typer import Option

from claimsieve.store.home import PACKAGE, checkout


def dashboard(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: 8501, or the next free one.")
    ] = None,
    read_only: Annotated[
        bool, Option("--read-only", help="Turn off uploads, jobs, models and server addresses.")
    ] = False,
) -> None:
    """Open the dashboard. This is also what `claimsieve` alone does."""
    if read_only:
        os.environ["CLAIMSIEVE_READ_ONLY"] = "1"
    app = (checkout() or PACKAGE / "dashboard") / "app.py"
    chosen_port = ["--server.port", str(port)] if port else []
    # In this process, since a new one would spend a second on the same imports.
    sys.argv = ["streamlit", "run", str(app), *chosen_port]
    runpy.run_module("streamlit", run_name="__main__")
