import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from claimsieve.serving.decisions import Decision, append_lines, read_decisions
from tests.serving.filters import GROUNDED, HOURS, INVENTED, OPENS, PASSAGE


@pytest.fixture(scope="module")
def decision(rag):
    result = cs.ClaimFilter.load(rag).filter(HOURS, GROUNDED, context=PASSAGE)
    result = replace(result, entry_levels=(0.1, float("inf"), 0.1))
    question = f"{HOURS}\u2028Größe?"
    return Decision(datetime.now(UTC), "r1", "f1", False, question, GROUNDED, (PASSAGE,), result)


def test_a_line_is_plain_json_with_the_fields_of_a_result_and_reads_back(decision, tmp_path):
    path = tmp_path / "log.jsonl"
    append_lines(path, [decision.line()])
    (line,) = path.read_text().splitlines()
    written = json.loads(line, parse_constant=pytest.fail)
    assert written.keys() >= {field.name for field in fields(cs.FilterResult)}
    assert read_decisions(path) == [decision]
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_latest_decisions_and_that_of_one_request_are_found(decision, tmp_path):
    path = tmp_path / "log.jsonl"
    append_lines(path, [replace(decision, request_id=f"id-{n}").line() for n in range(5)])
    assert [each.request_id for each in read_decisions(path, most=2)] == ["id-3", "id-4"]
    assert [each.request_id for each in read_decisions(path, 2, "id-0")] == ["id-0"]
    assert len(read_decisions(path, holding="GRÖSSE")) == 5
    assert read_decisions(path, holding="risks") == [], "The names of the fields are no text."


def test_writers_do_not_mix_their_lines(decision, tmp_path):
    long = replace(decision, answer="word " * 20_000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: append_lines(tmp_path / "log", [long.line()] * 2), range(12)))
    assert read_decisions(tmp_path / "log") == [long] * 24


def test_half_a_line_spoils_no_other(decision, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(decision.line() + decision.line()[:50])
    assert read_decisions(path) == [decision]
    append_lines(path, [decision.line(), b"[]\n", b"{}\n"])
    with pytest.warns(ClaimSieveWarning, match="3 of its lines"):
        assert read_decisions(path) == [decision] * 2


def test_a_missing_or_newer_log_is_named(tmp_path):
    with pytest.raises(ClaimSieveError, match="log: No such file"):
        read_decisions(tmp_path / "log")
    (tmp_path / "log").write_text('{"format_version": 99}\n')
    with pytest.raises(ClaimSieveError, match="newer ClaimSieve"):
        read_decisions(tmp_path / "log")


def test_a_log_of_format_1_opens():
    enforced, shadowed = read_decisions(Path(__file__).parents[1] / "samples/decisions-v1.jsonl")
    assert (enforced.shadow, shadowed.shadow) == (False, True)
    drop = enforced.result.dropped[0]
    assert enforced.answer[slice(*enforced.result.spans[drop.position])] == INVENTED
    index, start, end = enforced.result.passages[0]
    assert enforced.context[index][start:end] == OPENS
