"""No output takes the place of stored work, and no killed write leaves its text behind."""

import subprocess
import sys
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.datasets.downloads import SHIPPED
from claimsieve.datasets.label_store import LabelStore
from claimsieve.datasets.library import import_dataset, imported_path, remove_dataset
from claimsieve.store.files import derived, owned, refuse_overwriting, write_text
from tests.synthetic import synthetic_answers

KILLED_AT = """
import os, sys
from pathlib import Path
from claimsieve.store.files import write_text
setattr(os, sys.argv[1], lambda *arguments: os._exit(9))
write_text(Path(sys.argv[2]), "a secret")
"""


def killed_write(path, at):
    assert subprocess.run([sys.executable, "-c", KILLED_AT, at, path]).returncode == 9


def copies(folder):
    return [p for p in folder.rglob("*") if p.is_file() and b"a secret" in p.read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can name a file once it is whole")
def test_a_write_that_is_killed_while_the_disk_catches_up_leaves_nothing(tmp_path):
    killed_write(tmp_path / "out.jsonl", at="fsync")
    assert list(tmp_path.iterdir()) == []


def test_the_next_write_clears_up_after_one_that_was_killed_at_its_last_step(tmp_path):
    killed_write(tmp_path / "out.jsonl", at="replace")
    (tmp_path / ".notes.part").write_text("the user's own")
    write_text(tmp_path / "other.jsonl", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".notes.part", "other.jsonl"]


def test_removal_takes_what_killed_writes_left_also_under_an_earlier_release(state_folder):
    import_dataset(cs.Dataset(synthetic_answers(2)), "mine")
    killed_write(derived("prepared") / "key.json.gz", at="replace")
    (owned("datasets") / f".{'0a' * 16}.part").write_text("a secret")
    assert len(copies(state_folder)) == 2
    remove_dataset("mine")
    assert copies(state_folder) == []


def test_no_output_takes_the_place_of_a_dataset_or_its_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    import_dataset(cs.Dataset(synthetic_answers(2)), "mine")
    Path("link").symlink_to(imported_path("mine"))
    stored = [imported_path("mine"), LabelStore("mine").path, SHIPPED / "rag-example.jsonl"]
    for output in (*stored, Path("link")):
        with pytest.raises(cs.ClaimSieveError, match="keeps its datasets"):
            refuse_overwriting(output, "other")
    with pytest.raises(cs.ClaimSieveError, match="in place of the dataset"):
        refuse_overwriting(Path("./mine"), "mine")
    refuse_overwriting(Path("mine.json"), "mine")
