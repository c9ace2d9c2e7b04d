from math import exp

import pytest

from claimsieve.data.answers import Turn
from claimsieve.models.interface import Sampling
from claimsieve.models.judge import chances
from claimsieve.models.local import LocalModel
from claimsieve.models.prompts import Attempt, step_prompts
from claimsieve.models.server import ServerModel
from tests.models.fakes import SMALL_MODEL
from tests.models.real_servers import llama_server, transformers_server

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama")) as url:
        yield ServerModel(SMALL_MODEL, url)


@pytest.fixture(scope="module")
def transformers(tmp_path_factory):
    with transformers_server(tmp_path_factory.mktemp("transformers")) as url:
        yield ServerModel(SMALL_MODEL, url)


@pytest.fixture(params=["llama", "transformers"])
def model(request):
    return request.getfixturevalue(request.param)


def test_the_answer_streams_and_has_its_samples(model):
    seen = []
    ((answer, *samples),) = model.sample(["Why is the sky blue?"], Sampling(3, 6), seen.append)
    assert len(set(seen)) > 1
    assert answer.text == seen[-1]
    assert answer.truncated
    assert [bool(each.text) for each in samples] == [True] * 3


def test_a_finished_reply_is_not_marked_truncated(model):
    chat = (Turn("system", "Answer in one word."), Turn("user", "What is the capital of France?"))
    ((reply,),) = model.sample([chat], Sampling(samples=0, max_tokens=60))
    assert "Paris" in reply.text
    assert not reply.truncated


@pytest.mark.parametrize("on_text", [None, lambda text: None])
def test_llama_server_gives_log_probabilities(llama, on_text):
    ((reply,),) = llama.sample(["What is 3 × 4?"], Sampling(samples=0, max_tokens=8), on_text)
    assert reply.tokens.ends[-1] == len(reply.text)
    assert reply.tokens.logprobs == reply.tokens.best_logprobs
    assert -20 < sum(reply.tokens.logprobs) < 0


def test_a_prompt_too_long_for_llama_server_does_not_end_the_batch(llama):
    (refused,), (written,) = llama.sample(["Why? " * 2000, "Hi"], Sampling(0, max_tokens=2))
    assert "context size" in refused.refusal
    assert written.text


def test_llama_server_and_a_local_model_weigh_a_verdict_alike(llama):
    prompts = step_prompts(Attempt("What is 3 × 4?", ["It is 12."]))
    ((reply,),) = llama.sample(prompts, Sampling(0, max_tokens=1))
    weighed = reply.tokens.alternatives[0]
    (local,) = chances(prompts, LocalModel(SMALL_MODEL, "float32"))
    assert local == pytest.approx(1 / (1 + exp(weighed["No"] - weighed["Yes"])), abs=0.1)
