from pathlib import Path

import pandas as pd
import pytest

import claimsieve as cs
from claimsieve.data.answers import with_origin
from claimsieve.data.native import to_line
from tests.synthetic import synthetic_answers

FIGURES = ["methods", "separation", "shap", "single-features"]


def test_the_figures_come_with_the_numbers_that_evaluate_gives(run):
    # By default such answers would also get the edges of reading order, which the paper lacks.
    inferred = [with_origin(each, edges_inferred=True) for each in synthetic_answers(120)]
    Path("old.jsonl").write_text("".join(map(to_line, inferred)))
    printed = run("paper old.jsonl -o out --splits 2 --steps 20")
    assert "too small for α below 0.06" in printed.err
    assert "Label answers" not in printed.err
    assert sorted(path.stem for path in Path("out").glob("*.svg")) == FIGURES
    assert "Coherent factuality on frequency" in Path("out/methods.svg").read_text()

    methods = pd.read_csv("out/methods.csv").set_index(["method", "alpha"])
    assert list(methods.index.unique("method")) == ["dcf-paper", "cf", "independent", "logistic"]
    assert list(methods.index.unique("alpha")) == [0.06, 0.07, 0.08, 0.09, 0.1]
    settings = {
        "preset": "paper",
        "splits": 2,
        "steps": 20,
        "without": ["veto"],
        "doubtful": "mark",
    }
    for row in cs.evaluate(cs.load("old.jsonl"), [0.1], methods=["dcf-paper", "cf"], **settings):
        written = methods.loc[row.method, 0.1][["claims_kept", "true_claims_kept", "coverage"]]
        assert list(written) == pytest.approx([row.apss, row.true_retained, row.ecr], abs=1e-4)
    assert "signal" not in set(pd.read_csv("out/shap.csv")["feature"])
    assert list(pd.read_csv("out/separation.csv")["method"]) == ["dcf-paper", "cf"]


def test_without_a_frequency_the_baselines_read_the_position(run):
    printed = run("paper old.jsonl -o out --splits 1 --steps 2 --without frequency --format pdf")
    assert "the baselines read claim_index" in printed.err
    assert "cf:claim_index" in set(pd.read_csv("out/methods.csv")["method"])
    assert Path("out/shap.pdf").read_bytes().startswith(b"%PDF")


def test_data_too_small_for_any_alpha_and_a_file_as_folder_are_refused(run):
    Path("few.jsonl").write_text("".join(map(to_line, synthetic_answers(50))))
    assert "'leave-one-out' has enough from α = 0.04" in run("paper few.jsonl -o out", 1).err
    assert "cannot be a folder" in run("paper old.jsonl -o new.jsonl", 1).err
