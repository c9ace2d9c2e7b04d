import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claimsieve.text.markup import spans
from claimsieve.text.reasoning import without_reasoning
from claimsieve.text.sentences import _CANDIDATE
from claimsieve.text.splitting import claim_bounds, lay_out, locate, split_claims

PIECES = [
    *("$", "$$", "\\[", "\\]", "\\(", "\\)", "\\begin{align}", "\\end{align}", "```", "**", "## "),
    *("\n", "\r\n", " ", ". ", "? ", ":", "=", "。", "\0", "\u2028", "-"),
    *("Step 1", "3.5", "1.", "Mr.", "So x", "and", "Then we add"),
    *("<think>", "</think>", "`", "|", "!", ".", "a.m.", "B", "।", "ft"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)

STEPS = {
    "decimals": (" ", ["We get 3.5 litres.", "Half of it is 1.75."]),
    "last line without a stop": (" ", ["Add them.", "The total is 7"]),
    "money": (" ", ["A pen costs $5.", "A book costs $7.", "Both cost $12."]),
    "inline maths": (" ", ["We get $x = 1. Y$ here.", r"Then \(a. B\) holds."]),
    "factorial": (" ", ["There are 5! Orders in all.", "That is 120."]),
    "abbreviations": (" ", ["Mr. Lee buys approx. 3 kg.", "He pays."]),
    "display maths": ("\n", ["Solve it:\n$$\nx = 1. \\\\\nY = 2\n$$", "Thus x is 1."]),
    "spaced display rows": ("\n", ["We have\n\\[\na = 1. \\\\[2pt]\nB = 2\n\\]", "So it holds."]),
    "environment": ("\n", ["Note:\n\\begin{align*}\na &= 1.\nB &= 2\n\\end{align*}", "Done."]),
    "code": ("\n", ["Run this:\n```\nx = 1\nPrint(x)\n```", "It prints 1."]),
    "headings": ("\n\n", ["## Setup", "Let x = 3.", "**Solve**", "Then 2x = 6."]),
    "list markers": ("\n", ["1. We add 2 + 3 = 5.", "2. We double it to 10."]),
    "instruction": ("\n", ["Step 1: Calculate the total.\n3 + 4 = 7.", "So it is 7."]),
    "continued equation": ("\n", ["x = 3 + 4\n= 7", "So x is odd."]),
    "rule": ("\n", ["First.\n---", "Second."]),
    "chinese": ("", ["先加。", "他说：“好。”", "对！", "再减。"]),
    "chinese citations": ("", ["图书馆周一闭馆。[1]", "周末照常开放。[2]"]),
    "chinese lines": ("\n", ["第一步：先加", "第二步：再减", "7"]),
    "steps with no stop": ("\n", ["Step 1: Tom has 12", "Step 2: Add half", "Step 3: He has more"]),
    "step and conclusion": ("\n", ["Step 3: He has six marbles left", "The answer is 6."]),
    "a heading that looks unfinished": ("\n", ["## What it is for", "cleaning glass."]),
    "lead-ins": ("\n", ["Do:", "- Rest.", "Never:", "- Run.", "It is so:", "Rest heals."]),
    "a colon before a formula": ("\n", ["We get:\n(a + ... + z) ≤ 5", "So a is small."]),
    "instructions alone": ("\n", ["1. Add the flour.", "2. Add the milk."]),
    "after a list": ("\n\n", ["1. Add the flour.", "2. Use a whisk.", "The cake is French."]),
    "bold items": ("\n", ["- **Paris**", "- **Rome**,", "- **Oslo**"]),
    "lower-case lines": ("\n", ["tom has 5 apples", "he eats two", "so 3 remain"]),
    "formula lines": ("\n", ["Let x be 3", "y = x + 1", "total cost = 4 * 2"]),
    "missing space": ("", ["It holds 40 litres.", "Half is 20.", "So 20 remain?", "Yes."]),
    "wrapped": ("\n", ["He sells the eggs at the\nmarket for\n2 dollars\neach.", "That is 18."]),
    "a result is no list marker": (" ", ["x = 3 + 4\n= 7.", "So x is odd."]),
    "wrapped twice": ("\n", ["It is shared between\nAnn and Bob, who each pay\n$40.", "Good."]),
    "wrapped paragraph": (" ", ["It rains.", "Later the farmer\nJohn buys five."]),
    "missing space after a unit": ("", ["It is 60 km/h.", "The time is short."]),
    "wrapped at a name": ("\n", ["They go to\nParis with Mr.\nLee.", "It is far."]),
    "prices": (" ", ["It is $5.", "So 2*$<<2*5=10>>10."]),
    "inline code": (" ", ["Call `a. B()` first.", "Then stop."]),
    "tilde fence": ("\n", ["Run:\n~~~\na. B\n\nC\n~~~", "Done."]),
    "table": ("\n", ["| A | B |\n|---|---|", "| It is. So | 2 |", "| 3 | 4 |"]),
    "table without borders": ("\n", ["A | B\n--|--", "red. Dark | the", "blue | 4"]),
    "result as a heading": ("\n\n", ["# Answer: $170", "Each costs $17."]),
    "result in bold": ("\n\n", ["**She pays $170**", "Each costs $17."]),
    "result as a lead-in": ("\n", ["The total is 170, made up of:", "- 100 for seats"]),
    "title over a list": ("\n", ["Ingredients", "- flour", "- milk"]),
    "list of sources": ("\n", ["It is open. [1]", "[1] Town guide", "[2] Museum site"]),
    "factorial line": ("\n", ["x = 5!\n= 120", "x ≡ 0 (mod 3)", "x ≥ 0"]),
    "final line": ("\n", ["So 70 + 2 = 72", "#### 72", "Hope this helps!"]),
}
SENTENCES = """
the box holds 6 eggs. | two boxes hold 12 eggs. | so the answer is 12.
how many are left? | we had 5. | now we have 3!
The length is 8. | x is therefore 4. | y equals 2.
We solve for x. | y is then 3. | n = 5 follows.
We get $x = 5.$ | Then $$y = 2$$ | So it holds.
The area is 12. | $x$ is 3. | $y$ is 4.
The ball lands at Point B. | The distance is 5 metres.
Take triangle ABC with a right angle at C. | Side AB is 5.
It lacks vitamin C. | Oranges have it.
We pick Plan A. | Tom picks Plan B. | Both cost $5.
John F. Kennedy met J. K. Rowling and Michael B. Jordan. | They talked.
The meeting starts at 9 a.m. | It lasts two hours.
It ends at 5 p.m. | Tom leaves at 6 p.m. on Friday.
We meet at 9 a.m. Monday in the U.S. Senate. | It is short.
She lives in the U.S. | Her son does not.
He sells pens, ink, etc. | The rest is paper.
He sells pens, ink, etc. and keeps the rest.
The pipe is 3 ft. 6 in. long. | Two pipes make 7 ft. | That is enough.
The baby weighs 7 lbs. 4 oz. at birth. | It grows.
It takes 2 hrs. 15 min. to walk 5 mi. in all. | We rest.
The room is 120 sq. ft. in size. | Tiles cost $2.
The rod is 5 m. | 3 rods make 15 m.
The sale began on Jan. 5 and ran for a week. | It ended on Sept. 12.
See Fig. 3, Eq. 2 and No. 5 on p. 12 of Vol. 2. | They agree.
Is it even? | No. | It is odd.
The answer is no. | 7 is odd.
Mr. Lee buys approx. 3 kg from Acme Inc. in St. Louis. | Dr. Wu pays Rs. 50.
He lives on Main St. | It is long.
Smith et al. (2020) found it, e.g. in mice, i.e. not in us. | We agree.
There are 5! Orders in all. | That is 120.
So n! is even and (n - 1)! divides (2 * n!) / 2. | Done.
We count 1, 2, ... up to n. | The sum is known.
The total is 4.5. | 2 are left over.
He said "stop." | Then he left. | (She stayed.) | They met later.
Open main.py at example.com with Node.js or ASP.NET. | Call System.Console.WriteLine next.
Das sind z. B. ca. 5 Äpfel. | Am 3. Mai sind es mehr.
У Ани 5 яблок. | она съела 2. | Осталось 3.
राम के पास 5 सेब हैं। | वह 2 सेब खाता है। | अब 3 सेब बचे हैं।
كم بقي؟ | بقي ثلاث تفاحات. | هذا هو الجواب.
اس کے پاس 5 سیب ہیں۔ | وہ 2 کھاتا ہے۔
Նա ունի 5 խնձոր։ | Նա ուտում է 2։
አምስት ፖም አለው። | ሁለት በላ።
사과가 5개 있다. | 2개를 먹었다.
The canal opened in spring.[1] | It has nine locks.[2][3]
Refunds take ten days.【2:0†source】 | Postage is not refunded.【2:4†source】
The reef is protected.[^1] | Fishing there is banned.[^2]
The pass is closed in winter. [1] | A tunnel stays open. [2]
Parking is free on Sundays. [doc1] | Permits are sold online. [doc3]
It is free.[1](https://a.example/b) | Dogs pay. ([guide](https://a.example)) | Cats do not.
It is free. (Passages 1 and 2) | Dogs pay.¹ | Cats do not. [Source: a.pdf, p. 2] | Fine.
It is free.[ID:3] | Dogs pay. [1], [2] | Cats do not.[Data: Reports (2, 7)] | Fine.^1 | Good.
The warranty lasts two years (manual, p. 14). | It covers parts only.
The filter is changed monthly (guide, p. 20). | It needs no tools.
Der Umbau kostete 12 Mio. Euro. | Er dauerte zwei Jahre.
Er kostete 3 Mrd. | Das ist viel.
Die Kirche stammt aus dem 14. Jahrhundert. | Sie steht am Markt.
La empresa llegó a EE. UU. en 2004. | Hoy tiene tres fábricas.
It opened in 1936. (Smith 2019) | It is tall.† | It leaks.{2} | It stands.
Er ist alt (Handbuch, S. 14). | Das gilt u. a. für Kinder. | Vom 1. bis 5. Mai ist zu.
В 1936 г. построили плотину. | Она высокая.
¿Cuántas quedan? | Quedan 3. | ¡Listo!
"""


@pytest.mark.parametrize("line", SENTENCES.strip().split("\n"))
def test_each_sentence_is_one_claim(line):
    assert split_claims(line.replace(" | ", " ")) == line.split(" | ")


@pytest.mark.parametrize(
    "text", ["<think>\nIt is 7.\n</think>\nIt is 7.", "It is 7.</think>It is 7."]
)
def test_claims_stand_after_the_reasoning_even_where_it_has_the_same_words(text):
    assert split_claims(text) == ["It is 7."]
    assert lay_out(["It is 7."], text) == (text, [(len(text) - 8, len(text))])


def test_claims_that_were_made_of_reasoning_are_still_located():
    assert locate(["<think>Hm.", "</think> Yes."], "<think>Hm. </think> Yes.") == [
        (0, 10),
        (11, 24),
    ]


@pytest.mark.parametrize(
    "unit", ["A. ", "a:\n", "-\n", "` ", "```\n", "$1 ", "</think>", "1.", "of\n", "A b:\n- ", "[1"]
)
def test_work_grows_in_step_with_hostile_text(unit):
    def calls(size):
        made = []
        sys.setprofile(lambda *event: made.append(None))
        try:
            claim_bounds(unit * (size // len(unit)))
        finally:
            sys.setprofile(None)
        return len(made)

    assert calls(5_000) < 11 * calls(500)


@pytest.mark.parametrize(("between", "steps"), STEPS.values(), ids=STEPS)
def test_each_step_is_one_claim(between, steps):
    assert split_claims(between.join(steps)) == steps


@settings(max_examples=300)
@given(texts)
def test_only_white_space_and_reasoning_lie_outside_the_claims(text):
    claims = split_claims(text)
    assert "".join("".join(claims).split()) == "".join(without_reasoning(text).split())
    assert all(claim and claim == claim.strip() for claim in claims)
    assert locate(claims, text) == claim_bounds(text)


@settings(max_examples=300)
@given(texts)
def test_spans_cover_the_text(text):
    assert "".join(text[span.start : span.end] for span in spans(text)) == text


def test_money_is_not_maths():
    found = [(span.kind, span.content) for span in spans(r"$5 and $7, so $x=2$ or \[y\]")]
    assert found == [
        ("text", "$5 and $7, so "),
        ("inline", "x=2"),
        ("text", " or "),
        ("display", "y"),
    ]


def test_claims_that_leave_words_out_are_not_located():
    assert locate(["One.", "Three."], "One. Two. Three.") is None
    assert locate(["One."], "One. Two.") is None


@pytest.mark.parametrize("stops", ["!", ".", "?", "…", "!."])
def test_a_run_of_stops_is_read_once_and_not_again_from_each_stop(stops):
    text = f"Wait{stops * 5} Then go."
    assert [place for place in range(len(text)) if _CANDIDATE.match(text, place)] == [4]
    endless = f"Wait{stops * 500_000}"
    assert split_claims(f"It is late. {endless}") == ["It is late.", endless]
