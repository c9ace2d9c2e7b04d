import hashlib
import http.server
import threading
from functools import partial
from statistics import fmean

import pytest

from claimsieve.datasets import downloads
from claimsieve.datasets.catalogue import CATALOGUE, VERIFIERS, load_catalogued
from claimsieve.errors import ClaimSieveError
from claimsieve.features.rescoring import DESCRIPTIONS

# (answers, error-free answers)
COUNTS = {
    "champ": (540, 96),
    "rag-example": (64, 42),
    "processbench-gsm8k": (400, 193),
    "processbench-math": (1000, 406),
    "parc": (506, 261),
    "mr-math": (159, 76),
    "qags-cnndm": (235, 113),
    "qags-xsum": (239, 116),
    "ragtruth-qa": (817, 558),
    "ragtruth-summary": (900, 659),
    "ragtruth-data2txt": (900, 321),
    "felm": (847, 565),
    "memerag-en": (250, 152),
    "memerag-de": (250, 174),
    "memerag-es": (250, 139),
    "math-gpt4": (50, 36),
    "math-llama": (50, 37),
    "factscore": (50, 13),
    "nq": (50, 39),
    "math-claims": (50, 37),
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_dataset_has_its_answers_and_no_leaked_feature(name, request):
    if CATALOGUE[name].files:
        request.getfixturevalue("mirror")
    answers = load_catalogued(name)
    assert (len(answers.labelled), sum(a.is_error_free for a in answers)) == COUNTS[name]
    assert answers.labellers == [CATALOGUE[name].labelled_by]
    supplied = {feature for a in answers for claim in a.claims for feature in claim.features}
    supplied = {feature for feature in supplied if not feature.startswith("entailment_")}
    assert supplied <= {"frequency", "stated_confidence", *VERIFIERS, *DESCRIPTIONS}


def test_parc_keeps_no_trace_of_its_files_outcomes(mirror):
    answers = load_catalogued("parc")
    assert {answer.group for answer in answers} == {"gsm8k", "math", "metamathqa", "orcamath"}
    assert [answer.content_key for answer in answers] == sorted(a.content_key for a in answers)


def test_no_champ_answer_is_its_own_sample():
    for answer in load_catalogued("champ"):
        assert answer.text.split() not in [sample.split() for sample in answer.samples]


def test_each_verifier_of_mr_math_trusts_true_steps_more(mirror):
    claims = [claim for answer in load_catalogued("mr-math") for claim in answer.claims]
    for name in VERIFIERS:
        true, false = (
            fmean(c.features[name] for c in claims if c.label is label) for label in (True, False)
        )
        assert true > false + 0.1


def test_qags_summaries_of_different_articles_are_different_questions(mirror):
    assert len({answer.question_key for answer in load_catalogued("qags-xsum")}) == 239


def test_gsm8k_labels_agree_across_a_question_and_do_not_follow_the_order(mirror):
    answers = load_catalogued("gsm8k")
    assert (len(answers), len(answers.labelled)) == (5276, 5276)
    assert (answers[0].reference, answers[0].labelling.about) == ("18", "final answer")
    right = {(a.question, a.text): a.claims[-1].label for a in answers}
    for answer in answers:
        assert answer.labelling.samples == tuple(right[answer.question, s] for s in answer.samples)
    by_place = [fmean(a.is_error_free for a in answers[place::4]) for place in range(4)]
    assert max(by_place) - min(by_place) < 0.06


def test_every_file_of_the_catalogue_has_a_download():
    assert {file for e in CATALOGUE.values() for file in e.files} == downloads._registry().keys()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a loopback server offers as `set/a.txt`, whose right content is "right"."""
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        row = {
            "url": f"http://127.0.0.1:{server.server_port}/a.txt",
            "sha256": hashlib.sha256(b"right").hexdigest(),
        }
        monkeypatch.setattr(downloads, "_registry", lambda: {"set/a.txt": row})
        monkeypatch.delenv("CLAIMSIEVE_DATA_MIRROR", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "a.txt"
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    served.write_text("right")
    assert downloads.fetch("set/a.txt").read_text() == "right"
    served.unlink()
    assert downloads.fetch("set/a.txt").read_text() == "right"


def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(served):
    with pytest.raises(ClaimSieveError, match=r"Download http.*a\.txt and save it as .*downloads"):
        downloads.fetch("set/a.txt")


def test_a_download_with_another_checksum_is_not_kept(served):
    served.write_text("wrong")
    with pytest.raises(ClaimSieveError, match="does not match its checksum"):
        downloads.fetch("set/a.txt")
    assert not downloads.local_path("set/a.txt").exists()


def test_a_mirror_replaces_the_download_and_is_checked_too(served, tmp_path, monkeypatch):
    served.write_text("right")
    monkeypatch.setenv("CLAIMSIEVE_DATA_MIRROR", str(tmp_path))
    with pytest.raises(ClaimSieveError, match=r"CLAIMSIEVE_DATA_MIRROR lacks set/a\.txt"):
        downloads.fetch("set/a.txt")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/a.txt").write_text("wrong")
    with pytest.raises(ClaimSieveError, match="does not match its checksum"):
        downloads.fetch("set/a.txt")
