"""Starting the dashboard and a browser, for tests, benchmarks and screenshots."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # No request leaves this machine. Intercepting them instead would turn the cache off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *localhost",
]
# No progress box, no script run under way, and nothing that is still unfolding.
_SETTLED = """() => document.querySelector('[data-testid=stMainBlockContainer] h2')
    && document.querySelector('[data-test-script-state=notRunning]')
    && !document.querySelector('[class*=st-key-cancel-], [data-testid=stSkeleton]')
    && !document.getAnimations().some((each) => each.effect.target.matches('details'))"""


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process


def chromium_path() -> str | None:
    # The shell is Chromium without a window's controls, and takes less time.
    first = os.environ.get("CLAIMSIEVE_CHROMIUM", "chromium-headless-shell")
    names = (first, "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextlib.contextmanager
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)


@contextlib.contextmanager
def serving(home: Path, command: Sequence[str], port: int = 0) -> Iterator[Server]:
    """`command` starts a Streamlit app, and ends with the flag that takes its port."""
    if not port:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
    home.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"CLAIMSIEVE_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    with (home / "server.log").open("wb") as log:
        arguments = [*command, str(port)]
        process = psutil.Popen(
            arguments, env=environment, cwd=home, stdout=log, stderr=subprocess.STDOUT
        )
    server = Server(f"http://127.0.0.1:{port}", process)
    try:
        for _ in range(2400):
            with (
                contextlib.suppress(OSError),
                urllib.request.urlopen(f"{server.url}/_stcore/health"),
            ):
                break
            if process.poll() is not None:
                raise RuntimeError((home / "server.log").read_text())
            time.sleep(0.025)
        yield server
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def dashboard(
    home: Path,
    *options: str,
    command: Sequence[str] = (sys.executable, "-m", "claimsieve"),
    port: int = 0,
) -> contextlib.AbstractContextManager[Server]:
    return serving(home, [*command, "dashboard", *options, "--port"], port)


def settle(page: Page) -> None:
    """Wait until jobs are done and the page has stopped redrawing."""
    for _ in range(3):
        page.wait_for_timeout(200)
        page.wait_for_function(_SETTLED, timeout=300_000)
