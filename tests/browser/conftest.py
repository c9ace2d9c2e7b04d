import os

import pytest
from playwright.sync_api import expect

from tests import driving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def chromium():
    if not driving.chromium_path():
        if os.environ.get("CI"):
            pytest.fail("CI must install Chromium")
        pytest.skip("no Chromium on PATH; install it or set CLAIMSIEVE_CHROMIUM")
    with driving.browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("dashboard")


@pytest.fixture(scope="package")
def server(chromium, home):
    with driving.dashboard(home) as running:
        yield running
    log = (home / "server.log").read_text()
    assert "Traceback" not in log
    assert "deprecat" not in log.lower()


@pytest.fixture(autouse=True)
def state_folder(home, monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_HOME", str(home))


@pytest.fixture(scope="package")
def context(chromium):
    """Shared, so that Streamlit's and Plotly's scripts are fetched once."""
    with chromium.new_context(viewport={"width": 1366, "height": 900}) as shared:
        shared.set_default_timeout(90_000)
        yield shared


@pytest.fixture
def visit(context, server):
    """Opens a tab by deep link. Any script error, dialog or outside request fails the test."""
    problems = []

    def note_if_outside(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "blob:", "data:")):
            problems.append(f"requested {request.url}")

    context.on("request", note_if_outside)

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append("a script ran"), dialog.dismiss()))
        page.goto(address if "://" in address else f"{server.url}/{address}")
        if not address.startswith("file:"):
            driving.settle(page)
        return page

    yield open_tab
    for page in context.pages:
        problems += page.get_by_test_id("stException").all_inner_texts()
        page.close()
    context.remove_listener("request", note_if_outside)
    assert problems == []
