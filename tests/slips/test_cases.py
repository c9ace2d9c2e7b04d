from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.text.slips import find_slips
from claimsieve.text.slips.review import review

HERE = Path(__file__).parent


def lines(name):
    text = (HERE / name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith(("# ", "## "))]


def answer_in(line):
    question, _, answer = line.rpartition(" ?? ")
    return question, answer.split(" ¦ ")


def slips_in(line):
    question, claims = answer_in(line)
    slips = find_slips(question, claims)
    assert all(claims[s.position][s.start : s.end] == s.written for s in slips)
    return slips


def looks_wrong(line):
    findings = review(*answer_in(line))
    return any(False in each.calculations | each.identities | each.solutions for each in findings)


def test_what_leaves_a_doubt_is_no_slip():
    assert [line for line in lines("right.txt") if slips_in(line)] == []


def test_at_most_two_in_a_hundred_fresh_true_statements_are_vetoed():
    fresh = lines("fresh.txt")
    vetoed = [line for line in fresh if slips_in(line)]
    assert len(fresh) >= 200 and len(vetoed) <= len(fresh) * 0.02, vetoed


@pytest.mark.parametrize("line", lines("wrong.txt"))
def test_a_slip_is_named_with_the_right_value(line):
    answer, _, right_value = line.rpartition(" => ")
    (slip,) = slips_in(answer)
    assert right_value in slip.reason


def test_what_is_not_proved_wrong_still_looks_wrong():
    assert [line for line in lines("doubted.txt") if slips_in(line) or not looks_wrong(line)] == []


@pytest.mark.parametrize("question", ["", "What is 12 * 12 + 1?", "Summarise the passage."])
def test_a_step_that_is_left_unspoken_is_no_slip(question):
    assert review(question, ["12 * 12 = 144.", "So the answer is 145."], False)[1].slips == []


def test_a_sum_that_was_read_in_part_is_not_corrected():
    assert slips_in("It costs $854 + $14 per friend (for 8 friends) = $872.") == []


def test_the_plain_wrong_sums_of_the_study_are_vetoed_and_nothing_true():
    labels = [
        answer.claims[slip.position].label
        for answer in cs.load("word-problems")
        for slip in find_slips(answer.question, [claim.text for claim in answer.claims])
    ]
    assert labels == [False] * 19
