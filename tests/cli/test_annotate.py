import json
import random
import re
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.cli.main import main
from claimsieve.data.answers import with_origin
from claimsieve.data.native import to_line
from claimsieve.features.entailment import MULTILINGUAL_MODEL
from claimsieve.features.interface import stamp_of
from tests.features.tiny import TinyVerifier, save_tiny_inference_model
from tests.models.fakes import MockServer, reply
from tests.models.tiny import save_tiny_model

CONTEXT = "The tower is made of iron."


def answers(count):
    """A step is false if it ends in x, which only the verifier can see."""
    rng = random.Random(0)
    for number in range(count):
        texts = [f"ab {rng.choice('ab')}a{rng.choice('oox')}" for _ in range(2)]
        claims = tuple(cs.Claim(text, (), text[-1] == "o") for text in texts)
        yield cs.Answer(f"Why {number}?", claims, id=str(number), context=(CONTEXT,))


def write(name, some):
    Path(name).write_text("".join(map(to_line, some)))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        "verifier": TinyVerifier("trl", tmp_path_factory.mktemp("verifier")).folder,
        "entailment": save_tiny_inference_model(tmp_path_factory.mktemp("inference")),
        "rescoring": str(save_tiny_model(tmp_path_factory.mktemp("a=b"))),
    }


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("few.jsonl", answers(2))

    def command(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["claimsieve", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert bool(stopped.value.code) == fails, printed.err
        return printed

    return command


def test_the_default_is_rescoring_and_native_input_may_be_written_over(run, models):
    run(f"score few.jsonl -o few.jsonl --model {models['rescoring']} --precision float32")
    for before, after in zip(answers(2), cs.load("few.jsonl"), strict=True):
        scorer = stamp_of(after, "rescoring").model
        assert (scorer.name, scorer.precision) == (models["rescoring"], "float32")
        assert after.claims[0].features["lm_mean_logprob"] < 0
        assert tuple(replace(claim, features={}) for claim in after.claims) == before.claims


def test_several_annotators_each_take_their_own_model(run, models):
    write("few.jsonl", [*answers(2), cs.Answer("Refused?", ())])
    flags = " ".join(f"--with {name} --model {name}={folder}" for name, folder in models.items())
    run(f"score few.jsonl -o out.jsonl {flags} --precision verifier=bfloat16")
    first, _, refused = cs.load("out.jsonl")
    assert {stamp.annotator: stamp.model.name for stamp in first.origin.stamps} == models
    verifier, entailment, _ = (stamp.model.precision for stamp in first.origin.stamps)
    assert verifier == "bfloat16" and entailment in ("int7", "float32")
    assert {"verifier_trust", "entailment_trust", "lm_entropy"} <= first.claims[0].features.keys()
    assert refused.question == "Refused?"


def test_a_filter_runs_its_annotators_again(run, models):
    write("many.jsonl", answers(60))
    flags = " ".join(f"--with {n} --model {n}={models[n]}" for n in ("verifier", "entailment"))
    run(f"score many.jsonl -o read.jsonl {flags}")
    run("fit read.jsonl -o filter.json --method hazard --alpha 0.2 --without roles")
    sieve = cs.ClaimFilter.load("filter.json")
    assert {annotator.name for _, annotator in sieve.models} == {"verifier", "entailment"}
    assert len(sieve.filter("Why not?", "ab aao", context=CONTEXT).kept) == 1
    assert len(sieve.filter("Why not?", "ab aax", context=CONTEXT).kept) == 0

    stored = run("filter filter.json read.jsonl").out
    assert run("filter filter.json many.jsonl --score").out == stored
    assert run("filter filter.json many.jsonl").out == stored


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--with entailmnt", "'entailmnt' is no annotator"),
        ("--with context", "'context' needs no model"),
        ("--with verifier --with entailment --model m", "as in `--model verifier=m`"),
        ("--model verifier=m", "needs `--with verifier`"),
        ("--with verifier --server http://127.0.0.1:9/v1", "`--server` is for `--with judge`"),
        ("--with judge --server http://127.0.0.1:9/v1", "give the name on the server"),
    ],
)
def test_mistakes_are_named(run, flags, message):
    assert message in run(f"score few.jsonl -o out.jsonl {flags}", fails=True).err
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize("command", ["fit -o f.json", "evaluate"])
def test_the_default_model_suits_the_script_of_the_answers(run, monkeypatch, command):
    def name_the_model(answers, choices, report):
        raise cs.ClaimSieveError(choices["entailment"].name)

    monkeypatch.setattr("claimsieve.filters.labelled.chosen_annotators", name_the_model)
    write("ru.jsonl", (replace(each, context=("Башня из железа.",)) for each in answers(40)))
    assert MULTILINGUAL_MODEL in run(f"{command} ru.jsonl --with entailment", fails=True).err


def test_a_missing_context_is_found_before_any_model_runs(run):
    write("few.jsonl", [*answers(2), cs.Answer("Why?", (cs.Claim("So."),), id="bare")])
    flags = "--with verifier --model verifier=./absent --with entailment"
    printed = run(f"score few.jsonl -o out.jsonl {flags}", fails=True)
    assert "1 of 3 have none. The first is 'bare'" in printed.err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("table.csv", "question,answer\nWhy?,Because.\n"),
        ("other.jsonl", json.dumps({"problem": "Why?", "steps": ["Because."], "label": -1})),
    ],
)
def test_input_in_another_format_is_never_written_over(run, name, content):
    Path(name).write_text(content)
    assert "is also the input" in run(f"score {name} -o {name} --model ./absent", fails=True).err
    assert Path(name).read_text() == content


def test_a_users_own_keys_outlast_scoring_in_place(run, models):
    record = {"question": "Why?", "text": "Because.", "ticket": 7}
    Path("own.jsonl").write_text(json.dumps(record))
    run(f"score own.jsonl -o own.jsonl --with verifier --model {models['verifier']}")
    assert json.loads(Path("own.jsonl").read_text()).items() > record.items()
    assert "verifier_trust" in cs.load("own.jsonl")[0].claims[0].features


def test_a_filter_finds_its_served_judge_by_the_environment(run, monkeypatch):
    def respond(request):
        steps = re.findall(r"\nStep \d+: (.*)", request["messages"][-1]["content"])
        return reply("Yes" if steps[-1].endswith("o") else "No")

    write("many.jsonl", answers(60))
    with closing(MockServer(respond)) as server:
        run(f"score many.jsonl -o read.jsonl --with judge --model big --server {server.url}")
        run("fit read.jsonl -o filter.json --method hazard --alpha 0.2 --without context")
        assert "127.0.0.1" not in Path("filter.json").read_text() + Path("read.jsonl").read_text()

        monkeypatch.delenv("CLAIMSIEVE_SERVER", raising=False)
        with pytest.raises(cs.ClaimSieveError, match="judge"):
            cs.ClaimFilter.load("filter.json").filter("Why not?", "ab aao")
        monkeypatch.setenv("CLAIMSIEVE_SERVER", server.url)
        sieve = cs.ClaimFilter.load("filter.json")
        assert [len(sieve.filter("Why not?", f"ab aa{end}").kept) for end in "ox"] == [1, 0]
        assert {request["model"] for request in server.requests} == {"big"}


def test_answers_that_an_earlier_release_cut_and_scored_still_give_a_filter_for_text(run, models):
    def cut_as_one(answer):
        text = f"## Solution\n{answer.claims[0].text}"
        claim = replace(answer.claims[0], text=text)
        return with_origin(cs.Answer(answer.question, [claim], id=answer.id, text=text), splitter=3)

    write("old.jsonl", map(cut_as_one, answers(30)))
    run(f"score old.jsonl -o old.jsonl --with verifier --model {models['verifier']}")
    assert "--upstream" in run("fit old.jsonl -o filter.json --alpha 0.2").err
    sieve = cs.ClaimFilter.load("filter.json")
    assert [annotator.name for _, annotator in sieve.models] == ["verifier"]
    assert len(sieve.filter("Why not?", "## Solution\nab aao").statuses) == 2
