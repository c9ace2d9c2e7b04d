import csv
import io
import json
import re
import shlex
import zipfile
from contextlib import redirect_stdout
from unittest.mock import patch

import pytest

import claimsieve as cs
from claimsieve.cli.main import main
from claimsieve.dashboard.views.tables import headline, wholeness
from claimsieve.dashboard.views.wording import named
from claimsieve.data.answers import with_labelling, with_origin
from claimsieve.data.origin import Generation, ModelId
from claimsieve.datasets.library import import_dataset
from claimsieve.evaluation.metrics import Row
from tests.synthetic import synthetic_answers


def run(command):
    with patch("sys.argv", shlex.split(command)), redirect_stdout(io.StringIO()) as printed:
        with pytest.raises(SystemExit, match=r"^0$"):
            main()
        return printed.getvalue()


def evaluated(command):
    rows = json.loads(run(f"{command} --json"))
    rows = [{name: float("nan") if v is None else v for name, v in row.items()} for row in rows]
    return [named(Row(**{n: v for n, v in row.items() if n != "by_group"})) for row in rows]


@pytest.mark.parametrize("more", [{}, {"sure": "true", "alpha": "0.2", "without": "roles"}])
def test_pages_report_and_command_give_one_figure(visit, mine, more, tmp_path):
    coverage = visit("coverage", **mine, **more)
    command = coverage.command
    rows = evaluated(command)
    assert coverage.tables == [list(map(headline, rows)), list(map(wholeness, rows))]
    figures = coverage.tables[0][0]
    assert 0.1 < rows[0].true_share < 1

    overview = visit("overview", **mine, **more).metrics
    assert overview["True claims kept"] == f"{rows[0].true_share:.0%}"
    assert overview["Error-free, filtered"] == f"{rows[0].ecr:.0%}"
    assert visit("explain", **mine, **more, topic="Against single features").tables[0] == [figures]
    trained = visit("train", **mine, **more).press("Train")
    assert trained.tables[0] == [figures | {"Method": "run hazard 1"}]
    reporting = re.sub(r" --method (?!hazard)\S+", "", command.replace("evaluate", "report"))
    run(f"{reporting} -o {tmp_path / 'report.html'}")
    cells = "".join(f"<td>{cell}</td>" for cell in figures.values())
    assert cells in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "more",
    [
        {"size": "50", "per_group": "true", "alpha": "0.25", "goal": "answers"},
        {"promise": "shown", "alpha": "0.35", "overlay": "risk:signal"},
    ],
)
def test_coverage_shows_the_command_for_its_figures(visit, mine, more):
    page = visit("coverage", **mine, **more)
    promise = page.app.session_state["settings"].guarantee
    rows = evaluated(page.command)
    assert page.tables[0] == [headline(row, promise) for row in rows]
    assert rows[0].empty_rate < 1


def test_each_line_of_the_download_holds_its_command(visit, mine, monkeypatch):
    files = []
    monkeypatch.setattr("streamlit.download_button", lambda _, data, *a, **k: files.append(data))
    visit("coverage", **mine, sure="true", size="80")
    line = list(csv.DictReader(io.StringIO(files[-1]())))[29]
    (row,) = evaluated(line["command"])
    assert (line["dataset"], row.alpha) == ("mine", 0.3)
    assert float(line["true_share"]) == round(row.true_share, 4) > 0


def test_too_few_labels_are_counted_alike_on_every_page(visit):
    import_dataset(cs.Dataset(synthetic_answers(18)), "few")
    for name in ("overview", "coverage", "graphs", "explain", "ask", "deploy"):
        page = visit(name, dataset="few", method="hazard")
        assert re.search(r"Label answers to 1\d more questions", page.text), name


def test_a_small_calibration_size_is_named_as_the_cause(visit, mine):
    assert "calibration size is set to 4: raise it" in visit("coverage", **mine, size="10").text


def test_a_run_is_a_method_on_every_page(visit, mine):
    page = visit("train", **mine, without="supplied")
    page.fill(name="lean")
    lean = page.press("Train").tables[0][0]
    page.press("Use this run on every page")
    assert page.methods.value == "run lean"
    chosen = {"dataset": "mine", "method": "run lean"}
    own, *_, plain = visit("coverage", **chosen, overlay="hazard").tables[0]
    assert own == lean != plain | {"Method": "run lean"}
    assert "signal" not in [line["Feature"] for line in visit("explain", **chosen).tables[0]]
    assert visit("graphs", **chosen).app.get("bidi_component")
    deploy = visit("deploy", **chosen).press("Fit the filter")
    assert "--method hazard --without supplied" in deploy.app.code[-1].value
    again = visit("train", **mine)
    again.fill(name="lean")
    assert "already called 'lean'" in again.press("Train").text


def test_coverage_is_given_by_model_and_labels_are_described(visit):
    writers = [Generation(model=ModelId(name=name)) for name in ("large", "small")]
    answers = [
        with_origin(with_labelling(answer, about="final answer"), generation=writers[number // 80])
        for number, answer in enumerate(synthetic_answers(160))
    ]
    import_dataset(cs.Dataset(answers), "mixed")
    query = {"dataset": "mixed", "method": "cf", "alpha": "0.3"}
    page = visit("coverage", **query, view="Groups")
    assert "“Calibrate each model” makes the promise for each" in page.text
    assert "about the final answer only" in page.text
    (promise,) = visit("overview", **query, per_model="true", sure="true").notices("promise")
    assert "ends wrong. That holds for each model taken alone, and not for all" in promise


def test_a_page_greys_out_what_it_ignores(visit, mine):
    assert visit("data", **mine).app.slider(key="alpha").disabled
    page = visit("coverage", **mine).app
    assert not page.slider(key="alpha").disabled
    assert page.checkbox(key="per_model").disabled
    assert page.checkbox(key="choose").disabled


def test_pages_and_the_report_word_the_promise_about_answers_shown(visit, mine, tmp_path):
    query = mine | {"promise": "shown", "alpha": "0.35"}
    wrong = visit("coverage", **query).tables[0][0]["Wrong among shown"]
    for name in ("overview", "deploy"):
        assert "65 of 100 answers that are shown" in visit(name, **query).notices("promise")[0]
    assert (
        "of the answers shown are"
        in visit("coverage", **query, view="Work backwards", keep="20").text
    )
    assert (
        "Questions answered at" in visit("explain", **query, topic="Against single features").text
    )
    for alpha, words in ((0.35, f"{wrong} are."), (0.01, "cannot prove this α")):
        path = tmp_path / f"{alpha}.html"
        run(f"claimsieve report mine --method hazard --promise shown --alpha {alpha} -o {path}")
        assert words in path.read_text()
        assert "Error against the share answered" in path.read_text()


def test_coverage_makes_the_papers_figures_as_the_command_does(visit, mine, tmp_path, monkeypatch):
    files = []
    monkeypatch.setattr("streamlit.download_button", lambda _, data, *a, **k: files.append(data))
    page = visit("coverage", **mine, view="The paper's figures", preset="standard")
    assert not page.app.get("image")
    page.press("Make the figures")
    assert len(page.app.get("image")) == 4
    assert "mine is too small for α below 0.03" in page.notices("warning")[0]
    run(page.command.replace("-o figures", f"-o {tmp_path / 'figures'} --jobs 1"))
    with zipfile.ZipFile(io.BytesIO(files[-1]())) as archive:
        assert set(archive.namelist()) == {path.name for path in (tmp_path / "figures").iterdir()}
        assert archive.read("methods.csv") == (tmp_path / "figures" / "methods.csv").read_bytes()
