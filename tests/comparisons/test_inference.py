"""The comparisons' intervals and tests, against SciPy and by simulation."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from quietscan.report.claims.rules import Folds
from quietscan.report.comparisons.inference import PairedGap, over_units, seed_spread


@given(st.integers(0, 10**6), st.integers(2, 30), st.floats(-1, 1))
def test_with_one_seed_each_it_is_the_paired_t_test(seed, patients, gap):
    first, second = np.random.default_rng(seed).normal(30, 1, (2, 1, patients))
    found, expected = PairedGap(first + gap, second), stats.ttest_rel(first[0] + gap, second[0])
    assert found.p_value() == pytest.approx(expected.pvalue, rel=1e-4)
    assert found.interval()[1:] == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize("seeds", [(3, 3), (2, 5)])
def test_equal_methods_whose_trainings_vary_are_seldom_called_different(seeds):
    random, ours, naive = np.random.default_rng(0), 0, 0
    for _ in range(300):
        patients = random.normal(30, 3, 40)
        a, b = (
            patients + random.normal(0, 0.2, (n, 1)) + random.normal(0, 0.1, (n, 40)) for n in seeds
        )
        _, low, high = PairedGap(a, b).interval()
        ours += low * high > 0
        naive += stats.ttest_rel(a.mean(0), b.mean(0)).pvalue < 0.05
    assert ours <= 15 and naive > 150


def test_p_agrees_with_the_interval_under_folds_and_seeds():
    random = np.random.default_rng(1)
    found = PairedGap(
        random.normal(1, 1, (3, 10)), random.normal(0, 1, (1, 10)), Folds([0, 1, 2, 3, 4] * 2, 7)
    )
    assert found.interval(found.p_value()).low == pytest.approx(0, abs=1e-5)


def test_degenerate_scores():
    same = np.array([[1.0, 2, 3]])
    assert PairedGap(same, same).p_value() == 1
    assert PairedGap(same + 1, same).p_value() < 1e-9
    assert math.isnan(PairedGap(same[:, :1], same[:, 1:2]).p_value())


def test_the_interval_is_over_patients_and_the_spread_over_seeds():
    values = np.array([[29.0, 31, 33], [31, 33, 35]])
    assert seed_spread(values) == pytest.approx(math.sqrt(2)) and seed_spread(values[:1]) is None
    assert over_units(values, None)[1:] == pytest.approx(
        stats.t.interval(0.95, 2, 32, 2 / math.sqrt(3))
    )
