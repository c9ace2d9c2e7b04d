"""How soon Ask shows the first word of an answer, against what the loaded model itself needs.

python -m benchmarks.first_word [--model ID] [--questions N]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

import claimsieve as cs
from claimsieve.dashboard.views.standing import DEMO
from claimsieve.datasets.word_problems import draw_problem
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import DEFAULT_MODEL, Sampling
from claimsieve.models.local import LocalModel
from claimsieve.models.prompts import ANSWER, answer_prompt
from tests import driving

SAMPLING = Sampling(samples=3, max_tokens=24)
# From the button's release until the page has the start of the answer.
WATCH = """(button) => {
    window.firstWord = new Promise((done) => button.addEventListener("pointerup", () => {
        const start = performance.now();
        new MutationObserver((_, observer) => {
            const outcome = document.querySelector(".st-key-outcome");
            const isWriting = outcome?.querySelector("[class*=st-key-cancel-]")
                && /Writing/.test(outcome.textContent);
            if (isWriting) { observer.disconnect(); done((performance.now() - start) / 1000); }
        }).observe(document.body, { childList: true, subtree: true, characterData: true });
    }, { once: true }));
}"""


def alone(model: LocalModel, question: str) -> float:
    heard: list[float] = []
    start = time.perf_counter()
    prompt = answer_prompt(ANSWER, question)
    model.sample([prompt], SAMPLING, lambda text: heard.append(time.perf_counter()))
    return heard[0] - start


def type_in(page: Page, label: str, text: str) -> None:
    page.get_by_label(label, exact=True).and_(page.locator("input, textarea")).fill(text)
    page.keyboard.press("Tab")
    driving.settle(page)


def on_page(page: Page, question: str) -> float:
    type_in(page, "Question", question)
    button = page.get_by_role("button", name="Ask", exact=True)
    button.evaluate(WATCH)
    button.click()
    seconds = float(page.evaluate("window.firstWord"))
    driving.settle(page)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--questions", type=int, default=4)
    options = parser.parse_args()
    questions = [draw_problem(10**7, number).question for number in range(options.questions)]

    # The page runs the demo's own model at the precision that its answers record.
    (recorded,) = {a.origin.generation.model for a in cs.load(DEMO) if a.origin.generation}
    is_recorded = recorded.name == options.model
    model = (ModelChoice.like(recorded) if is_recorded else ModelChoice(options.model)).local()
    _, *own = (alone(model, question) for question in questions)
    print(f"{model.id} on {model.device}, with {os.cpu_count()} cores\n")
    del model
    with (
        tempfile.TemporaryDirectory() as home,
        driving.dashboard(Path(home)) as server,
        driving.browser() as browser,
    ):
        page = browser.new_page()
        page.goto(f"{server.url}/ask?mode=Ask+the+model&without=rescoring")
        driving.settle(page)
        page.get_by_test_id("stMain").locator("summary", has_text="Model").click()
        type_in(page, "Model", options.model)
        type_in(page, "Longest answer", str(SAMPLING.max_tokens))
        first, *later = (on_page(page, question) for question in questions)
    print("| first word | seconds | times the loaded model's |\n|---|---|---|")
    for name, seconds in {
        "from the loaded model itself": median(own),
        "on the page, first question": first,
        "on the page, later questions": median(later),
    }.items():
        print(f"| {name} | {seconds:.2f} | {seconds / median(own):.2f} |")


if __name__ == "__main__":
    main()
