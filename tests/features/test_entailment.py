import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, DebertaV2Config

import claimsieve as cs
from benchmarks.ship_features import WITH_SOURCES
from claimsieve.cli.terminal import in_command_words
from claimsieve.datasets.catalogue import load_catalogued
from claimsieve.errors import ClaimSieveError
from claimsieve.features.entailment import ENGLISH_MODEL, MULTILINGUAL_MODEL, Entailment
from claimsieve.features.interface import Evidence
from claimsieve.features.model_runs import annotated, lacking_features
from claimsieve.models.cached import FORGET_VARIABLE
from claimsieve.models.choice import ModelChoice
from claimsieve.models.entailment import LeanDeberta
from claimsieve.progress import pausing
from tests.features.suite import check_annotator
from tests.features.test_context import FILLER, SOURCE
from tests.features.tiny import save_tiny_inference_model

COPIED = "It opened to visitors in March 1889."


def rows(annotator, *claims, context=SOURCE):
    return annotator.annotate([Evidence("", claims, ((),) * len(claims), context=context)])[0]


def tiny(folder, labels=("contradiction", "entailment", "neutral"), precision=None):
    return Entailment(ModelChoice(save_tiny_inference_model(folder, labels), precision=precision))


def test_it_is_an_annotator(tmp_path):
    check_annotator(tiny(tmp_path / "model"))


@pytest.mark.parametrize("precision", ["float32", "int7"])
def test_a_claims_numbers_do_not_depend_on_its_batch(tmp_path, monkeypatch, precision):
    monkeypatch.setenv(FORGET_VARIABLE, "1")
    together = tiny(tmp_path / "model", precision=precision)
    alone = Entailment(together.choice)
    pairs = [(COPIED * count, "It is tall." * (5 - count)) for count in range(1, 5)]
    expected = [alone.classifier.relations([pair])[0] for pair in pairs]
    assert together.classifier.relations(pairs) == expected


def test_it_pauses_before_each_claim_with_no_lock_held(tmp_path):
    annotator = tiny(tmp_path / "model")
    locked = []
    with pausing(lambda: locked.append(annotator.classifier._lock.locked())):
        rows(annotator, COPIED, "It is tall.", "It is red.")
    assert locked == [False] * 3


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("The Greek letter α names the level.", ENGLISH_MODEL),
        ("Die Straße öffnet früh. ¿Cuándo abrió? Tiếng Việt.", ENGLISH_MODEL),
        ("Башня открылась весной.", MULTILINGUAL_MODEL),
        ("iPhone 的 battery 可以用十个小时。", MULTILINGUAL_MODEL),
        ("12 + 3", ENGLISH_MODEL),
    ],
)
def test_the_model_is_chosen_by_the_script_of_the_answers(text, model):
    chosen = Entailment().as_used_on([cs.Answer.from_text("Why?", text, context=text)])
    assert chosen.choice.name == model
    assert chosen.named_model.endswith(" MB)")


def test_a_heading_takes_the_row_of_its_first_item(tmp_path):
    text = "# Tower\n## Facts\n- It is tall.\n- It is red."
    evidence = Evidence.of(cs.Answer.from_text("?", text, context=SOURCE))
    ((title, heading, first, second),) = tiny(tmp_path / "model").annotate([evidence])
    assert title == heading == first != second


@pytest.mark.parametrize(
    ("labels", "entails", "contradicts"),
    [
        (("contradiction", "entailment", "neutral"), 1, 0),
        (("ENTAILMENT", "NEUTRAL", "CONTRADICTION"), 0, 2),
        (("not_entailment", "entailment"), 1, 0),
    ],
)
def test_the_order_of_labels_comes_from_the_config(tmp_path, labels, entails, contradicts):
    folder = tmp_path / "model"
    (found,) = rows(tiny(folder, labels, "float32"), "It opened.", context=(COPIED,))
    inputs = AutoTokenizer.from_pretrained(folder)(COPIED, "It opened.", return_tensors="pt")
    chances = AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits[0]
    chances = chances.detach().softmax(0)
    assert found["entailment_trust"] == pytest.approx(chances[entails].item(), abs=1e-4)
    assert found["entailment_contradiction"] == pytest.approx(
        chances[contradicts].logit().item(), abs=0.01
    )


@pytest.mark.parametrize("labels", [("LABEL_0", "LABEL_1", "LABEL_2"), ("negative", "positive")])
def test_labels_are_never_guessed(tmp_path, labels):
    with pytest.raises(ClaimSieveError, match="not an entailment model"):
        rows(tiny(tmp_path / "model", labels), COPIED)


def test_a_claim_longer_than_the_window_and_an_empty_context_are_read(tmp_path):
    annotator = tiny(tmp_path / "model")
    assert len(rows(annotator, COPIED * 100, "") + rows(annotator, COPIED, context=("",))) == 3


def test_a_second_run_loads_no_weights(tmp_path):
    first = tiny(tmp_path / "model")
    second = Entailment(first.choice)
    assert rows(first, COPIED) == rows(second, COPIED)
    assert "network" in vars(first.classifier)
    assert "network" not in vars(second.classifier)


@pytest.mark.parametrize("buckets", [8, 256])
def test_the_lean_pass_equals_transformers_own(buckets):
    torch.manual_seed(0)
    config = DebertaV2Config(
        vocab_size=50,
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=4,
        intermediate_size=64,
        pooler_hidden_size=32,
        max_position_embeddings=64,
        initializer_range=0.3,
        relative_attention=True,
        position_buckets=buckets,
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
    )
    network = AutoModelForSequenceClassification.from_config(config).eval()
    pairs = [torch.randint(50, (length,)).tolist() for length in (7, 1, 64, 23)]
    with torch.inference_mode():
        expected = torch.cat([network(torch.tensor([pair])).logits for pair in pairs])
        found = torch.cat([LeanDeberta(network, window=64).logits(pair) for pair in pairs])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_a_server_reads_a_pair_once_and_keeps_nothing_on_disk(tmp_path, monkeypatch, state_folder):
    monkeypatch.setenv(FORGET_VARIABLE, "1")
    annotator = tiny(tmp_path / "model")
    first = rows(annotator, COPIED)
    read = []
    annotator.classifier.network.register_forward_hook(lambda _, __, out: read.extend(out.logits))
    assert rows(annotator, COPIED, "It is tall.")[:1] == first
    assert len(read) == 1
    assert not list(state_folder.rglob("*.gz"))


@pytest.fixture(scope="module")
def real():
    return Entailment(ModelChoice(ENGLISH_MODEL, precision="int7"))


@pytest.mark.model
def test_the_real_model_finds_support_deep_in_a_long_context(real):
    claims = ("Gustave Eiffel designed the tower.", "The lifts are free.", "It opened in 1920.")
    true, *false = rows(real, *claims, context=(FILLER, *SOURCE))
    assert true["entailment_trust"] > 0.8
    assert all(r["entailment_trust"] < 0.1 and r["entailment_contradiction"] > 0 for r in false)


@pytest.mark.model
@pytest.mark.parametrize("name", WITH_SOURCES)
def test_the_shipped_features_are_what_the_model_gives(real, mirror, name):
    answers = load_catalogued(name)
    assert not lacking_features(answers, real, real.descriptions)
    answer = min(answers[:20], key=lambda each: len(each.claims))
    for claim, found in zip(answer.claims, real.annotate([Evidence.of(answer)])[0], strict=True):
        # Another processor rounds a few values the other way.
        assert claim.features == pytest.approx(found, abs=0.5)


@pytest.mark.model
@pytest.mark.parametrize(
    ("context", "question", "true", "false"),
    [
        ("Do not drink alcohol with this medicine.", "Can I take it with alcohol?", "No.", "Sure!"),
        (
            ("# Oak room\nIt has two beds.", "# Elm room\nIt has five beds.", FILLER),
            "Tell me about the Oak room.",
            "The Oak room has two beds.",
            "The Oak room has five beds.",
        ),
        (
            "The museum is open on Mondays.",
            "Summarise.",
            "Here is a summary in 20 words:\nThe museum is open on Mondays.",
            "Here is a summary in 20 words:\nThe museum is not open on Mondays.",
        ),
    ],
)
def test_the_real_model_tells_a_true_answer_from_its_false_twin(
    real, context, question, true, false
):
    answers = [cs.Answer.from_text(question, text, context=context) for text in (true, false)]
    for_true, for_false = real.annotate([Evidence.of(answer) for answer in answers])
    assert for_true[-1]["entailment_few"] > 0 > for_false[-1]["entailment_few"]
    assert for_true[-1]["entailment_contradiction"] < 0 < for_false[-1]["entailment_contradiction"]


@pytest.mark.model
def test_the_default_filter_doubts_an_invented_heading_and_a_flip_but_no_announcement(real):
    sieve = cs.fit(cs.load("rag-example"))

    def is_kept(text):
        answer = cs.Answer.from_text("Summarise the text.", text, context=SOURCE)
        return sieve.apply(*annotated([answer], real)).complete

    assert is_kept(f"Here is a summary in 20 words:\n{COPIED}")
    assert not is_kept(f"## Proven cancer cure\n{COPIED}")
    assert not is_kept("The tower was not designed by Gustave Eiffel.")
    assert not is_kept(f"{COPIED}\n\nSources:\n- https://journal.example/eiffel-1889")


@pytest.mark.parametrize("fails_on", ["the given claims", "its own cut of them"])
def test_a_fit_whose_model_fails_says_how_to_do_without(tmp_path, monkeypatch, fails_on):
    claims = [(f"{COPIED} It is tall.", True), ("It is red. It is new.", False)]
    answers = [
        cs.Answer(
            f"What is known of tower {number}?",
            [cs.Claim(text, label=label) for text, label in claims],
            context=(f"Tower {number} is tall.", COPIED),
        )
        for number in range(30)
    ]
    if fails_on == "its own cut of them":
        answers = list(annotated(answers, tiny(tmp_path / "model")))

    def fail(annotator, batch):
        raise ClaimSieveError("There is no network.")

    monkeypatch.setattr(Entailment, "compute", fail)
    with pytest.raises(ClaimSieveError, match="There is no network") as raised:
        cs.fit(answers)
    assert "`--without entailment`" in in_command_words(raised.value)
