import pytest
import torch

from claimsieve.models.interface import Sampling
from claimsieve.models.local import LocalModel

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

PROMPTS = ["What is 2 + 2?", "Why?"]
EXCHANGES = [("What is 2 + 2?", "It is 4."), ("Why?", "Because of this. " * 20)]
SAMPLING = Sampling(samples=3, max_tokens=16)


def test_the_gpu_is_chosen_at_sixteen_bits(tiny_folder):
    model = LocalModel(tiny_folder)
    assert model.network.device.type == "cuda"
    assert model.network.dtype in (torch.bfloat16, torch.float16)
    assert [len(replies) for replies in model.sample(PROMPTS, SAMPLING)] == [4, 4]


def test_sampling_equals_the_cpu(tiny_folder, tiny):
    on_gpu = LocalModel(tiny_folder, "float32")
    assert on_gpu.sample(PROMPTS, SAMPLING) == tiny.sample(PROMPTS, SAMPLING)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.005), (None, 0.4)])
def test_scores_equal_the_cpu(tiny_folder, tiny, precision, tolerance):
    found = LocalModel(tiny_folder, precision).likelihoods(EXCHANGES)
    for on_gpu, on_cpu in zip(found, tiny.likelihoods(EXCHANGES), strict=True):
        assert on_gpu.logprobs == pytest.approx(on_cpu.logprobs, abs=tolerance)


def test_a_recorded_integer_precision_gives_the_same_on_the_gpu(tiny_folder):
    models = [LocalModel(tiny_folder, "int7", device=device) for device in (None, "cpu")]
    on_gpu, on_cpu = (model.likelihoods(EXCHANGES)[0].logprobs for model in models)
    assert [model.network.device.type for model in models] == ["cuda", "cpu"]
    assert on_gpu == pytest.approx(on_cpu, abs=0.3)
