"""Starting the dashboard."""

import os
import runpy
import sys
from typing import Annotated

from typer import Option

from claimsieve.cli.options import Device
from claimsieve.store.files import PACKAGE, checkout


def dashboard(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: 8501, or the next free one.")
    ] = None,
    read_only: Annotated[
        bool, Option("--read-only", help="Turn off uploads, jobs, models and server addresses.")
    ] = False,
    host_name: Annotated[
        list[str] | None,
        Option(help="The public name of a proxy in front of it. Implies --read-only. Repeatable."),
    ] = None,
    writable: Annotated[
        bool,
        Option("--writable", help="With --host-name: let every visitor upload and run models."),
    ] = False,
    device: Device = None,
) -> None:
    """Open the dashboard. This is also what `claimsieve` alone does."""
    if read_only or (host_name and not writable):
        os.environ["CLAIMSIEVE_READ_ONLY"] = "1"
    app = (checkout() or PACKAGE / "dashboard") / "app.py"
    options = ["--server.port", str(port)] if port else []
    for name in ("localhost", "127.0.0.1", *host_name) if host_name else ():
        options += ["--server.allowedHosts", name]
    # In this process, since a new one would spend a second on the same imports.
    sys.argv = ["streamlit", "run", str(app), *options]
    runpy.run_module("streamlit", run_name="__main__")
