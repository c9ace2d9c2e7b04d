"""The Data page's judge and detector, on answers that have passages and no reference."""

from contextlib import closing

import pytest

import claimsieve as cs
from claimsieve.dashboard.widgets.drafts import Draft
from claimsieve.datasets.library import import_dataset
from tests.features.tiny_detectors import save_letter_detector
from tests.models.fakes import MockServer, reply


@pytest.fixture
def page(visit):
    answer = cs.Answer.from_text("What is it?", "It is iron. It is Zinc.", context="It is iron.")
    import_dataset(cs.Dataset([answer]), "towers")
    return visit("data", dataset="towers")


def test_a_judge_labels_from_the_passages(page):
    way = page.app.main.radio[-1]
    assert (way.options, way.value) == (["Ask a judge model"], None)
    way.set_value("Ask a judge model")
    with closing(MockServer(lambda request: reply("1: true\n2: false"))) as server:
        boxes = {"labels-model": "wise", "labels-server": server.url}
        page.app.session_state["draft"] = Draft(boxes=boxes)
        page.run()
        assert "Answers labelled: 1 (0 right, 1 wrong)." in page.press("Label answers").text
    (answer,) = cs.load("towers")
    assert [claim.label for claim in answer.claims] == [True, False]
    assert answer.labelling.by == "wise (model-labelled)"


def test_a_detector_reads_the_claims(page, tmp_path):
    model = save_letter_detector(tmp_path / "model", "Z")
    page.app.session_state["annotate-detector"] = True
    page.app.session_state["draft"] = Draft(boxes={"detector-model": model})
    assert "model: 1 of 1 answers." in page.run().press("Run").text
    assert [c.features["detector_log_odds"] for c in cs.load("towers")[0].claims] == [4, -4]
