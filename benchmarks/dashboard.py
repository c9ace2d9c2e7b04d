"""How quickly the dashboard starts and responds, measured in Chromium."""

import argparse
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page

import claimsieve as cs
from benchmarks.ship_results import BUILT_IN
from claimsieve.datasets.library import import_dataset
from tests import driving
from tests.driving import Server
from tests.synthetic import synthetic_answers

EMPTY_APP = """
import plotly.graph_objects as go
import streamlit as st

st.plotly_chart(go.Figure(go.Scatter(x=[1, 2, 3], y=[2, 1, 3])))
"""
# As in .streamlit/config.toml, so that neither app pays for what the other has turned off.
EMPTY_OPTIONS = (
    "--server.address=127.0.0.1",
    "--server.fileWatcherType=none",
    "--browser.gatherUsageStats=false",
    "--server.port",
)
# From the event until the browser has laid out and painted the next frame.
REPAINT = """async (slider) => {
    const times = [];
    for (let step = 1; step <= 50; step++) {
        const start = performance.now();
        slider.value = (step % 2 ? step : 51 - step) / 100;
        slider.dispatchEvent(new Event("input"));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        times.push(performance.now() - start);
    }
    return times;
}"""
# From the slider's release until the page shows the new α.
RESPONSE = """async (shown) => {
    const before = shown.textContent;
    while (shown.textContent === before && shown.isConnected) {
        await new Promise(requestAnimationFrame);
    }
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - window.released;
}"""
PAGES = {"": "[data-testid=stMain]", "coverage": ".figures"}


def response_to_alpha(page: Page, selector: str) -> float:
    times = []
    page.evaluate(
        "addEventListener('pointerup', () => { window.released = performance.now(); }, true)"
    )
    for step in range(7):
        driving.settle(page)
        thumb = page.get_by_test_id("stSidebar").get_by_test_id("stSliderThumbValue").bounding_box()
        assert thumb is not None
        x, y = thumb["x"] + thumb["width"] / 2, thumb["y"] + thumb["height"] + 6
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + (20 if step % 2 else 12), y, steps=2)
        shown = page.locator(selector).first.element_handle()
        shown.evaluate(f"(shown) => {{ window.measure = ({RESPONSE})(shown); }}")
        page.mouse.up()
        times.append(page.evaluate("window.measure"))
    return float(median(times))


def first_chart(browser: Browser, starting: AbstractContextManager[Server], address: str) -> float:
    """Seconds from the command to a drawn chart, in a browser with nothing cached."""
    page, start = browser.new_page(), time.perf_counter()
    with starting as server:
        page.goto(f"{server.url}/{address}")
        # Looked for on every frame: a locator would back off to half a second.
        page.wait_for_function(
            "document.querySelector('.js-plotly-plot .scatterlayer path')", timeout=300_000
        )
        took = time.perf_counter() - start
    page.close()
    return took


def start_up(browser: Browser, folder: Path, rounds: int, page: str) -> None:
    """Each start has an empty CLAIMSIEVE_HOME. The apps take turns, so all meet one load."""
    (folder / "empty.py").write_text(EMPTY_APP)
    empty = [sys.executable, "-m", "streamlit", "run", str(folder / "empty.py"), *EMPTY_OPTIONS]
    first_chart(browser, driving.serving(folder, empty), "")  # Fills the disk cache.
    times = defaultdict(list)
    for number in range(rounds):
        times["empty app"].append(first_chart(browser, driving.serving(folder, empty), ""))
        for dataset in BUILT_IN:
            starting = driving.dashboard(folder / f"{dataset}-{number}")
            times[dataset].append(first_chart(browser, starting, f"{page}?dataset={dataset}"))
    for name, some in times.items():
        ratio = median(some) / median(times["empty app"])
        print(f"{name}: first chart after {median(some):.2f} s, {ratio:.2f} × the empty app")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--start-only", action="store_true", help="Measure only the start-up.")
    parser.add_argument("--page", default="coverage", help="The page to start on. Overview is ''.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, driving.browser() as browser:
        home = Path(folder)
        start_up(browser, home, arguments.rounds, arguments.page)
        if arguments.start_only:
            return
        os.environ["CLAIMSIEVE_HOME"] = folder
        import_dataset(cs.Dataset(tuple(synthetic_answers(10_000))), "large")
        long = min(
            (a for a in cs.load("champ") if len(a.claims) >= 60), key=lambda a: len(a.claims)
        )
        with driving.dashboard(home) as server:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(f"{server.url}/graphs?dataset=champ&answer={long.id}")
            times = page.locator(".controls input[type=range]").evaluate(REPAINT)
            print(
                f"repaint at {len(long.claims)} claims: median {median(times):.0f} ms, worst "
                f"{max(times):.0f} ms"
            )
            for settings in ("dataset=champ", "dataset=large&method=hazard"):
                for address, selector in PAGES.items():
                    page.goto(f"{server.url}/{address}?{settings}")
                    print(
                        f"response to α, /{address}?{settings}: "
                        f"{response_to_alpha(page, selector):.0f} ms",
                        flush=True,
                    )
            before = sorted((home / "derived" / "results").glob("*"))
            tabs = {percent: browser.new_page() for percent in range(11, 21)}
            for percent, tab in tabs.items():
                tab.goto(f"{server.url}/?dataset=champ&alpha={percent / 100}")
            for percent, tab in tabs.items():
                tab.get_by_text(f"at least {100 - percent} of 100").wait_for()
            shared = before == sorted((home / "derived" / "results").glob("*"))
            print(f"ten tabs each show their own α; nothing was computed again: {shared}")
            print(
                f"server memory after all this: {server.process.memory_info().rss / 2**20:.0f} MB"
            )


if __name__ == "__main__":
    main()
