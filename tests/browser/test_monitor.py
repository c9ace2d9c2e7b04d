import pytest
from playwright.sync_api import expect

import claimsieve as cs
from claimsieve.data.answers import with_features
from claimsieve.data.native import to_line
from claimsieve.datasets.library import import_dataset
from tests.browser.actions import CLICK_MS, metric, press
from tests.driving import settle
from tests.serving.filters import saved
from tests.serving.servers import served
from tests.synthetic import synthetic_answers

pytestmark = pytest.mark.browser

# A dataset with no labels, so that the page starts no fit.
WATCHING = "deploy?dataset=unlabelled&step=Watch+it"


def test_served_answers_raise_the_alarm_and_a_file_is_checked(visit, tmp_path):
    path = saved(tmp_path, synthetic_answers(200), "risk:signal")
    path, calm = path.rename(tmp_path / "<b>sums.json"), synthetic_answers(100, seed=2)
    risky = [with_features(a, [{"signal": 9}] * len(a.claims)) for a in synthetic_answers(100, 3)]

    def send(answers):
        with served(path) as client:
            return [client.post("/v1/filter", content=to_line(each)).json() for each in answers]

    results = send(calm)
    import_dataset(cs.Dataset([cs.Answer.from_text("Why?", "It rains.")]), "unlabelled")
    page = visit(WATCHING)
    page.get_by_role("combobox", name="Watch another served filter").click(delay=CLICK_MS)
    page.get_by_role("option", name="sums.json").click()
    expect(
        page.get_by_text("No drift found in the latest 100 of 100 new questions")
    ).to_be_visible()
    expect(page.get_by_text("<b>sums.json: risk:signal")).to_be_visible()
    assert metric(page, "Empty answers") == sum(result["abstained"] for result in results)
    send(risky)
    press(page, "Refresh")
    expect(page.get_by_role("alert").filter(has_text="Drift alarm")).to_be_visible()
    expect(page.get_by_text("What to do")).to_be_visible()
    page = visit(page.url)
    expect(page.get_by_role("alert").filter(has_text="Drift alarm")).to_be_visible()
    press(page, "Acknowledge")
    expect(page.get_by_text("Not tested for drift yet")).to_be_visible()

    for answers, verdict in ((risky, "Scores have drifted"), (calm, "No drift found (p =")):
        page = visit(page.url)
        (tmp_path / "log.jsonl").write_text("".join(map(to_line, answers)))
        page.locator("input[type=file]").set_input_files(tmp_path / "log.jsonl")
        settle(page)
        expect(page.get_by_text(verdict)).to_be_visible()
