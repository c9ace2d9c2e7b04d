"""The judge annotator, served and local."""

from dataclasses import replace
from math import log

import pytest

import claimsieve as cs
from claimsieve.data.answers import Answer, Claim, Turn
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from claimsieve.features.interface import Evidence
from claimsieve.features.judge import Judge
from claimsieve.models.cached import FORGET_VARIABLE
from claimsieve.models.choice import ModelChoice
from claimsieve.models.judge import chances
from claimsieve.models.local import LocalModel
from claimsieve.models.prompts import Attempt, step_prompts
from tests.features.suite import check_annotator
from tests.models.fakes import SMALL_MODEL, reply
from tests.models.tiny import save_tiny_model, tiny_network

STEPS = ("We have x = 3.", "So 2x = 7.")
ANSWER = Answer(
    "What is 2x?",
    tuple(map(Claim, STEPS)),
    context=("x is three.",),
    history=(Turn("system", "Be brief."),),
    reference="987",
)


def column(server, name="judge_trust", answer=ANSWER):
    (rows,) = Judge(ModelChoice("m", server.url)).annotate([Evidence.of(answer)])
    return [row[name] for row in rows]


def prompts(server):
    return sorted((request["messages"][0]["content"] for request in server.requests), key=len)


def by_step(first, second):
    return lambda request: second if STEPS[1] in str(request) else first


def token(text, **weighed):
    listed = [{"token": f" {word}", "logprob": log(chance)} for word, chance in weighed.items()]
    return {"token": text, "logprob": log(weighed.get(text.strip(), 1)), "top_logprobs": listed}


def test_a_served_judge_passes_the_suite(serve):
    server = serve(lambda request: reply(f"Yes {50 + len(str(request['messages'])) % 40}%"))
    check_annotator(Judge(ModelChoice("m", server.url)))


@pytest.mark.model
def test_a_local_judge_passes_the_suite():
    check_annotator(Judge(ModelChoice(SMALL_MODEL, precision="float32")), tolerance=0.01)


def test_each_cached_request_holds_all_but_the_reference_and_later_claims(serve):
    server = serve(by_step(reply("Yes"), reply("No")))
    assert column(server) == column(server) == [0.9, 0.1]
    first, second = prompts(server)
    assert all(text in second for text in ("2x?", "x is three.", "Be brief.", *STEPS))
    assert "Do the sources support step 2?" in second
    assert "987" not in second
    assert STEPS[1] not in first


def test_a_growing_answer_is_asked_about_once_with_no_cache_on_disk(serve, monkeypatch):
    monkeypatch.setenv(FORGET_VARIABLE, "1")
    server = serve(reply("Yes"))
    judge = Judge(ModelChoice("m", server.url))
    for count in (1, 2, 2):
        judge.annotate([Evidence("What is 2x?", STEPS[:count], ((),) * count)])
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "chat",
    [
        [("system", "Be kind.\n\nContext:\nThe shop opens at 9."), ("user", "When?")],
        [("system", 'Be kind.\n\nContext:\n{"shop": "opens at 9"}'), ("user", "When?")],
        [
            ("system", "Be kind."),
            ("user", "Context: The shop opens at 9.\n\nQuestion: Is it a shop?"),
            ("assistant", "It is."),
            ("user", "When?"),
        ],
    ],
)
def test_passages_that_came_from_the_chat_are_shown_once(serve, chat):
    messages = [{"role": role, "content": said} for role, said in [*chat, ("assistant", "Early.")]]
    server = serve(reply("Yes"))
    column(server, answer=cs.load([{"messages": messages}])[-1])
    (prompt,) = prompts(server)
    assert prompt.count("opens at 9") == 1
    assert prompt.index("Be kind.") < prompt.index("Sources:") < prompt.index("opens at 9")


def test_a_claim_is_judged_together_with_its_heading(serve):
    server = serve(reply("Yes"))
    listed = Answer.from_text("What?", "Not covered:\n- Storms\n- Mould", (), ["Mould is."])
    column(server, answer=listed)
    assert "Not covered:" in prompts(server)[-1].partition("Mould\n\nDo the sources support")[2]


def test_trust_comes_from_the_verdicts_log_probabilities(serve):
    first = [token(" Yes", Yes=0.5, YES=0.1, No=0.2, maybe=0.1), token(" 99%")]
    second = [token(" No", No=0.9, The=0.05, It=0.01), token(", as 2 × 3 is")]
    replies = reply(" Yes 99%", tokens=first), reply(" No, as 2 × 3 is", tokens=second)
    assert column(serve(by_step(*replies))) == pytest.approx([0.6 / 0.8, 0.01 / 0.91], abs=1e-3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes 80%\r\n", 0.8),
        ("No (70%)", 0.3),
        ("**Yes**, 100% sure.", 0.995),
        ("No.\n95%\n\nThe sources say 3.", 0.05),
        ("No 5%", 0.1),
        ("<think>\nNo\n</think>\nYes.", 0.9),
    ],
)
def test_without_them_it_comes_from_the_stated_confidence(serve, text, expected):
    assert column(serve(reply(text))) == pytest.approx([expected] * 2)


@pytest.mark.parametrize(
    "second",
    [
        reply("Not true"),
        reply("Yes, but no"),
        reply("Yes\nNo"),
        reply("Step 1: Yes"),
        reply("Yes", finish="length"),
        reply(""),
        reply(None, refusal="No"),
    ],
)
def test_a_claim_with_no_readable_verdict_is_never_trusted(serve, second):
    server = serve(by_step(reply("Yes"), second))
    with pytest.warns(ClaimSieveWarning, match="no readable verdict"):
        assert (column(server), column(server, "judge_unread")) == ([0.9, 1e-6], [0, 1])


@pytest.mark.parametrize("response", [reply("Looks fine to me."), reply(None, refusal="No")])
def test_a_judge_that_is_never_readable_fails(serve, response):
    with pytest.raises(ClaimSieveError, match="no readable verdict on 2 of 2 claims"):
        column(serve(response))


def test_a_yes_to_a_prompt_that_ollama_cut_is_never_trusted(serve):
    def respond(request):
        status, body = reply("Yes 99%")
        read = min(len(str(request["messages"])) // 4, 4096)
        return status, body | {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": read}}

    long = replace(ANSWER, context=("x is three. " * 2000,))
    choice = ModelChoice("m", serve(respond).url)
    with pytest.warns(ClaimSieveWarning) as caught:
        whole, cut = Judge(choice).annotate([Evidence.of(ANSWER), Evidence.of(long)])
        with pytest.raises(ClaimSieveError, match="let it hold longer prompts"):
            Judge(choice).annotate([Evidence.of(long)])
    assert [row["judge_trust"] for row in whole + cut] == [0.99, 0.99, 1e-6, 1e-6]
    assert any("OLLAMA_CONTEXT_LENGTH" in str(warning.message) for warning in caught)


@pytest.fixture(scope="module")
def roomy(tmp_path_factory):
    network = tiny_network()
    network.config.max_position_embeddings = 512
    # Nearly even odds for every token, so that a yes or a no is never negligible.
    network.lm_head.weight.data *= 0.1
    return LocalModel(str(save_tiny_model(tmp_path_factory.mktemp("roomy"), network)), "float32")


def test_a_local_judge_sees_no_later_step_and_reads_the_opening_once(roomy):
    read = []
    hook = roomy.network.register_forward_pre_hook(lambda _, ids: read.append(ids[0].numel()))
    asked = [
        p for last in (STEPS[1], "No.") for p in step_prompts(Attempt("Why?", [STEPS[0], last]))
    ]
    found = chances(asked, roomy)
    first, second = found[:2], found[2:]
    hook.remove()
    assert first[0] == pytest.approx(second[0])
    assert first[1] != pytest.approx(second[1])
    assert len(read) == 4
    assert sum(read[1:]) < read[0]


def test_a_step_past_a_local_models_context_has_no_verdict(roomy):
    short, long = chances(step_prompts(Attempt("Why?", ["So.", "And so. " * 99])), roomy)
    assert 0 < short < 1
    assert long is None
