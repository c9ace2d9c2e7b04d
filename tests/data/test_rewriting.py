import json

import pytest

import claimsieve as cs
from claimsieve.data.answers import with_features, with_origin
from claimsieve.data.origin import Stamp
from claimsieve.data.rewriting import lines_with_features

PASSAGES = [{"text": "It opens at 7.", "source": "pool.pdf", "page": 3}]
RECORDS = [
    {"question": "When?", "context": PASSAGES, "text": "At 7. Or at 8.", "ticket": {"no": 1}},
    {"question": "Où?", "text": "Here.", "false_spans": [{"start": 0, "end": 4, "why": "vague"}]},
    {"question": "Who?", "text": "Ann.", "label": "yes", "origin": {"model": "m", "team": "x"}},
    {"question": "Why?", "claims": [{"text": "So.", "note": "n", "features": {"own": 2}}]},
]


def scored(path):
    stamps = [Stamp(annotator="judge", version=1, model=None, read="x")]
    return [
        with_origin(with_features(answer, [{"trust": 0.5}] * len(answer.claims)), stamps=stamps)
        for answer in cs.load(path)
    ]


def test_features_join_the_users_own_records_and_all_else_stays(tmp_path):
    path = tmp_path / "own.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    answers = scored(path)
    path.write_text(lines_with_features(path, answers), encoding="utf-8")
    *texts, listed = map(json.loads, path.read_text("utf-8").splitlines())
    assert all(old.items() <= new.items() for old, new in zip(RECORDS, texts, strict=False))
    assert listed["claims"] == [{"text": "So.", "note": "n", "features": {"own": 2, "trust": 0.5}}]
    assert list(cs.load(path)) == answers


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("table.csv", "question,answer,note\nWhen?,At 7.,mine\n"),
        ("wrapped.json", json.dumps({"note": "mine", "data": RECORDS[:1]})),
        ("list.json", json.dumps(RECORDS[:1])),
    ],
)
def test_a_file_that_cannot_take_the_features_is_refused(tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(cs.ClaimSieveError, match="also the input"):
        lines_with_features(path, scored(path))


def test_lines_that_were_added_during_the_scoring_are_not_lost(tmp_path):
    (path := tmp_path / "own.jsonl").write_text(json.dumps(RECORDS[0]) + "\n")
    answers = scored(path)
    path.write_text(path.read_text() + json.dumps(RECORDS[1]))
    with pytest.raises(cs.ClaimSieveError, match="also the input"):
        lines_with_features(path, answers)
