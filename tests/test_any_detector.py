"""From `claimsieve fit` to a stream through the proxy, with each kind of outside reader.

The answer's error is made of its source's words, so only that reader can drop it.
"""

import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.cli.main import main
from claimsieve.data.answers import with_labels
from claimsieve.data.native import to_line
from tests.features.tiny_detectors import save_letter_detector
from tests.models.fakes import MockServer, reply
from tests.serving.filters import SYSTEM
from tests.serving.servers import official, proxied, streamed, words

PASSAGE = "Shop {} opens at nine. Zone returns are free for members. Refunds take five days."
CLAIMS = ("The shop opens at nine.", "Zone returns are free.", "Refunds take five days.")
TEXT = " ".join(CLAIMS)


def chat(number):
    return [
        {"role": "system", "content": SYSTEM.format(PASSAGE.format(number))},
        {"role": "user", "content": f"What should I know about shop {number}?"},
    ]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delenv("CLAIMSIEVE_SERVER", raising=False)
    logged = cs.load(
        [{"messages": [*chat(n), {"role": "assistant", "content": TEXT}]} for n in range(20)]
    )
    Path("logged.jsonl").write_text("".join(map(to_line, logged)))
    labelled = (with_labels(answer, [True, False, True], "made up") for answer in logged)
    Path("labelled.jsonl").write_text("".join(map(to_line, labelled)))

    def command(line):
        monkeypatch.setattr(sys, "argv", ["claimsieve", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert not stopped.value.code, printed.err
        return printed.err

    return command


def check_streams(**settings):
    """The upstream holds its last words back until the client has had the first sentence."""
    has_first, waited = threading.Event(), []

    def pieces():
        *opening, last = words(TEXT)
        yield from opening
        waited.append(has_first.wait(60))
        yield last

    shown = ""
    upstream = proxied(Path("filter.json"), lambda request: streamed(request, pieces()), **settings)
    with upstream as (http, _):
        asking = official(http).chat.completions.create
        for chunk in asking(model="writer", messages=chat(99), stream=True):
            shown += chunk.choices[0].delta.content or ""
            if CLAIMS[0] in shown:
                has_first.set()
    verdict = chunk.claimsieve
    assert waited == [True]
    assert [claim["position"] for claim in verdict["dropped"]] == [1]
    assert (shown, verdict["guaranteed"]) == (verdict["display"], True)


FIT = "fit labelled.jsonl -o filter.json --without entailment"


def test_an_outside_annotator(run):
    Path("our_detector.py").write_text(
        "import claimsieve\n"
        "zones = claimsieve.annotator(\n"
        "    lambda answer: [100 * ('Zone' in text) for text in answer.texts],\n"
        "    name='zones', higher='risk', streams=True,\n"
        ")\n"
    )
    run(f"{FIT} --annotator our_detector:zones")
    check_streams(annotators=["our_detector:zones"])
    del sys.modules["our_detector"]


def test_a_token_classifier(run, tmp_path):
    run(f"{FIT} --with detector --model {save_letter_detector(tmp_path / 'model', 'Z')}")
    check_streams()


def judge(request):
    prompt = request["messages"][0]["content"]
    assert prompt.count("Zone returns are free for members.") == 1
    if "one line for each step" in prompt:
        return reply("1: true\n2: false\n3: true")
    return reply("No 95%" if f"{CLAIMS[1]}\n\n" in prompt else "Yes 95%")


def test_a_judge_is_asked_once_about_each_claim_of_a_stream(run):
    with closing(MockServer(judge)) as server:
        said = run(f"{FIT} --with judge --model wise --server {server.url}")
        assert "judge_trust" not in said
        server.requests.clear()
        check_streams(server=server.url)
    assert len(server.requests) == len(CLAIMS)
    with pytest.raises(cs.ClaimSieveError, match="--server"):
        cs.ClaimFilter.load("filter.json").filter("Why?", "It is so.", context="It is.")


def test_a_filter_calibrated_on_a_judges_labels_promises_agreement_with_it(run):
    with closing(MockServer(judge)) as server:
        run(f"label logged.jsonl -o labelled.jsonl --by judge --model wise --server {server.url}")
    # By their words alone, these labels look reversed.
    assert "as judged by wise" in run(f"{FIT} --trust-labels")
    assert "as judged by wise" in cs.ClaimFilter.load("filter.json").report()[0]
