"""An upstream that answers 200 where others refuse, or say that they stopped."""

import pytest

from claimsieve.errors import ClaimSieveWarning
from claimsieve.models.interface import Sampling
from claimsieve.models.server import ServerModel
from tests.serving.filters import CLOSES, GROUNDED, HOURS, OPENS, PASSAGE, SYSTEM
from tests.serving.servers import chunk, completion, message_item, proxied, response

OLLAMA = {"system_fingerprint": "fp_ollama"}


@pytest.fixture(scope="module")
def shared(rag, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAIMSIEVE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("CLAIMSIEVE_SERVE_KEY", raising=False)
        with proxied(rag, None) as both:
            yield both


def messages(words=0):
    system = SYSTEM.format(PASSAGE + " It has many books." * (words // 4))
    return [{"role": "system", "content": system}, {"role": "user", "content": HOURS}]


def reading(tokens, about=OLLAMA):
    """A server that has read so many tokens of any prompt."""

    def script(request):
        counted = about | {"usage": {"prompt_tokens": tokens}}
        if "input" in request:
            return response(message_item(GROUNDED), usage={"input_tokens": tokens})
        if not request.get("stream"):
            return completion(GROUNDED) | counted
        last = [{"choices": []} | counted] if request.get("stream_options") else []
        return iter([chunk("stop", content=GROUNDED) | about, *last])

    return script


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("words", "tokens", "about", "is_cut"),
    [
        (3400, 4096, OLLAMA, True),
        (3400, 4095, OLLAMA, True),
        (3400, 2050, {}, True),
        (3400, 40, OLLAMA, True),
        (3000, 3900, OLLAMA, False),
        (3400, 4096, {}, False),
    ],
)
def test_a_prompt_that_was_cut_is_an_overflow(shared, stream, words, tokens, about, is_cut):
    client, upstream = shared
    upstream.script = reading(tokens, about)
    asked = {"model": "writer", "messages": messages(words), "stream": stream}
    said = client.post("/v1/chat/completions", json=asked).text
    assert ("context_length_exceeded" in said, "OLLAMA_CONTEXT_LENGTH" in said) == (is_cut, is_cut)
    assert ('"claimsieve"' in said) != is_cut


def test_only_what_follows_a_compaction_must_have_been_read(shared):
    client, upstream = shared
    upstream.script = reading(2050)
    asked = {"model": "writer", "input": messages(3400)}
    assert client.post("/v1/responses", json=asked).status_code == 400
    asked["input"] += [{"type": "compaction"}, {"role": "user", "content": HOURS}]
    assert client.post("/v1/responses", json=asked).is_success


@pytest.mark.parametrize("on_text", [None, print])
def test_a_judge_that_lost_its_sources_gives_no_verdict(shared, on_text):
    shared[1].script = reading(4096)
    with pytest.warns(ClaimSieveWarning, match="OLLAMA_CONTEXT_LENGTH"):
        ((reply,),) = ServerModel("m", shared[1].url).sample(["word " * 3400], Sampling(0), on_text)
    assert (reply.text, bool(reply.refusal)) == ("", True)


def test_a_limit_under_the_newer_name_is_renamed_once_it_was_ignored(shared):
    def script(request):
        if request.get("max_tokens") == 9:
            return completion(f"{OPENS} The library", finish="length") | OLLAMA
        return completion(GROUNDED) | OLLAMA | {"usage": {"completion_tokens": 30}}

    client, upstream = shared
    upstream.script = script
    asked = {"model": "writer", "messages": messages(), "max_completion_tokens": 9}
    (choice,) = client.post("/v1/chat/completions", json=asked).json()["choices"]
    assert (choice["finish_reason"], CLOSES in choice["message"]["content"]) == ("length", False)


def test_a_response_that_reached_its_limit_was_cut_off_though_it_says_otherwise(shared):
    client, upstream = shared
    said = message_item(f"{OPENS} The library closes at")
    upstream.script = lambda _: response(said, usage={"output_tokens": 14})
    asked = {"model": "writer", "input": messages(), "max_output_tokens": 14}
    reply = client.post("/v1/responses", json=asked).json()
    assert (reply["status"], reply["claimsieve"]["statuses"]) == (
        "incomplete",
        ["kept", "unfinished"],
    )
