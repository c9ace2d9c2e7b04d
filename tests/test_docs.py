"""The manual's examples run and print what it shows, and its generated pages are current."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import openai
import pytest

import claimsieve as cs
from claimsieve.cli.main import COMMANDS
from claimsieve.data.answers import with_labels
from claimsieve.datasets.label_store import save_edit
from claimsieve.datasets.library import current_answers
from docs import reference
from tests.serving.servers import free_port, mock_upstream, reply_to, serve_command, until

ROOT = Path(__file__).parents[1]
MANUAL = {
    path.name: path.read_text()
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]
}
WITH_EXAMPLES = [
    "README.md",
    "method.md",
    "annotators.md",
    "tutorial-maths.md",
    "tutorial-paper.md",
]
FIGURE = re.compile(r"\d+\.\d+%?|\d+%")


def is_shown_in(output, line):
    """`…` stands for any text. A measured figure may differ a little from one CPU to the next."""
    pattern = re.escape(FIGURE.sub("FIGURE", " ".join(line.split())))
    pattern = pattern.replace("FIGURE", r"([\d.]+)%?").replace("…", ".*")
    figures = [
        pytest.approx(float(each[:-1]), abs=2) if "%" in each else pytest.approx(float(each), 0.1)
        for each in FIGURE.findall(line)
    ]
    matches = re.finditer(pattern, " ".join(output.split()))
    return any([float(each) for each in found.groups()] == figures for found in matches)


def follow(page, folder):
    """Run the `bash` and `python` blocks in order. A `text` block shows what one printed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    output = None
    checked = 0
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "text" and output is not None:
            for line in code.splitlines():
                assert is_shown_in(output, line), f"{line!r} is not in:\n{output}"
                checked += 1
        output = None
        if language in ("bash", "python") and not code.startswith("make "):
            command = ["bash", "-ec", code] if language == "bash" else [sys.executable, "-c", code]
            done = subprocess.run(
                command, cwd=folder, env=os.environ | {"PATH": path}, text=True, capture_output=True
            )
            output = done.stderr + done.stdout
            assert done.returncode == 0, output
            assert "Warning" not in done.stderr or "Warning" in page, output
    return checked


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run_with_no_warning_and_print_what_is_shown(name, tmp_path):
    checked = follow(MANUAL[name], tmp_path)
    assert checked or name == "annotators.md"


@pytest.mark.model
def test_the_rag_tutorial_leads_from_live_traffic_to_a_streaming_proxy(tmp_path, monkeypatch):
    """A scripted server is the reader's model, and the example is their traffic and labels."""
    monkeypatch.chdir(tmp_path)
    example = {each.question: each for each in cs.load("rag-example")}
    made_up = "Accidental damage is covered for $15 a month."
    false = [made_up, *(c.text for a in example.values() for c in a.claims if c.label is False)]

    def model(request):
        asked = request["messages"][-1]["content"]
        if len(request["messages"]) == 1:  # It is asked as a judge.
            return reply_to(request, "No 90%" if any(map(asked.__contains__, false)) else "Yes 90%")
        kettles = f"Kettles have a warranty of two years. {made_up}"
        return reply_to(request, example[asked].text if asked in example else kettles)

    def ask_all(url):
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        for answer in example.values():
            system = f"Answer from the context.\n<context>{' '.join(answer.context)}</context>"
            said = {"system": system, "user": answer.question}
            messages = [{"role": role, "content": text} for role, text in said.items()]
            client.chat.completions.create(model="qwen3", messages=messages)

    def label(count):
        for answer, revision in current_answers("live")[:count]:
            labels = [claim.text not in false for claim in answer.claims]
            save_edit("live", with_labels(answer, labels, "model-labelled"), revision, "label")

    port = free_port()
    with mock_upstream(model) as upstream:
        page = MANUAL["tutorial-rag.md"].replace("http://localhost:11434/v1", upstream.url)
        page, _, judging = page.replace(":8000", f":{port}").partition("## With a judge")
        opening, *parts = re.split(r"```bash\nclaimsieve serve (.*)\n```", page)
        (record, shadow, enforce), (recording, shadowing, enforcing) = parts[::2], parts[1::2]
        recording, _, fitting = recording.partition("## 2.")
        follow(opening, tmp_path)
        with serve_command(tmp_path, *record.split(), port=port) as (url, _):
            assert follow(recording, tmp_path)
            ask_all(url)
        label(20)
        assert follow(judging, tmp_path)
        label(None)
        assert follow(fitting, tmp_path)
        with serve_command(tmp_path, *shadow.split(), port=port):
            assert follow(shadowing, tmp_path)
        with serve_command(tmp_path, *enforce.split(), "--sample-rate=0", port=port) as (
            _,
            process,
        ):
            assert follow(enforcing.replace("PID", str(process.pid)), tmp_path)
            until(lambda: "Now serving" in (tmp_path / "serve.log").read_text())


def test_a_figure_that_is_off_is_noticed():
    assert is_shown_in("It keeps 71% of 1.52 claims.", "keeps 70% … 1.5 claims")
    assert not is_shown_in("It keeps 61% of 1.52 claims.", "keeps 70% … 1.5 claims")


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"])
def test_links_outside_the_site_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", (ROOT / name).read_text())
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_every_command_is_documented():
    assert [name for name in COMMANDS if f"`{name}" not in MANUAL["commands.md"]] == []


def test_the_generated_pages_are_current():
    for path, text in reference.pages().items():
        assert path.read_text() == text, f"Run `make docs` to write {path.name} again."


def public_callables():
    found = reference.public_names()
    for name, member in list(found.items()):
        if isinstance(member, type):
            found |= {f"{name}.{n}": each for n, each in reference.public_methods(member).items()}
    return found


@pytest.mark.parametrize(("name", "member"), public_callables().items(), ids=public_callables())
def test_a_public_name_explains_itself(name, member):
    docstring = inspect.cleandoc(member.__doc__)
    assert ">>>" in docstring
    if inspect.isroutine(member):
        signature = inspect.signature(member)
        parameters = [each for each in signature.parameters if each != "self"]
        assert [each for each in parameters if f"    {each}:" not in docstring] == []
        assert "Returns:" in docstring or signature.return_annotation is None
