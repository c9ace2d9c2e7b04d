"""Ask with a local model: a tiny one in the place of the demo's, on a simulated GPU."""

import shutil

import pytest
from transformers import AutoModelForCausalLM

import claimsieve as cs
from claimsieve.dashboard.jobs.ask import Ask
from claimsieve.dashboard.jobs.loaded import LOADED
from claimsieve.dashboard.jobs.task import Task
from claimsieve.data.answers import with_origin
from claimsieve.datasets.library import Snapshot, import_dataset
from claimsieve.datasets.word_problems import draw_problem
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import Sampling
from claimsieve.models.prompts import ANSWER
from tests.models.simulated import simulated_card
from tests.models.tiny import save_tiny_model, tiny_network


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    network = tiny_network()
    network.config.max_position_embeddings = 1024
    return str(save_tiny_model(tmp_path_factory.mktemp("writer"), network))


@pytest.fixture
def demo(folder, monkeypatch):
    """The query for the demo's answers, as if the tiny model had written them in int8."""
    model = ModelChoice(folder, precision="int8").local().id

    def by_tiny(answer):
        known = answer.origin.generation
        settings = {"model": model, "sampling": known.sampling | {"max_tokens": 12}}
        stamps = [stamp.model_copy(update={"model": model}) for stamp in answer.origin.stamps]
        return with_origin(answer, generation=known.model_copy(update=settings), stamps=stamps)

    import_dataset(cs.Dataset(map(by_tiny, cs.load("word-problems")[:60])), "demo")
    for module in ("views.standing", "widgets.question_form"):
        monkeypatch.setattr(f"claimsieve.dashboard.{module}.DEMO", "demo")
    LOADED.keep_only(())
    return {"dataset": Snapshot.of("demo").data, "method": "logistic", "mode": "Ask the model"}


@pytest.fixture
def card(monkeypatch):
    """A torch mode holds for one thread, and a page runs its jobs on its own."""

    def put_in(**facts):
        result = Task.result

        def on_card(task, *report):
            with simulated_card(monkeypatch, **facts):
                return result(task, *report)

        monkeypatch.setattr(Task, "result", on_card)

    return put_in


def test_the_demo_runs_on_the_gpu_and_its_guarantee_applies(visit, demo, card, monkeypatch):
    card()
    loads = []
    load = AutoModelForCausalLM.from_pretrained
    monkeypatch.setattr(
        AutoModelForCausalLM, "from_pretrained", lambda *a, **k: loads.append(a) or load(*a, **k)
    )
    page = visit("ask", **demo)
    assert "on the GPU (cuda), int8" in page.text
    assert "The guarantee applies: " in page.press("Ask").notices("success")[0]
    assert page.press("Draw another word problem").press("Ask").notices("success")
    page.fill(question=f"{draw_problem(10**8, 0).question} Say it in French.").press("Ask")
    assert page.notices("success") == []
    assert "applies only if its question is like" in page.text
    assert len(loads) == 1


def test_ask_says_why_a_card_is_not_used(visit, demo, card):
    card(free=1e8)
    page = visit("ask", **demo)
    assert "on the CPU, int8" in page.text
    assert "cuda has 0.1 GB free" in page.notices("warning")[0]


def test_a_finished_download_is_noticed(visit, demo, folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other", ignore=shutil.ignore_patterns("model.*"))
    page = visit("ask", **demo).fill(model=str(other)).run()
    assert "downloaded on first use" in page.text
    shutil.copy(f"{folder}/model.safetensors", other)
    assert "downloaded on first use" not in page.run().text


def test_samples_are_counted_as_they_finish(folder):
    heard = []
    sampling = Sampling(samples=3, max_tokens=300, sample_temperature=3)
    task = Ask(
        question="Why?", choice=ModelChoice(folder), prompt=ANSWER, sampling=sampling, version=""
    )
    task.run(lambda *report: heard.append(report))
    writing = [report for report in heard if "Samples finished" in report[0]]
    assert [done for _, done, *_ in writing] == list(range(1, len(writing) + 1))
    assert "0 of 3" in writing[0][0]
    assert "0 of 3" not in writing[-1][0]
    assert all(total == 300 and text for _, _, total, text in writing)


def test_read_only_pages_name_no_missing_control(visit, monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_READ_ONLY", "1")
    for name, missing in (("train", "Train the sidebar"), ("ask", "Put a question")):
        assert missing not in visit(name).app.main.caption[0].value
    for step in ("Use it", "Try it"):
        text = visit("deploy", step=step).text
        assert "filter above" not in text and "Press “Fit the filter”" not in text
