from dataclasses import replace

import pytest

from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from claimsieve.models.judge import read_verdicts, suggest_labels
from tests.models.fakes import ScriptedModel

ANSWER = Answer.from_text("What is 2x?", "We have x = 3. So 2x = 7. That is odd.")


def test_verdicts_become_labels():
    model = ScriptedModel("Step 2 is not true.\n\n**Step 2:** FALSE\n- 1. True.\n3: unknown")
    assert suggest_labels(ANSWER, "It is 6.", model) == [True, False, None]
    assert "It is 6." in model.asked[0]
    assert "Step 2: So 2x = 7." in model.asked[0]


@pytest.mark.parametrize(
    "reply",
    ["", "true", "1: untrue", "1: true?", "1: true, but", "1: true\n1: false", "0: false\n1: true"],
)
def test_an_unreadable_verdict_is_unknown(reply):
    assert read_verdicts(reply, 1) == [None]


def test_a_line_that_was_cut_off_is_no_verdict():
    model = ScriptedModel("1: true\n2: true", truncated=True)
    assert suggest_labels(ANSWER, "It is 6.", model) == [True, None, None]


def test_a_judge_with_no_verdict_at_all_is_pointed_out():
    with pytest.warns(ClaimSieveWarning, match="no usable verdict"):
        assert suggest_labels(ANSWER, "It is 6.", ScriptedModel("All true!")) == [None] * 3


def test_passages_will_do_in_place_of_a_reference():
    model = ScriptedModel("1: true\n2: false\n3: true")
    assert suggest_labels(replace(ANSWER, context=("x is 3.",)), "", model) == [True, False, True]
    assert "Sources:\n[1] x is 3." in model.asked[0]
    assert "reference" not in model.asked[0].lower()


def test_one_of_them_is_required():
    with pytest.raises(ClaimSieveError, match="needs a reference"):
        suggest_labels(ANSWER, " ", ScriptedModel("1: true"))
