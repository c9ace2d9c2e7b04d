"""Whatever path a family takes, it gives what its own forward pass gives."""

import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText

from claimsieve.errors import ClaimSieveError
from claimsieve.models.decoding import LeanBatch, decode, decode_plainly
from claimsieve.models.interface import Sampling
from claimsieve.models.local import LocalModel, Shortcuts, safe_shortcuts
from claimsieve.models.quantise import quantise
from tests.models.tiny import (
    FAMILIES,
    ODD_FAMILIES,
    VOCABULARY,
    direct_statistics,
    save_tiny_model,
    tiny_network,
)

LEAN = ["llama", "qwen2", "qwen3"]
PROMPTS = ["Why is that so, and not otherwise?", "Why is 2 + 2 = 4?", "Hi"]


@pytest.fixture(scope="module", params=ODD_FAMILIES)
def model(request, tmp_path_factory):
    folder = save_tiny_model(tmp_path_factory.mktemp("odd"), tiny_network(request.param))
    return LocalModel(str(folder), "float32", device="cpu")


def test_rescoring(model):
    exchanges = [(PROMPTS[0], "It just is."), (PROMPTS[2], "Hello there, how are you?")]
    for (prompt, reply), found in zip(exchanges, model.likelihoods(exchanges), strict=True):
        tokens = model.encode_prompt(prompt), model.tokenizer.encode(reply)
        expected = direct_statistics(model.network, *tokens)
        assert found.logprobs == pytest.approx(expected[:, 0].tolist(), abs=1e-3)


@torch.inference_mode()
def next_logits(model, tokens):
    return model.network(torch.tensor([tokens]), use_cache=False).logits[0, -1]


def test_sampling(model):
    assert_writes_as_its_forward_pass(model)


def assert_writes_as_its_forward_pass(model):
    replies = model.sample(PROMPTS, Sampling(samples=1, max_tokens=6))
    for prompt, (answer, _) in zip(PROMPTS, replies, strict=True):
        tokens, written = model.encode_prompt(prompt), []
        while len(written) < 6 and 1 not in written:
            written.append(int(next_logits(model, tokens + written).argmax()))
        assert answer.text == model.tokenizer.decode(written, skip_special_tokens=True)


def test_openings(model):
    assert_opens_as_its_forward_pass(model)


def assert_opens_as_its_forward_pass(model):
    for prompt, found in zip(PROMPTS, model.openings(PROMPTS, ["yes", "no"]), strict=True):
        shares = next_logits(model, model.encode_prompt(prompt)).softmax(-1)
        expected = [sum(shares[VOCABULARY.index(c)].item() for c in cs) for cs in ("yY", "nN")]
        assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("switch", [14, 20])
def test_longrope_is_right_on_both_sides_of_its_switch(switch, tmp_path):
    factors = {"short_factor": [1.0] * 8, "long_factor": [8.0] * 8}
    rope = {"rope_type": "longrope", "rope_theta": 100.0, **factors}
    network = tiny_network("phi3", rope_parameters=rope, original_max_position_embeddings=switch)
    model = LocalModel(str(save_tiny_model(tmp_path, network)), "float32")
    assert_writes_as_its_forward_pass(model)
    assert_opens_as_its_forward_pass(model)
    short, long = ("Hi", "Hello"), (PROMPTS[0], "It just is.")
    (alone,), (together, _) = model.likelihoods([short]), model.likelihoods([short, long])
    assert together.logprobs == pytest.approx(alone.logprobs, abs=1e-3)


def test_a_model_that_also_reads_images_writes_text(tmp_path):
    sight = {"hidden_size": 32, "num_hidden_layers": 1, "intermediate_size": 32}
    config = AutoConfig.for_model(
        "mistral3",
        text_config=tiny_network().config.to_dict() | {"model_type": "mistral"},
        vision_config=sight | {"num_attention_heads": 2},
    )
    network = AutoModelForImageTextToText.from_config(config)
    model = LocalModel(str(save_tiny_model(tmp_path, network)), "float32")
    assert_writes_as_its_forward_pass(model)


def test_a_model_that_writes_no_text_is_not_taken_for_a_misspelling(tmp_path):
    (save_tiny_model(tmp_path) / "config.json").write_text('{"model_type": "vit"}')
    with pytest.raises(ClaimSieveError, match="is a vit model, which cannot write"):
        LocalModel(str(tmp_path), "float32").sample(PROMPTS, Sampling())


@pytest.mark.parametrize("integers", ["int8", "int7"])
def test_integer_precisions_run(model, integers):
    rounded, exchanges = LocalModel(model.name, integers), [("Why?", "It just is, that is all.")]
    assert len(rounded.sample(PROMPTS, Sampling(samples=1, max_tokens=3))) == len(PROMPTS)
    (found,), (exact,) = rounded.likelihoods(exchanges), model.likelihoods(exchanges)
    errors = torch.tensor(found.logprobs) - torch.tensor(exact.logprobs)
    assert 0 < errors.abs().mean() < 0.2


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("family", FAMILIES)
def test_ordinary_families_keep_every_fast_path(family, dtype):
    is_lean = family in LEAN and dtype == torch.float32
    assert safe_shortcuts(tiny_network(family).to(dtype)) == Shortcuts(True, True, True, is_lean)


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize("family", LEAN)
def test_the_lean_step_writes_what_the_models_own_does(family, integers):
    network, prompts, stops = tiny_network(family), [[5, 6, 7, 8], [20, 21]], set(range(1, 9))
    for name, values in network.named_parameters():
        if "norm" in name or "bias" in name:
            values.data.uniform_(0.5, 1.5)
    if integers:
        quantise(network, "int7", spared=set())
    arguments = network, prompts, Sampling(samples=3, max_tokens=10), stops
    assert decode(*arguments, kind=LeanBatch) == decode(*arguments)


def test_a_model_that_ignores_padding_loses_the_fast_decoder():
    network = tiny_network("granite")
    network.register_forward_pre_hook(
        lambda _, args, named: (args, named | {"attention_mask": None}), with_kwargs=True
    )
    assert safe_shortcuts(network) == Shortcuts(
        False, rescoring=True, openings=True, lean_step=False
    )


def test_the_plain_decoder_writes_what_the_fast_one_does():
    network, prompts, stops = tiny_network(), [[5, 6, 7, 8], [20, 21]], set(range(1, 9))
    sampling, seen = Sampling(samples=3, max_tokens=20), []
    rows = decode_plainly(network, prompts, sampling, stops, lambda rows: seen.append([*rows[0]]))
    assert rows == decode(network, prompts, sampling, stops)
    assert seen[-1] == rows[0]
