from functools import partial

import numpy as np
import pytest
import torch

from claimsieve.conformal.rule import closed_risks
from claimsieve.training import relaxed
from claimsieve.training.classifiers import fit_hazard
from claimsieve.training.objective import retention
from claimsieve.training.recipe import RELAXED, Recipe


@pytest.mark.parametrize("method", RELAXED)
def test_training_improves_a_poor_start_as_far_as_the_pull_allows(examples, method, monkeypatch):
    start = fit_hazard(examples).model_copy(update={"weights": [1.0, 1.0, 1.0, 0.0]})
    monkeypatch.setattr(relaxed, "fit_hazard", lambda _: start)
    pulled = relaxed.fit_relaxed(examples, Recipe(method), [0.1], device="cpu")
    monkeypatch.setattr(relaxed, "_PULL_TO_START", 0.0)
    losses = []
    trained = relaxed.fit_relaxed(
        examples, Recipe(method), [0.1], lambda step, loss, scorer: losses.append(loss), "cpu"
    )

    def kept(scorer):
        closed = closed_risks(scorer.risks(examples.table), examples.graphs)
        return retention(closed, examples, [0.1])

    assert kept(start) < kept(pulled) < kept(trained)
    assert kept(trained) > 0.9 * kept(fit_hazard(examples)) > kept(start) + 0.4
    assert np.mean(losses[-10:]) < np.mean(losses[:10])


@pytest.mark.parametrize("method", RELAXED)
def test_the_seed_decides_the_weights(examples, method):
    first, again, other = (
        relaxed.fit_relaxed(examples, Recipe(method, steps=5, seed=seed), [0.1], device="cpu")
        for seed in (1, 1, 2)
    )
    assert first.weights == again.weights != other.weights


@pytest.mark.parametrize(("worth_threads", "expected"), [(10**9, 1), (1, 2)])
def test_only_a_large_fit_uses_threads_and_the_callers_count_returns(
    examples, worth_threads, expected, monkeypatch, request
):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    monkeypatch.setattr(relaxed, "_CLAIMS_WORTH_THREADS", worth_threads)
    during = []

    def cancel(*_):
        during.append(torch.get_num_threads())
        raise InterruptedError

    with pytest.raises(InterruptedError):
        relaxed.fit_relaxed(examples, Recipe("dcf-direct"), [0.1], cancel, "cpu")
    assert (during, torch.get_num_threads()) == ([expected], 2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("method", RELAXED)
def test_cuda_trains_the_same_scorer_as_the_cpu(examples, method):
    on_cpu, on_cuda = (
        relaxed.fit_relaxed(examples, Recipe(method, steps=20), [0.1], device=device)
        for device in ("cpu", "cuda")
    )
    assert on_cuda.weights == pytest.approx(on_cpu.weights, abs=0.01)
