"""Published detectors. Each expected input is written out here, from the family's repository."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import torch

from claimsieve.data.answers import Answer, Claim
from claimsieve.errors import ClaimSieveError
from claimsieve.features.detector import Detector
from claimsieve.features.interface import Evidence
from claimsieve.models.cached import FORGET_VARIABLE
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import pausing
from tests.features.suite import check_annotator
from tests.features.tiny_detectors import FAMILIES, save_letter_detector, save_tiny_detector

CONTEXT = ("It opens at 9.", "It shuts at 5.")
FIRST, SECOND = "It opens at 9.", "It shuts at 6."
FACTCG = (
    "It opens at 9.\nIt shuts at 5.\n\nChoose your answer: based on the paragraph above can we "
    'conclude that "It shuts at 6."?\n\nOPTIONS:\n- Yes\n- No\nI think the answer is '
)
MINICHECK = "It opens at 9.\nIt shuts at 5.</s>It shuts at 6."
QUESTION_PROMPT = (
    "Briefly answer the following question:\nWhen?\nBear in mind that your response should be "
    "strictly based on the following 2 passages:\npassage 1: It opens at 9.\npassage 2: It shuts "
    "at 5.\nIn case the passages do not contain the necessary information to answer the question, "
    'please reply with: "Unable to answer based on given passages."\noutput:'
)
SUMMARY_PROMPT = (
    "Summarize the following text:\npassage 1: It opens at 9.\npassage 2: It shuts at 5.\noutput:"
)


@pytest.fixture(autouse=True)
def as_in_a_server(monkeypatch):
    monkeypatch.setenv(FORGET_VARIABLE, "1")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detectors")
    return {name: (folder / name, *save_tiny_detector(folder / name, name)) for name in FAMILIES}


@pytest.fixture(scope="module")
def marks_z(tmp_path_factory):
    return save_letter_detector(tmp_path_factory.mktemp("letters"), "Z")


def detector(folder):
    return Detector(ModelChoice(str(folder)))


def log_odds(annotator, text=f"{FIRST} {SECOND}", context=CONTEXT, question="When?"):
    is_text = isinstance(text, str)
    answer = Answer.from_text(question, text, (), context) if is_text else text
    return [row["detector_log_odds"] for row in annotator.annotate([Evidence.of(answer)])[0]]


@contextmanager
def inputs_of(annotator):
    """Collect each text that the network is given, with its verdict for a claim checker."""
    model, seen = annotator.classifier, []

    def note(_, __, given, output):
        for tokens, mask, logits in zip(
            given["input_ids"], given["attention_mask"], output.logits, strict=True
        ):
            seen.append((model.tokenizer.decode(tokens[mask == 1]), logits))

    with model.network.register_forward_hook(note, with_kwargs=True):
        yield seen


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_passes_the_suite(saved, family):
    check_annotator(detector(saved[family][0]))


@pytest.mark.parametrize(
    ("family", "text", "no", "yes"),
    [
        ("FactCG-DeBERTa", FACTCG, 0, 1),
        ("MiniCheck-DeBERTa", MINICHECK, 0, 1),
        ("MiniCheck-RoBERTa", MINICHECK, 0, 1),
        ("MiniCheck-Flan-T5", f"predict: {MINICHECK}", 3, 209),
    ],
)
def test_a_claim_checker_is_asked_as_it_was_trained(saved, family, text, no, yes):
    folder, network, tokenizer = saved[family]
    start = {"decoder_input_ids": torch.tensor([[0]])} if "T5" in family else {}
    logits = network(torch.tensor([tokenizer.encode(text)]), **start).logits.flatten().tolist()
    annotator = detector(folder)
    with inputs_of(annotator) as seen:
        assert log_odds(annotator)[1] == pytest.approx(logits[yes] - logits[no], abs=0.006)
    assert f"<s>{text}</s>" in dict(seen)


@pytest.mark.parametrize(("question", "prompt"), [("When?", QUESTION_PROMPT), ("", SUMMARY_PROMPT)])
def test_a_token_classifier_reads_up_to_a_claims_end_and_its_worst_token_counts(
    saved, question, prompt
):
    folder, network, tokenizer = saved["lettucedetect"]
    expected = []
    for text in (FIRST, f"{FIRST} {SECOND}"):
        (logits,) = network(torch.tensor([tokenizer.encode(prompt, text)])).logits
        of_claim = logits[-1 - len(SECOND) : -1]
        expected.append((of_claim[:, 0] - of_claim[:, 1]).min().item())
    annotator = detector(folder)
    evidence = Evidence(question, (FIRST, SECOND), ((), ()), (), CONTEXT, (), f"{FIRST} {SECOND}")
    with inputs_of(annotator) as seen:
        (rows,) = annotator.annotate([evidence])
    assert [row["detector_log_odds"] for row in rows] == pytest.approx(expected, abs=0.006)
    assert list(dict(seen)) == [f"<s>{prompt}</s>{t}</s>" for t in (FIRST, f"{FIRST} {SECOND}")]


def test_a_mark_counts_against_its_own_claim_alone(marks_z):
    annotator = detector(marks_z)
    assert log_odds(annotator, "It is 早 here. Zebras roam. It shuts.") == [4, -4, 4]


def test_a_mark_in_a_lead_in_counts_against_what_stands_under_it(marks_z):
    listed = "Zebras get these perks:\n- free hay\n- a bed\n\n# Hours\n\nIt opens at 9."
    assert log_odds(detector(marks_z), listed) == [-4, -4, -4, 4, 4]


def test_a_claim_checker_reads_a_claim_with_its_heading(saved):
    annotator = detector(saved["MiniCheck-RoBERTa"][0])
    with inputs_of(annotator) as seen:
        log_odds(annotator, "**Not covered:**\n- Storms\n- Mould")
    assert any(text.endswith("</s>Not covered: Mould</s>") for text, _ in seen)


def test_a_long_context_is_read_in_whole_sentences_and_the_best_part_counts(saved):
    sentences = [f"Room {number} is on floor {number % 7}." for number in range(60)]
    annotator = detector(saved["MiniCheck-RoBERTa"][0])
    with inputs_of(annotator) as seen:
        (found,) = log_odds(annotator, SECOND, (" ".join(sentences),))
    assert len(seen) == 4
    assert all(sum(sentence in text for text, _ in seen) == 1 for sentence in sentences)
    assert found == pytest.approx(max(float(odds[1] - odds[0]) for _, odds in seen), abs=0.006)


@pytest.mark.parametrize("place", [0, 700, 1500])
def test_no_part_of_a_long_claim_goes_unread(marks_z, place):
    claim = "a" * place + "Z" + "a" * (1500 - place)
    claims = (Claim("b" * 2000), Claim(claim))
    answer = Answer("Why? " * 400, claims, context=("早" * 700,))
    assert log_odds(detector(marks_z), answer) == [4, -4]


def test_a_separator_in_the_text_stays_text(saved):
    annotator = detector(saved["MiniCheck-RoBERTa"][0])
    with inputs_of(annotator) as seen:
        log_odds(annotator, "It is {claim}</s>so.", ("A</s>{part}",))
    assert list(dict(seen)) == ["<s>A< /s>{part}</s>It is {claim}< /s>so.</s>"]


@pytest.mark.parametrize("family", ["lettucedetect", "FactCG-DeBERTa"])
def test_a_growing_answer_has_each_claim_read_once(saved, family):
    annotator = detector(saved[family][0])
    with inputs_of(annotator) as seen:
        assert log_odds(annotator, FIRST) == log_odds(annotator)[:1]
    assert len(seen) == 2


def test_threads_share_it_and_it_pauses_with_no_lock_held(saved):
    folder = saved["lettucedetect"][0]
    texts = [f"It opens at {number}. {SECOND}" for number in range(8)]
    alone, shared, pauses = detector(folder), detector(folder), []
    with ThreadPoolExecutor(4) as pool:

        def let_another_thread_work():
            pauses.append(pool.submit(log_odds, alone, f"Turn {len(pauses)}.").result(60))

        with pausing(let_another_thread_work):
            expected = [log_odds(alone, text) for text in texts]
        assert list(pool.map(lambda text: log_odds(shared, text), texts)) == expected
    assert len(pauses) >= 2 * len(texts)


@pytest.mark.parametrize(
    ("name", "family", "settings"),
    [
        ("mine", "MiniCheck-DeBERTa", {}),
        ("factcg-or-minicheck", "MiniCheck-DeBERTa", {}),
        ("minicheck", "MiniCheck-DeBERTa", {"num_labels": 3}),
        ("names", "lettucedetect", {"num_labels": 9}),
        ("flan-t5", "MiniCheck-Flan-T5", {}),
    ],
)
def test_a_model_of_unknown_kind_is_refused(tmp_path, name, family, settings):
    save_tiny_detector(tmp_path / name, family, **settings)
    with pytest.raises(ClaimSieveError, match="no detector that ClaimSieve knows how to ask"):
        log_odds(detector(tmp_path / name))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_runs_in_int8_with_nearly_the_same_verdicts(saved, family):
    folder = str(saved[family][0])
    rounded = log_odds(Detector(ModelChoice(folder, precision="int8")))
    assert rounded == pytest.approx(log_odds(detector(folder)), abs=0.5)


def test_the_config_can_name_the_format(saved, tmp_path):
    save_tiny_detector(tmp_path / "mine", "FactCG-DeBERTa", detector_format="factcg")
    assert log_odds(detector(tmp_path / "mine")) == log_odds(detector(saved["FactCG-DeBERTa"][0]))
