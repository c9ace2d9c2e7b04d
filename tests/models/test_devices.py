import os
import subprocess
import sys
from functools import partial

import pytest
import torch

from claimsieve.data.origin import ModelId
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from claimsieve.models import devices
from claimsieve.models.choice import ModelChoice
from claimsieve.models.devices import fastest_precision
from claimsieve.models.interface import Sampling
from claimsieve.models.local import LocalModel
from tests.models.simulated import simulated_card

EXCHANGES = [("What is 2 + 2?", "It is 4.")]


@pytest.fixture
def cpu(monkeypatch):
    def having(*features):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(devices, "int8_is_fast", lambda: "vnni" in features)
        monkeypatch.setattr(devices, "int7_is_fast", lambda: "avx2" in features)

    return having


@pytest.mark.parametrize(("is_native", "expected"), [(True, "bfloat16"), (False, "float16")])
def test_emulated_bfloat16_does_not_count(is_native, expected, monkeypatch):
    def is_supported(including_emulation=True):
        return is_native or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", is_supported)
    assert fastest_precision("cuda") == expected


@pytest.mark.parametrize(("is_new", "expected"), [(True, "bfloat16"), (False, "float16")])
def test_a_mac_avoids_float16_where_it_can(is_new, expected, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *version: is_new)
    assert fastest_precision("mps") == expected


@pytest.mark.parametrize(
    ("features", "expected"), [(["vnni", "avx2"], "int8"), (["avx2"], "int7"), ([], "float32")]
)
def test_a_cpu_takes_its_fastest_precision(features, expected, cpu):
    cpu(*features)
    assert LocalModel("any").precision == expected


@pytest.mark.parametrize("features", [[], ["avx2"], ["vnni", "avx2"]])
@pytest.mark.parametrize("recorded", ["float32", "int8", "int7"])
def test_a_recorded_precision_is_kept_on_every_processor(recorded, features, cpu):
    cpu(*features)
    assert ModelChoice.like(ModelId(name="any", precision=recorded)).local().precision == recorded


def test_an_unknown_precision_is_refused():
    with pytest.raises(ClaimSieveError, match="must be one of"):
        LocalModel("any", "int3")


@pytest.fixture
def gpu(cpu, monkeypatch):
    cpu("avx2")
    return partial(simulated_card, monkeypatch)


@pytest.mark.parametrize("precision", ["int8", "int7"])
def test_a_recorded_integer_precision_runs_on_the_gpu_in_two_bytes(precision, gpu, tiny_folder):
    on_cpu = LocalModel(tiny_folder, precision)
    (expected,) = on_cpu.likelihoods(EXCHANGES)
    with gpu() as card:
        model = ModelChoice.like(on_cpu.id).local()
        (found,) = model.likelihoods(EXCHANGES)
    assert (model.device, model.id) == ("cuda", on_cpu.id)
    assert card.tensors > 1  # One is the sum that tries the card.
    assert model.network.lm_head.rows.dtype == torch.bfloat16
    assert found.logprobs == pytest.approx(expected.logprobs, abs=0.3)


@pytest.mark.parametrize(
    ("fault", "is_listed"),
    [("no kernel image is available", True), ("The NVIDIA driver is too old", False)],
)
def test_a_card_that_cannot_be_used_is_passed_over_with_the_cause(
    fault, is_listed, gpu, monkeypatch
):
    monkeypatch.setattr("shutil.which", lambda name: name)
    with gpu(fault=fault, is_listed=is_listed), pytest.warns(ClaimSieveWarning, match=fault):
        model = LocalModel("any")
        assert (model.device, model.precision) == ("cpu", "int7")


def test_a_model_that_does_not_fit_the_card_runs_on_the_cpu(gpu, tiny_folder):
    with gpu(free=2e8), pytest.warns(ClaimSieveWarning, match=r"on the CPU.* 0\.2 GB free"):
        model = LocalModel(tiny_folder)
        assert model.likelihoods(EXCHANGES)
    assert (model.device, model.id.precision) == ("cpu", "int7")


@pytest.mark.parametrize(("device", "precision"), [("cpu", "int7"), ("cuda:1", "bfloat16")])
def test_a_named_device_is_used(device, precision, gpu, monkeypatch, tiny_folder):
    monkeypatch.setenv("CLAIMSIEVE_DEVICE", device)
    with gpu():
        model = LocalModel(tiny_folder)
        assert (model.device, model.precision) == (device, precision)


def test_attention_on_a_card_never_goes_through_cudnn(gpu, tiny_folder):
    torch.backends.cuda.enable_cudnn_sdp(True)
    with gpu():
        assert LocalModel(tiny_folder).network
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_a_batch_that_runs_out_of_memory_is_halved(tiny, monkeypatch):
    prompts, sampling = ["One", "Two?", "Three", "4", "Five."], Sampling(samples=1, max_tokens=5)
    exchanges = [(prompt, "It is so.") for prompt in prompts]
    written, scored = tiny.sample(prompts, sampling), tiny.likelihoods(exchanges)

    def hold_two_rows(_, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    seen = []
    with tiny.network.get_input_embeddings().register_forward_pre_hook(hold_two_rows):
        assert tiny.sample(prompts, sampling, seen.append) == written
        for found, expected in zip(tiny.likelihoods(exchanges), scored, strict=True):
            assert found.logprobs == pytest.approx(expected.logprobs, abs=1e-3)
    assert seen[-1] == written[0][0].text


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_a_device_that_is_not_there_is_refused(device, monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_DEVICE", device)
    with pytest.raises(ClaimSieveError, match=f"device '{device}' cannot be used"):
        assert LocalModel("any").device


def test_the_device_flag_reaches_the_model(tmp_path, tiny_folder):
    arguments = ["word-problems", "--model", tiny_folder, "-o", tmp_path / "scored.jsonl"]
    command = [sys.executable, "-m", "claimsieve", "score", *arguments, "--device", "cuda:99"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "The device 'cuda:99' cannot be used" in ended.stderr


@pytest.mark.parametrize(("chosen", "expected"), [(None, "PASSIVE"), ("ACTIVE", "ACTIVE")])
def test_threads_do_not_spin_unless_the_user_says_so(chosen, expected):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    if chosen:
        environment["OMP_WAIT_POLICY"] = chosen
    program = "import os, claimsieve.models; print(os.environ['OMP_WAIT_POLICY'])"
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.strip() == expected
