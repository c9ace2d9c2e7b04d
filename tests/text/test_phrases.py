import pytest

from claimsieve.text.phrases import PHRASES, asserts_nothing
from claimsieve.text.splitting import split_claims


@pytest.mark.parametrize(
    "text", ["Hi there!", "**I hope this helps.**", "I DON’T KNOW", "我不知道。"]
)
def test_a_listed_phrase_asserts_nothing_however_it_is_written(text):
    assert asserts_nothing([text]) == [True]


@pytest.mark.parametrize(
    "text",
    [
        "Could you double your insulin dose tonight?",
        "Sure!",
        "Of course.",
        "Sources:",
        "1. [Pricing page](https://a.example/pricing)",
        "I hope this helps your cancer.",
        "- Hello",
        "* Hello",
        "",
    ],
)
def test_all_other_text_is_scored(text):
    assert asserts_nothing([text]) == [False]


def test_each_phrase_is_one_claim_and_so_can_be_found():
    assert all(len(split_claims(f"{phrase}.")) == 1 for phrase in PHRASES)
