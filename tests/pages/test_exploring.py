"""Overview, Claim graphs and Coverage agree with one another, and with their own examples."""

import base64
import json
import random
import re
from dataclasses import replace

import numpy as np
import pytest

import claimsieve as cs
from claimsieve.dashboard.jobs.analyses import Planning, store_ahead
from claimsieve.dashboard.views.wording import PAGE_WORDS
from claimsieve.data.answers import with_features, with_labelling, with_labels, with_origin
from claimsieve.data.origin import Stamp
from claimsieve.datasets.library import Snapshot, import_dataset
from claimsieve.evaluation.plans import Plan
from claimsieve.features.registry import BUILT_IN, DESCRIPTIONS
from claimsieve.scorers.registry import METHODS
from claimsieve.scorers.saved import FeatureScorer
from claimsieve.spec import FitSpec
from tests.synthetic import synthetic_answers

SCENES = {
    "1 · An error caught": "A false claim was caught",
    "2 · Its dependants go too": "A claim went with a false one",
    "4 · An honest miss": "A false claim got through",
}


def drawn(page):
    return [json.loads(each.proto.json) for each in page.app.get("bidi_component")]


def fates(panel, alpha=0.1):
    """Each claim's label, and its stage at this α."""
    cards = sorted(panel["cards"], key=lambda card: card["position"])
    return [(c["label"], [s for s in c["stages"] if s["since"] <= alpha][-1]) for c in cards]


def percent(cell):
    return float(cell.partition("%")[0])


def matching(page):
    return int(re.search(r"\d+", page.app.selectbox(key="listed").label)[0])


@pytest.fixture
def sampled():
    """A third of the answers are right, and most have a right sample that others repeat."""
    rng = random.Random(0)

    def text(number, is_right):
        result = 2 * number + (0 if is_right else rng.randint(1, 50))
        opening = rng.choice(["We count", "There are", "I see", "He has", "She packs", "It holds"])
        return f"{opening} {number} pairs. Each pair is two socks. The answer is {result}."

    answers = []
    for number in range(10, 130):
        rights = [number % 3 == 0, *(rng.random() < 0.7 for _ in range(3))]
        first, *samples = (text(number, is_right) for is_right in rights)
        answer = cs.Answer.from_text(f"How many socks are {number} pairs?", first, samples)
        answer = with_labels(replace(answer, id=f"q{number}"), [rights[0]] * 3, None)
        answers.append(with_labelling(answer, about="final answer", samples=tuple(rights[1:])))
    import_dataset(cs.Dataset(answers), "sampled")
    return {"dataset": "sampled", "method": "hazard", "alpha": "0.3"}


def test_each_scene_shows_what_it_tells(visit, mine):
    shown = {}
    for scene, kind in SCENES.items():
        page = visit("overview", **mine, story=scene)
        assert not re.search(r"\d+ such answers", page.text), "A second figure for the error rate."
        shown[kind] = fates(drawn(page)[0]["panels"][0])
    caught, dependants, missed = shown.values()
    assert {stage["status"] == "kept" for label, stage in caught if not label} == {False}
    blockers = [re.findall(r"with claim (\d+)", stage["words"]) for _, stage in dependants]
    assert False in [dependants[int(each[0]) - 1][0] for each in blockers if each]
    assert "kept" in [stage["status"] for label, stage in missed if not label]


@pytest.mark.parametrize(("method", "words"), [("risk:signal", "more"), ("trust:signal", "less")])
def test_the_third_scene_follows_its_numbers(visit, mine, method, words):
    page = visit("overview", dataset="mine", method=method, story="3 · Against a simple filter")
    assert re.search(rf"\({method}\) keeps {words} than [^(]*\(cf\)", page.text)
    kept = {
        panel["title"].endswith("(cf)"): sum(s["status"] == "kept" for _, s in fates(panel))
        for panel in drawn(page)[0]["panels"]
    }
    assert (kept[False] > kept[True]) == (words == "more")


def test_overview_gives_the_gain_of_dcf_as_coverage_does(visit, mine):
    lines = visit("coverage", dataset="mine").tables[0]
    ids = [re.search(r"\((.*)\)", line["Method"])[1] for line in lines]
    assert ids == ["auto", "dcf-paper", "cf"]
    overview = visit("overview", dataset="mine")
    claims, true_claims, coverage, empty = overview.tables[0]
    for line in lines:
        name = line["Method"]
        assert claims[name] == line["Claims kept (APSS)"]
        shares = {"True claims kept": true_claims, "Coverage (ECR)": coverage, "Empty": empty}
        for title, row in shares.items():
            assert percent(row[name]) == pytest.approx(percent(line[title]), abs=0.55)
    assert coverage["Automatic (auto)"] == overview.metrics["Error-free, filtered"]


def test_overview_says_so_where_cf_is_ahead(visit, mine, monkeypatch):
    upside_down = FeatureScorer(summary="", features=("frequency",), slope=1, intercept=0)
    paper = replace(METHODS["dcf-paper"], train=lambda *_: upside_down)
    monkeypatch.setitem(METHODS, "dcf-paper", paper)
    assert re.search(r"DCF .* keeps less than .* is ahead at α", visit("overview", **mine).text)


def test_no_range_reaches_below_the_unfiltered_answers(visit):
    answers = [
        with_labels(answer, [True] * len(answer.claims), None) if number % 4 else answer
        for number, answer in enumerate(synthetic_answers(80))
    ]
    import_dataset(cs.Dataset(answers), "good")
    query = {"dataset": "good", "method": "cf", "alpha": "0.4"}
    page = visit("overview", **query)
    floor = f"unfiltered answers: {page.metrics['Error-free, unfiltered']} are right"
    assert floor in page.text
    assert floor in visit("coverage", **query, view="Luck of the draw").text


def test_a_filter_that_shows_nothing_is_not_said_to_catch_an_error(visit, mine):
    page = visit("overview", **mine, promise="shown", alpha="0.02")
    assert "no answer shows this" in page.text
    assert drawn(page) == []


def test_answers_with_sources_are_marked_unless_the_address_says_otherwise(visit):
    answers = [replace(a, context=(a.claims[0].text,)) for a in synthetic_answers(60)]
    import_dataset(cs.Dataset(answers), "cited")
    query = {"dataset": "cited", "method": "cf", "without": "entailment"}
    for asked, way, word in (("", "mark", "Marked"), ("omit", "omit", "Dropped")):
        page = visit("graphs", **query, doubtful=asked)
        (content,) = drawn(page)
        assert content["looks"]["reader"] == way
        assert word in " ".join(stage["words"] for _, stage in fates(content["panels"][0], 0.01))
        assert page.app.session_state["settings"].spec.doubtful == (asked or None)


def test_the_promise_names_a_judge_and_an_example_makes_none(visit):
    judged = [with_labelling(a, by="tiny (model-labelled)") for a in synthetic_answers(60)]
    for name, answers, words in [
        ("judged", judged, "is true, as judged by tiny"),
        ("made-up", [with_origin(a, example=True) for a in judged], "promise nothing"),
    ]:
        import_dataset(cs.Dataset(answers), name)
        (promise,) = visit("overview", dataset=name, method="cf").notices("promise")
        assert words in promise


def test_the_box_that_the_error_about_reversed_labels_names_lets_the_fit_go_on(visit, mine):
    page = visit("coverage", **mine)
    (box,) = (each for each in page.app.sidebar.checkbox if each.label == "Trust the labels")
    assert f"tick “{box.label}”" in PAGE_WORDS["reverse labels"]
    box.check()
    assert "--trust-labels" in page.run().command


def test_explain_gives_the_baseline_the_figure_that_coverage_gives_it(visit, mine):
    query = mine | {"promise": "shown", "alpha": "0.35"}
    page = visit("explain", **query, topic="Against single features")
    (bars,) = json.loads(page.app.get("plotly_chart")[0].proto.spec)["data"]
    shares = dict(zip(bars["y"], bars["x"], strict=True))
    assert "frequency alone" not in shares
    (line,) = (each for each in visit("coverage", **query).tables[0] if "(cf)" in each["Method"])
    assert line["Answered"].startswith(f"{shares[line['Method']]:.1%}")


def test_a_comparison_opens_on_an_answer_that_can_be_read(visit):
    *answers, last = synthetic_answers(60)
    rows = [{"frequency": 10.0, "signal": 10.0}] * 70
    chain = [cs.Claim(f"Box {n} is full.", [n - 1] if n else [], True) for n in range(70)]
    long = with_features(replace(last, claims=tuple(chain), text=None), rows)
    import_dataset(cs.Dataset([*answers, long]), "long")
    page = visit("graphs", dataset="long", method="risk:signal", compare="cf", alpha="0.3")
    assert len(drawn(page)[0]["panels"][0]["cards"]) < 20


def test_what_each_reader_thought_is_shown_before_any_label_exists(visit):
    answer = cs.Answer.from_text("What is it?", "It is red. It flies.", context="It is red.")
    rows = [{"detector_trust": trust, "detector_log_odds": 4 * trust - 2} for trust in (0.9, 0.25)]
    stamp = Stamp(annotator="detector", version=BUILT_IN["detector"].version, model=None, read="")
    import_dataset(cs.Dataset([with_origin(with_features(answer, rows), stamps=(stamp,))]), "read")
    page = visit("graphs", dataset="read", answer=cs.load("read")[0].id, claim="2")
    (opinion,) = drawn(page)[0]["opinions"]
    assert (opinion["reader"], opinion["values"]) == ("detector", [0.9, 0.25])
    trust, odds = page.tables[0]
    assert (trust["Claim 2"], trust["Meaning"]) == ("0.25", DESCRIPTIONS["detector_trust"])
    assert (odds["Claim 2"], odds["Higher means"]) == ("-1.00", "More trust")


def test_unfiltered_is_measured_before_choosing(visit, sampled):
    figures = visit("overview", **sampled, choose="true").metrics
    assert float(figures["Error-free, unfiltered"].rstrip("%")) == pytest.approx(100 / 3, abs=3)


def test_a_sample_in_the_address_leads_to_its_answer_once_choosing_is_off(visit, sampled):
    page = visit("graphs", **sampled, answer="q20 (sample 2)")
    assert "20 pairs" in drawn(page)[0]["question"]


def test_claim_graphs_has_a_graph_whatever_the_address_asks_for(visit):
    answers = [
        replace(a, claims=tuple(replace(c, features={}) for c in a.claims))
        for a in synthetic_answers(60)
    ]
    import_dataset(cs.Dataset(answers), "bare")
    for query, said in [
        ({"method": "hazard", "answer": "<b>gone</b>"}, "no answer “<b>gone</b>”"),
        ({"method": "hazard", "compare": "cf"}, "never saw its question"),
        ({"method": "cf"}, "needs a frequency"),
    ]:
        page = visit("graphs", dataset="bare", **query)
        assert len(drawn(page)) == 1
        assert said in page.text


def test_answers_with_sources_are_browsed_before_any_label_exists(visit):
    sums = {"Ann": "2 + 2 = 4", "Bob": "2 + 2 = 5", "Cy": "3 + 3 = 6"}
    answers = [
        cs.Answer.from_text(
            "Summarise the article.",
            f"{name} sold pears.\n\n{total}",
            context=f"It rained. {name} sold the pears in May.",
        )
        for name, total in sums.items()
    ]
    import_dataset(cs.Dataset(answers), "fresh")
    titles = visit("graphs", dataset="fresh").app.selectbox(key="listed").options
    assert sorted(re.search(r"(\w+) sold", title)[1] for title in titles) == list(sums)
    page = visit("graphs", dataset="fresh", show="Has a provable slip")
    (content,) = drawn(page)
    assert matching(page) == 1
    assert "is 4, not 5" in content["slips"]["1"]["reasons"][0]
    assert {"text": "Bob sold the pears in May.", "claims": [0]} in content["sources"][0]


def test_unlabelled_answers_are_listed_beside_the_judged_ones(visit):
    new = cs.Answer.from_text("What do 10 cost at 16 euros?", "Ten cost 10 * 16 = 170 euros.")
    import_dataset(cs.Dataset([new, *synthetic_answers(60)]), "half")
    query = {"dataset": "half", "method": "hazard"}
    assert matching(visit("graphs", **query)) == 61
    for kind in ("Not labelled yet", "Has a provable slip"):
        page = visit("graphs", **query, show=kind, compare="cf", claim="1", answer=new.id)
        assert (matching(page), drawn(page)[0]["scored"]) == (1, False)


def test_the_promise_about_answers_shown_asks_for_labels_once(visit, mine):
    text = visit("graphs", **mine, promise="shown", alpha="0.02").text
    assert len(re.findall(r"[\d,]+ more (?:labels|questions)", text)) == 1
    assert "cannot prove α = 0.02" in text


def test_labels_that_suffice_for_a_fitted_filter_are_not_said_to_fail(visit, mine, monkeypatch):
    monkeypatch.setattr(Planning, "run", lambda *_: Plan(0.02, 160, [], needed=0, basis=""))
    text = visit("graphs", **mine, promise="shown", alpha="0.02").text
    assert "should show answers" in text
    assert "cannot prove" not in text


def test_claim_details_tell_a_supplied_feature_from_a_built_in_one_of_its_name(visit):
    answers = [
        with_features(a, [{"depth": c.features["signal"]} for c in a.claims])
        for a in synthetic_answers(60)
    ]
    import_dataset(cs.Dataset(answers), "named")
    page = visit("graphs", dataset="named", method="logistic", answer="s0-0", claim="1")
    meanings = {name: meaning for name, _, meaning in (row.values() for row in page.tables[0])}
    (built_in,) = (meaning for name, meaning in meanings.items() if name.endswith(".depth"))
    assert (meanings["depth"], built_in) == ("Supplied with the data", DESCRIPTIONS["depth"])


def test_search_finds_words_in_any_case(visit, mine):
    assert matching(visit("graphs", **mine, search="MARBLES box")) == 20
    assert "No answer matches" in visit("graphs", **mine, search="zzzz").text


def test_every_view_opens_by_its_address(visit, mine):
    for name, query, text in [
        ("coverage", {"view": "Groups"}, "By claims kept"),
        ("coverage", {"view": "Luck of the draw"}, "95% confidence needs 29"),
        ("coverage", {"view": "Work backwards", "keep": "50"}, "Accept α = 0."),
        ("explain", {}, "pooled over scorers"),
        ("explain", {"topic": "True against false"}, "frequency alone"),
        ("graphs", {"sure": "true", "alpha": "0.02"}, "at least 149 questions"),
        ("overview", {"alpha": "0.333"}, "67 of 100"),
        ("overview", {}, "nine filters in ten lie between"),
    ]:
        assert text in visit(name, **mine, **query).text


@pytest.mark.parametrize("name", ["overview", "coverage", "explain", "ask", "train", "deploy"])
def test_answers_without_labels_lead_to_the_label_page(visit, name):
    import_dataset(cs.Dataset([cs.Answer.from_text("Why?", "It rained.")]), "fresh")
    page = visit(name, dataset="fresh")
    assert page.notices("error") == []
    assert "Label them first" in page.notices("info")[0]


@pytest.mark.parametrize("name", ["graphs", "ask"])
def test_the_opening_answer_shows_an_error_caught_beside_what_the_reader_sees(visit, mine, name):
    (content,) = drawn(visit(name, **mine))
    labels, stages = zip(*fates(content["panels"][0]), strict=True)
    kept = [label for label, stage in zip(labels, stages, strict=True) if stage["status"] == "kept"]
    assert False in labels
    assert set(kept) == {True}
    assert content["reader"]["readings"]


def test_the_address_keeps_asks_stored_example(visit, mine):
    wanted = cs.load("mine")[77]
    assert drawn(visit("ask", **mine, answer=wanted.id))[-1]["question"] == wanted.question


def test_overview_draws_the_figure_that_it_compares_under_the_promise_about_answers_shown(
    visit, mine
):
    page = visit("overview", **mine, promise="shown", alpha="0.35")
    traces = json.loads(page.app.get("plotly_chart")[0].proto.spec)["data"]
    (line,) = (trace for trace in traces if trace.get("name", "").endswith("(cf)"))
    answered, _ = page.tables[0]
    shares = np.frombuffer(base64.b64decode(line["y"]["bdata"]))
    assert f"{shares[34]:.0%}" == answered[line["name"]] != "50%"


def test_coverage_gives_stored_figures_and_warnings_without_loading_the_answers(visit, monkeypatch):
    answers = [with_labelling(answer, restructured=True) for answer in synthetic_answers(160)]
    import_dataset(cs.Dataset(answers), "edited")
    with pytest.warns(cs.ClaimSieveWarning):
        store_ahead(Snapshot.of("edited"), FitSpec(method="hazard"))
    monkeypatch.delattr("claimsieve.dashboard.widgets.results.prepare")
    page = visit("coverage", dataset="edited", method="hazard")
    assert len(page.app.get("plotly_chart")) == 4
    (warning,) = page.notices("warning")
    assert "160 answers had their claims or edges edited" in warning
