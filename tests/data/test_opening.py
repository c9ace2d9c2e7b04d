"""Streams that survive bad records, packed files, and limits on size."""

import gzip
import io
import json
import os
import sys
import tracemalloc

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from claimsieve.data import json_files, opening, sheets, sources
from claimsieve.data.answers import Answer
from claimsieve.data.opening import MAX_LINE_CHARACTERS
from claimsieve.data.reading import answer_of, each_record
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning

GOOD = b'{"question": "q", "text": "a"}'
BAD = {
    "cut off": b'{"question": "q",',
    "not UTF-8": b'{"question": "\xe9", "text": "a"}',
    "needs a question": b'{"text": "a"}',
    "longer than": b"x" * (MAX_LINE_CHARACTERS + 9),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_stream_goes_on_past_a_bad_line(tmp_path, cause):
    lines = [BAD[cause], GOOD, b'{"id": 7, "question": "q", "claims": 1}', BAD[cause], GOOD]
    (tmp_path / "in.jsonl").write_bytes(b"\n".join(lines))
    found = list(map(answer_of, each_record(tmp_path / "in.jsonl")))
    assert [each.id for each in found] == ["answer-1", "answer-2", "7", "answer-4", "answer-5"]
    assert [isinstance(each, Answer) for each in found] == [False, True, False, False, True]
    assert "in.jsonl, line 4" in found[3].error
    assert cause in found[3].error


def test_a_stream_goes_on_past_a_bad_answer_of_a_table(tmp_path):
    (tmp_path / "in.csv").write_text("answer_id,question,claim,label\na,q,c,maybe\nb,q,c,no\n")
    bad, good = map(answer_of, each_record(tmp_path / "in.csv"))
    assert (bad.id, "line 2" in bad.error, good.claims[0].label) == ("a", True, False)


def test_standard_input_gives_an_answer_before_the_next_line_is_written(monkeypatch):
    source, sink = os.pipe()
    os.set_blocking(source, False)
    with os.fdopen(source) as stream, os.fdopen(sink, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stream)
        answers = map(answer_of, each_record("-"))
        for number in (1, 2):
            writer.write(GOOD + b"\n")
            assert next(answers).id == f"answer-{number}"


@pytest.mark.parametrize("name", ["in.jsonl.gz", "in.csv.gz"])
def test_limits_count_the_unpacked_bytes_of_every_part(read, monkeypatch, name):
    monkeypatch.setattr(json_files, "MAX_FILE_BYTES", 10**6)
    monkeypatch.setattr(opening, "MAX_DOCUMENT_BYTES", 10**6)
    with pytest.raises(ClaimSieveError, match="more than 1 MB, the limit"):
        read(gzip.compress(b"\n" * 2 * 10**6) + gzip.compress(GOOD), name)


@pytest.mark.parametrize("name", ["in.jsonl.gz", "in.parquet"])
def test_a_packed_file_that_is_cut_off_is_refused(read, name):
    with pytest.raises(ClaimSieveError, match=f"{name}: not a"):
        read(gzip.compress(GOOD)[:-5], name)


@pytest.mark.parametrize("nest", [str, lambda text: [{"text": text}]])
def test_a_text_that_parquet_stores_once_counts_each_time(read, monkeypatch, nest):
    monkeypatch.setattr(sources, "MAX_DOCUMENT_BYTES", 10**6)
    file = io.BytesIO()
    rows = [{"question": "q", "text": "a", "context": nest("a" * 10_000)}] * 200
    parquet.write_table(pa.Table.from_pylist(rows), file)
    with pytest.raises(ClaimSieveError, match="more than 1 MB, the limit"):
        read(file.getvalue(), "in.parquet")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff"), min_size=1))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    path.write_bytes(text.encode())
    assert opening.read_text(path) == (text, "utf_8")


def workbook(*rows, formatted=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if formatted:
        book.active[formatted].number_format = "0.00"
    book.save(file)
    return file.getvalue()


def test_a_far_off_formatted_cell_takes_no_memory(read):
    content = workbook(["question", "answer"], ["q", "a"], formatted="XFD200000")
    tracemalloc.start()
    answers = read(content, "in.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(answers), peak < 5e6) == (1, True)


def test_a_formula_with_no_stored_value_is_never_a_blank(read):
    with pytest.raises(ClaimSieveError, match="row 2, column 'label': a formula with no stored"):
        read(workbook(["question", "claim", "label"], ["q", "a", "=1=1"]), "in.xlsx")
    with pytest.warns(ClaimSieveWarning, match="column 'note': a formula"):
        assert (
            len(read(workbook(["question", "answer", "note"], ["q", "a", "=A1"]), "in.xlsx")) == 1
        )


def test_records_inside_a_wrapper(read):
    assert len(read(json.dumps({"run": 1, "results": [json.loads(GOOD)] * 2}), "in.json")) == 2


def test_a_table_that_spans_too_many_cells_is_refused(read, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_TABLE_CELLS", 3)
    with pytest.raises(ClaimSieveError, match="2 × 2 cells; the limit is 3"):
        read("question,answer\nq,a\nr,b\n", "in.csv")
