import json
from pathlib import Path

import pytest

from claimsieve.data import json_files
from claimsieve.data.answers import MAX_ANSWER_CHARACTERS, MAX_CLAIMS, Answer, Claim
from claimsieve.data.labels import Labelling
from claimsieve.data.native import to_line
from claimsieve.data.opening import MAX_LINE_CHARACTERS
from claimsieve.data.origin import Generation, ModelId, Origin, Stamp
from claimsieve.data.reading import answer_of, each_record, read_dataset
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning

SAMPLE = Path(__file__).parents[1] / "samples" / "answers-v1.jsonl"
GOOD = {"id": "a", "question": "q", "claims": [{"text": "x = 3", "label": True}]}


def with_claims(*claims):
    return {"question": "q", "claims": [{"text": "c"} | claim for claim in claims]}


def test_a_version_1_file_opens_whole():
    full, least = read_dataset(SAMPLE)
    scorer = ModelId(name="scorer", revision="def456", precision="float32")
    assert full == Answer(
        "What is 2x if x + 1 = 4?",
        (
            Claim("x = 3.", (), True, {"frequency": 5}),
            Claim("So 2x = 7.", (0,), False, {"frequency": -1.5}),
            Claim("It is odd", (0, 1), None, {"frequency": 0}),
        ),
        id="full",
        group="algebra",
        samples=("2x = 6.", "Six."),
        text="x = 3. So 2x = 7.\n\nIt is odd",
        labelling=Labelling(by="model-labelled"),
        origin=Origin(
            edges_inferred=True,
            truncated=True,
            generation=Generation(
                model=ModelId(name="writer", revision="abc123", precision="int8"),
                prompt="steps-1",
                sampling={"answer_temperature": 0.7, "seed": 3},
                command="claimsieve generate questions.txt",
            ),
            stamps=(Stamp(annotator="rescoring", version=1, model=scorer, read=""),),
        ),
    )
    claims = (Claim("So it is open.", (1,)), Claim("The light is on."))
    assert least == Answer("Café?", claims, id="least")


def test_writing_and_reading_changes_nothing(read):
    answers = read_dataset(SAMPLE).answers
    assert read("".join(map(to_line, answers))).answers == answers


@pytest.mark.parametrize(
    "resave",
    [
        lambda lines: "\ufeff" + "\r\n".join(lines),
        lambda lines: "\n" + "\n \n".join(lines) + "\n\n",
        lambda lines: f"[{', '.join(lines)}]",
        lambda lines: json.dumps([json.loads(line) for line in lines], indent=2),
        lambda lines: json.dumps({"data": [json.loads(line) for line in lines]}, indent=2),
        lambda lines: "\n".join(lines).replace('"claims"', '"Claims"'),
        lambda lines: "\n".join(lines).replace("[0, 1]", '[0.0, "1"]'),
        lambda lines: "\n".join(lines).replace('"algebra"', '" algebra "'),
    ],
)
def test_other_ways_to_save_it_give_the_same_answers(read, resave):
    assert read(resave(SAMPLE.read_text().splitlines())).answers == read_dataset(SAMPLE).answers


def test_edges_are_inferred_only_when_no_claim_names_parents(read):
    inferred, given = read([with_claims({}, {}), with_claims({"parents": []}, {})])
    assert (inferred.origin.edges_inferred, inferred.claims[1].parents) == (True, (0,))
    assert (given.origin.edges_inferred, given.claims[1].parents) == (False, ())


def test_text_is_split_and_equal_answers_get_their_own_ids(read):
    first, second = read([{"question": "q", "text": "We add. It is 4"}] * 2)
    assert [claim.text for claim in first.claims] == ["We add.", "It is 4"]
    assert (first.id, second.id) == ("answer-1", "answer-2")


def test_spellings_of_one_question_share_a_key():
    assert (
        Answer("Caf\u00e9  open?", ()).question_key == Answer("cafe\u0301 OPEN?", ()).question_key
    )


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([with_claims({"labels": True})], "`labels` is ignored"),
        ([with_claims({}, {"parent": 0})], "`parent` is ignored"),
        ([{"question": "q", "text": "a", "label": "spam"}], "`label` is ignored"),
        ([with_claims({}) | {"group": g} for g in ("Money", "money")], "count as two groups"),
    ],
)
def test_likely_slips_are_warned_of(read, records, message):
    with pytest.warns(ClaimSieveWarning, match=message):
        read(records)


REFUSED = {
    "cycle: (0 → 1 → 0|1 → 0 → 1)": with_claims({"parents": [1]}, {"parents": [0]}),
    "cycle: 0 → 0": with_claims({"parents": [0]}),
    "unknown parent 5": with_claims({"parents": [5]}),
    "unknown parent -1": with_claims({}, {"parents": [-1]}),
    "not true or false": with_claims({}, {}, {"parents": [True, False]}),
    "valid integer": with_claims({}, {"parents": [0.5]}),
    "'maybe' is not a label": with_claims({"label": "maybe"}),
    "'2' is not a label": with_claims({"label": 2}),
    r"features\.f: .*finite": with_claims({"features": {"f": float("nan")}}),
    "'a' is already used at line 1": GOOD,
    "needs a question column": {"text": "a"},
    "needs an answer or claim column": {"question": "q"},
    "version 3 needs a newer": with_claims({}) | {"format_version": 3},
    "expected a JSON object": 7,
    "1,001 claims; the limit": with_claims(*[{}] * (MAX_CLAIMS + 1)),
    "200,001 characters; the limit": {"question": "q", "text": "a" * (MAX_ANSWER_CHARACTERS + 1)},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_file_line_and_cause(read, cause):
    with pytest.raises(ClaimSieveError, match=rf"in\.jsonl, line 2: .*{cause}"):
        read([GOOD, REFUSED[cause]])


BROKEN = {
    "line 2: .*cut off": json.dumps(GOOD) + '\n{"question": "q", "te',
    "line 3 .*cut off": '[\n{"question": "q",\n"te',
    "item 2: needs a question": f"[{json.dumps(GOOD)}, {{}}]",
    "nested more than 200 deep": "[" * 100_000,
    "line 1: longer than": "x" * (MAX_LINE_CHARACTERS + 1),
    "not UTF-8": '{"question": "é?", "text": "é"}'.encode("cp1252"),
    "holds no answers": "\n",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused(read, cause):
    with pytest.raises(ClaimSieveError, match=rf"in\.jsonl.*{cause}"):
        read(BROKEN[cause])


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(json_files, "MAX_FILE_BYTES", 10)
    with pytest.raises(ClaimSieveError, match="the limit for its kind"):
        read([GOOD])


@pytest.mark.parametrize("name", ["absent.jsonl", "absent.csv", "absent.xlsx"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(ClaimSieveError, match=f"{name}: .*No such file"):
        read_dataset(tmp_path / name)


def test_lines_are_read_one_at_a_time(tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps(GOOD) + "\nbroken\n")
    assert next(map(answer_of, each_record(tmp_path / "in.jsonl"))).id == "a"


def test_a_line_that_is_written_can_be_read_back(read):
    answer = Answer("q", [Claim("a")], context=["語\u2028" * (MAX_LINE_CHARACTERS // 10)])
    assert read(to_line(answer))[0].context == answer.context
    with pytest.raises(ClaimSieveError, match="a line may have 10,000,000"):
        to_line(Answer("q", [Claim("a")], context=["a" * MAX_LINE_CHARACTERS]))


def test_an_origin_may_name_its_model_in_one_word(read):
    assert read([{"question": "q", "text": "a", "origin": {"model": "gpt-4"}}])[0].writer == "gpt-4"


@pytest.mark.parametrize("label", [float("nan"), "on", "no", 2])
def test_a_claim_refuses_what_is_no_label_and_shows_it(label):
    with pytest.raises(ClaimSieveError, match=f"`label`.*not {label!r}$"):
        Claim("a", label=label)


def test_an_answer_shows_the_value_that_it_refuses():
    with pytest.raises(ClaimSieveError, match=r"`samples`.*not 'ab'$"):
        Answer("q", [Claim("a")], samples="ab")
