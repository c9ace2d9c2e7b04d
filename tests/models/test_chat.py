import pytest

from claimsieve.data.answers import Turn
from claimsieve.errors import ClaimSieveError
from claimsieve.models import local
from claimsieve.models.interface import Sampling
from claimsieve.models.local import LocalModel, reply_text

TURNS = "{% for m in messages %}{{ m.role }}:{{ m.content }};{% endfor %}"
NO_SYSTEM = (
    "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
)
SWITCH = "{% if enable_thinking is false %}<think></think>{% endif %}"
FINAL_CHANNEL = "<|channel|>final<|message|>"
CHAT = (Turn("system", "Be brief."), Turn("user", "Why?"))


@pytest.fixture
def model(tiny_folder):
    return LocalModel(tiny_folder, "float32")


@pytest.mark.parametrize(
    ("template", "prompt", "expected"),
    [
        (TURNS + SWITCH, "Why?", "user:Why?;<think></think>"),
        (TURNS + "<think>", "Why?", "user:Why?;<think>\n</think>\n\n"),
        (TURNS + "<|start|>assistant", "Why?", f"user:Why?;<|start|>assistant{FINAL_CHANNEL}"),
        ("{{ strftime_now('%d %b %Y') }};" + TURNS, "Why?", "01 Jan 2026;user:Why?;"),
        (TURNS, CHAT, "system:Be brief.;user:Why?;"),
        (NO_SYSTEM + TURNS, CHAT, "user:Be brief.\n\nWhy?;"),
        (None, CHAT, "Be brief.\n\nWhy?\n"),
    ],
)
def test_a_prompt_is_rendered_without_thinking(model, template, prompt, expected):
    model.tokenizer.chat_template = template
    assert model.tokenizer.decode(model.encode_prompt(prompt)) == expected


def test_a_template_that_fails_is_named(model):
    model.tokenizer.chat_template = "{{ raise_exception('Tools only') }}"
    with pytest.raises(ClaimSieveError, match=r"chat template .* Tools only"):
        model.encode_prompt("Why?")


@pytest.mark.parametrize("special", [[], ["[THINK]", "[/THINK]"]])
def test_reasoning_is_set_aside_even_between_special_tokens(model, special):
    model.tokenizer.add_tokens(special, special_tokens=True)
    tokens = model.tokenizer.encode("[THINK]Is it 8?[/THINK] It is 7.<end>")
    assert reply_text(model.tokenizer, tokens) == ("It is 7.", True)


@pytest.mark.parametrize(
    ("thoughts", "text", "refusal"), [(10, "It is 7.", None), (99, "", "it never stopped thinking")]
)
def test_a_model_that_thinks_anyway_gets_room(model, monkeypatch, thoughts, text, refusal):
    whole = model.tokenizer.encode(f"<think>{'Hm. ' * thoughts}</think>It is 7.<end>")
    monkeypatch.setattr(local, "decode", lambda _, __, asked, *rest: [whole[: asked.max_tokens]])
    ((reply,),) = model.sample(["Why?"], Sampling(samples=0, max_tokens=12))
    assert (reply.text, reply.refusal, reply.truncated) == (text, refusal, False)
