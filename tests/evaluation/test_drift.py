import numpy as np
import pytest
from scipy.stats import ks_2samp

from benchmarks.drift import (
    Runs,
    alarm_at,
    false_alarms,
    is_found_by_check,
    observations,
    references,
    simulated_summaries,
)
from claimsieve.evaluation.drift import WINDOW, Observation, Window, drift_p_value


@pytest.mark.parametrize("runs", [Runs(1, 0.0), Runs(10, 0.3), Runs(10, 1.0)], ids=str)
def test_under_a_tenth_of_streams_alarm_when_questions_come_in_runs(runs):
    assert false_alarms(runs, streams=30, length=600) < 3


@pytest.mark.parametrize("decimals", [0, 9])
def test_the_p_value_is_close_to_scipys_with_and_without_ties(decimals):
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(900, 2)), rng.normal(0.1, size=(700, 2))
    old, new = old.round(decimals), new.round(decimals)
    expected = 2 * ks_2samp(old, new).pvalue.min()
    assert drift_p_value(references(old), observations(new)) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("shift", "spread"), [(1, 1), (-1, 1), (0, 4), (9, 0)])
def test_a_change_is_found_within_a_window_after_a_quiet_spell_however_batched(shift, spread):
    summaries = np.random.default_rng(0).normal(size=(1500, 2))
    summaries[1300:] = summaries[1300:] * spread + shift
    known = references(summaries[:300])
    whole = Window().after(known, observations(summaries[300:]))
    assert 1000 < whole.alarm_at <= 1000 + WINDOW
    assert len(whole.latest) == WINDOW
    window = Window()
    for some in np.array_split(summaries[300:], 77):
        window = window.after(known, observations(some))
    assert window == whole


def test_a_large_change_from_the_start_alarms_at_the_first_test():
    summaries = np.random.default_rng(0).random((300, 2))
    assert alarm_at(summaries[:200], summaries[200:] + 9) == 30


def test_the_test_of_a_file_keeps_its_level():
    files = [simulated_summaries(Runs(1, 0.0), 100, seed) for seed in range(200)]
    assert 0 < sum(is_found_by_check(*each) for each in files) <= 14


@pytest.mark.parametrize(("text_centre", "drifts"), [(5, False), (0, True)])
def test_each_answer_is_held_against_the_calibration_of_its_own_form(text_centre, drifts):
    rng = np.random.default_rng(0)
    both = references(rng.normal(5, size=(200, 2)))
    both["claims"] = references(rng.normal(size=(150, 2)))["text"]
    stream = [Observation("claims", each) for each in rng.normal(size=(205, 2)).tolist()]
    stream += observations(rng.normal(text_centre, size=(300, 2)))
    assert bool(Window().after(both, stream).alarm_at) == drifts
    assert (drift_p_value(both, stream) < 0.05) == drifts
