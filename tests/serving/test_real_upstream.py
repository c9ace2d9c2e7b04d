import openai
import pytest

import claimsieve as cs
from claimsieve.data.answers import with_labels
from claimsieve.datasets.generation import write_answers
from claimsieve.models.interface import Sampling
from claimsieve.models.server import ServerModel
from tests.models.fakes import SMALL_MODEL
from tests.models.real_servers import llama_server, transformers_server
from tests.serving.filters import GROUNDED, HOURS, PASSAGE, SYSTEM, rag_log, saved
from tests.serving.servers import official, proxied, reply_to, served

pytestmark = pytest.mark.model

QUESTION = "Name two facts about {}.\nThink step by step in a few short sentences."
ASK = {
    "model": SMALL_MODEL,
    "messages": [{"role": "user", "content": QUESTION.format("France")}],
    "max_tokens": 20,
    "temperature": 0,
}


def plain_and_streamed(path, url):
    """For each, what the official client was shown, its verdict, and the answer as written."""
    with served(path, upstream=url, sample="served", sample_rate=1, timeout=600) as client:
        reply = official(client).chat.completions.create(**ASK)
        chunks = list(official(client).chat.completions.create(**ASK, stream=True))
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    contents = reply.choices[0].message.content, streamed
    return zip(contents, (reply.claimsieve, chunks[-1].claimsieve), cs.load("served"), strict=True)


def test_the_official_client_gets_filtered_answers_from_a_real_server(tmp_path):
    text = "Peru is in America. Its capital is Quito. It has a long coast."
    answers = [cs.Answer.from_text(f"Name fact {n}.", text) for n in range(10)]
    labelled = [with_labels(answer, [True, False, True], "made up") for answer in answers]
    keeps_the_first_half = saved(tmp_path, labelled, "risk:relative_position")
    with transformers_server(tmp_path) as url:
        for content, verdict, answer in plain_and_streamed(keeps_the_first_half, url):
            assert verdict["dropped"][-1]["position"] == len(answer.claims) - 1
            assert answer.claims[0].text in content
            assert answer.claims[-1].text not in content


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama")) as url:
        yield url


def test_a_filter_calibrated_on_a_servers_answers_finds_the_proxys_alike(tmp_path, llama):
    """The labels are made up. The proxy must give the log-probabilities that `generate` did."""
    model = ServerModel(SMALL_MODEL, llama)
    asked = [
        f"Name two facts about {place}." for place in ("France", "Peru", "Japan", "Kenya", "Italy")
    ]
    direct, *others = write_answers(asked, model, Sampling(0, 20))
    answers = [with_labels(each, [True] * len(each.claims), "made up") for each in others]
    path = saved(tmp_path, answers, "trust:lm_mean_logprob", alpha=0.3)
    # The server's prompt cache can change a token, so the texts may differ even at temperature 0.
    for content, verdict, answer in plain_and_streamed(path, llama):
        assert answer.question == direct.question
        assert answer.origin.generation == direct.origin.generation
        assert answer.claims[0].features.keys() == direct.claims[0].features.keys()
        assert verdict["risks"][0] == pytest.approx(-answer.claims[0].features["lm_mean_logprob"])
        assert (content, verdict["mismatches"]) == (verdict["display"], [])


@pytest.mark.filterwarnings("ignore:deprecated")
def test_each_api_streams_a_rag_answer_from_llama_server(rag, llama):
    system = SYSTEM.format(PASSAGE)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": HOURS}]
    prompt = f"Context: {PASSAGE}\n\nQuestion: {HOURS}\nAnswer:"
    ask = {"model": SMALL_MODEL, "temperature": 0, "stream": True}
    with served(
        rag, upstream=llama, allow_mismatch=True, sample="served", sample_rate=1, timeout=600
    ) as http:
        client = official(http)
        chunks = client.chat.completions.create(messages=messages, max_tokens=40, **ask)
        shown = ["".join(chunk.choices[0].delta.content or "" for chunk in chunks)]
        events = client.responses.create(input=messages, max_output_tokens=40, **ask)
        shown.append("".join(getattr(event, "delta", "") for event in events))
        chunks = client.completions.create(prompt=prompt, max_tokens=40, **ask)
        shown.append("".join(chunk.choices[0].text for chunk in chunks))
        with pytest.raises(openai.BadRequestError, match="context_length_exceeded"):
            client.responses.create(model=SMALL_MODEL, input="Why? " * 2000)
    results = list(cs.ClaimFilter.load(rag).apply_all(cs.load("served")))
    assert shown == [result.display for result in results]
    assert any(result.kept for result in results)


def test_a_filter_is_fitted_and_streams_with_a_judge_on_llama_server(tmp_path, llama):
    """The small model is no judge, so this shows only that its verdicts are read and used."""
    judge = {"with_": "judge", "model": SMALL_MODEL, "server": llama}
    path = saved(tmp_path, rag_log(4), "auto", 0.3, without=["entailment"], **judge)
    sieve = cs.ClaimFilter.load(path)
    assert sieve.can_stream and "judge_trust" in sieve.scorer.features

    messages = [
        {"role": "system", "content": SYSTEM.format(PASSAGE)},
        {"role": "user", "content": HOURS},
    ]
    settings = {"server": llama, "sample": "served", "sample_rate": 1, "timeout": 600}
    with proxied(path, lambda request: reply_to(request, GROUNDED), **settings) as (http, _):
        asking = official(http).chat.completions.create
        chunks = list(asking(model="writer", messages=messages, stream=True, timeout=600))
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        == (chunks[-1].claimsieve["display"])
    )
    features = [claim.features for claim in cs.load("served")[0].claims]
    assert [each["judge_unread"] for each in features] == [0, 0, 0]
    assert len({each["judge_trust"] for each in features}) == 3
