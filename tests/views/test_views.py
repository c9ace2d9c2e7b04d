import html
import re
from dataclasses import fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import claimsieve as cs
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.dashboard.views.report import render_report
from claimsieve.dashboard.views.tables import results_csv
from claimsieve.dashboard.views.typeset import from_markdown, from_segments, typeset
from claimsieve.dashboard.views.wording import colours_of, losses_sentence
from claimsieve.data.answers import with_labelling, with_origin
from claimsieve.evaluation.analysis import Analysis, run_trials
from claimsieve.evaluation.metrics import Row
from claimsieve.filters.labelled import prepared
from claimsieve.scorers.registry import METHODS
from claimsieve.spec import FitSpec
from claimsieve.text.display import Segment
from tests.synthetic import synthetic_answers

LATEX = ["$", "$$", r"\(", r"\)", r"\text{", r"\href{", r"\style{", r"\frac", "{", "}"]
PIECES = [*LATEX, "<b>", "<script>", '"', "x", "&", " "]
MARKDOWN = ["\n", "# ", "- ", "```", "`", "*", "![x](y)", "<a:b>", "[unverified:", "\ue0000\ue001"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_only_mathml_is_ever_markup(text):
    for tag in re.findall(r"<[^>]*>", typeset(text)):
        assert re.fullmatch(r'</?m[a-z]+( (?!href|style|on)[a-z]+="[^"]*")*>', tag)


@pytest.mark.parametrize(
    "text",
    ["$5 and $7", "a <= b :smile: ![x](y)", r"$\text{<b>}$", r"$\href{a}{b}$", r"$\left( x$"],
)
def test_money_markup_and_broken_maths_stay_as_typed(text):
    assert typeset(text) == html.escape(text)


def test_maths_is_typeset():
    assert "<mfrac>" in typeset(r"so \(\frac{1}{2}\) remains")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**Step 1:** add *all*.", "<strong>Step 1:</strong> add <em>all</em>."),
        ("### Dose", "<strong>Dose</strong>"),
        ("- Crush it.", "• Crush it."),
        ("- 5 + 2*3*4 is #1 and 2**3", "- 5 + 2*3*4 is #1 and 2**3"),
        (r"So \boxed{\frac{1}{2}}.", "So {}.".format(typeset(r"$\boxed{\frac{1}{2}}$"))),
    ],
)
def test_a_card_shows_no_raw_markdown_and_loses_no_operator(text, shown):
    assert typeset(text) == shown


@pytest.mark.parametrize(
    ("pieces", "shown"),
    [
        (
            ["So. ", "**It is (even).**", " Done."],
            "<strong><mark>It is (even).</mark></strong> Done",
        ),
        (["[unverified: It says so.] ", "", ""], "<p>[unverified: It says so.]"),
        (["", "a] b\n\nc", " d"], "<mark>a] b</mark></p>\n<p><mark>c</mark> d"),
        (["Run:", "\n```\nrm <x>\n```\n", ""], "<code><mark>rm &lt;x&gt;\n</mark></code>"),
        (["⸠ a ", "b ⸠ c", " d"], " a <mark>b \ufffd c</mark> d"),
    ],
)
def test_all_that_is_doubtful_is_highlighted_and_nothing_else(pieces, shown):
    assert shown in from_segments(list(map(Segment, pieces, ["plain", "doubtful", "plain"])))


def test_a_cell_never_starts_a_formula():
    row = Row("=cmd()", *[0.5] * (len(fields(Row)) - 1))
    assert results_csv([row]).splitlines()[1].startswith("'=cmd(),0.5")


def test_no_two_lines_of_a_chart_share_a_colour():
    names = [*(name for name in METHODS if ":" not in name), "risk:a", "trust:b", "run 1", "run 2"]
    assert len(set(colours_of(names).values())) == len(names)


def test_underlines_may_overlap_and_never_cut_a_formula():
    assert typeset("a < b, c", ((0, 3), (2, 5))) == "<mark>a &lt; b</mark>, c"
    assert typeset("so $x=2$.", ((6, 7),)) == f"so <mark>{typeset('$x=2$')}</mark>."


@given(st.lists(st.sampled_from(PIECES + MARKDOWN), max_size=14).map("".join))
def test_markdown_gives_only_structure_and_maths(text):
    structure = r"p|br /|hr /|h\d|ul|ol|li|em|strong|pre|code|blockquote|table|t[a-z]+|m[a-z]+"
    for tag in re.findall(r"<[^>]*>", from_markdown(text)):
        assert re.fullmatch(rf'</?({structure})( (?!href|src|style|on)[a-z]+="[^"]*")*>', tag)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("| a |\n|---|\n| $x$ |", f"<td>{typeset('$x$')}</td>"),
        ("3. Third\n4. Fourth", '<ol start="3">'),
        ("3*4*5 and 2**3 + 2**4 are *not* equal", "3*4*5 and 2**3 + 2**4 are <em>not</em>"),
        ("$a_1 * b_1 * c$", typeset("$a_1 * b_1 * c$")),
        ("`$x$ <b>`", "<code>$x$ &lt;b&gt;</code>"),
        ("![x](y) [a](b) &amp;\n\n[1]: z", "![x](y) [a](b) &amp;amp;</p>\n<p>[1]: z"),
        ("[unverified: It is 7 [1].] So.", "<mark>[unverified: It is 7 [1].]</mark> So."),
    ],
)
def test_markdown_keeps_its_structure_and_loses_no_text(text, shown):
    assert shown in from_markdown(text)


def test_the_alphas_at_which_the_baseline_is_ahead_are_named():
    def rows(method, *shares):
        blank = Row(method, *[0.5] * (len(fields(Row)) - 1))
        return [replace(blank, alpha=n / 100, true_share=s) for n, s in enumerate(shares, 1)]

    own, simple = rows("auto", 0.1, 0.2, 0.6, 0.7), rows("cf", 0.2, 0.3, 0.6, 0.8)
    assert losses_sentence(own, simple, ClaimsGuarantee()).endswith("α = 0.01 to 0.02, 0.04.")
    assert losses_sentence(simple, own, ClaimsGuarantee()).count("is not ahead")


def report_on(answers, name="mine", alpha=0.1):
    made, spec = prepared(cs.Dataset(answers, name)), FitSpec(method="cf", alpha=alpha)
    analysis = Analysis(made.examples, spec, run_trials(made.examples, spec, splits=4))
    return render_report(name, made, {"cf": analysis}, spec).partition("<body>\n")[2]


def test_the_report_credits_no_catalogue_entry_for_a_file_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "champ").write_text("")
    assert "(licence:" not in report_on(synthetic_answers(40), "champ")


def test_the_report_promises_only_what_its_labels_support_and_counts_errors_once():
    answers = synthetic_answers(40)
    judged = report_on([with_labelling(a, by="tiny (model-labelled)") for a in answers])
    assert "every claim that is kept is true, as judged by tiny" in judged
    assert not re.search(r"<h3>.*\d+ of \d+", judged)
    example = report_on([with_origin(answer, example=True) for answer in answers])
    assert "promise nothing about real ones" in example
    assert "of 100 new questions" not in example
