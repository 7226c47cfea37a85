import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from quietscan.evaluation.statistics import ALPHA, holm, mean_interval, pairs_needed, signed_rank


def enumerated(differences):
    """The two-sided p from every assignment of signs, with mid-ranks for ties."""
    d = np.array([x for x in differences if x])
    ranks = np.array([(abs(d) < x).sum() + ((abs(d) == x).sum() + 1) / 2 for x in abs(d)])
    signs = np.array(list(itertools.product((-1, 1), repeat=len(d))))
    return np.mean(abs(signs @ ranks) >= abs(np.sign(d) @ ranks))


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=7).filter(any))
def test_signed_rank_matches_enumeration_with_ties_and_zeros(differences):
    assert signed_rank(differences) == pytest.approx(enumerated(differences))


def test_subtraction_does_not_break_ties():
    differences = np.array([30.3, 0.2, 7.5, 3.0]) - np.array([30.2, 0.3, 7.4, 2.0])
    assert signed_rank(differences) == pytest.approx(enumerated([1, -1, 1, 10]))


def test_equal_methods_have_p_one_and_a_diverged_one_has_none():
    assert signed_rank([0.0] * 20) == 1
    assert math.isnan(signed_rank([1.0, 2.0, math.nan]))


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([math.nan, 0.01, 0.6]) == pytest.approx([math.nan, 0.03, 1], nan_ok=True)


@given(st.lists(st.floats(0, 0.2), min_size=1, max_size=12))
def test_holm_rejects_what_the_step_down_procedure_does(p):
    rejected = set()
    for rank, i in enumerate(sorted(range(len(p)), key=p.__getitem__)):
        if p[i] * (len(p) - rank) >= ALPHA:
            break
        rejected.add(i)
    assert {i for i, adjusted in enumerate(holm(p)) if adjusted < ALPHA} == rejected


@pytest.mark.parametrize("comparisons", [1, 2, 4, 7, 11, 13])
def test_pairs_needed_is_the_first_count_at_which_a_clean_sweep_is_significant(comparisons):
    def best(pairs):
        return min(holm([signed_rank(range(1, pairs + 1))] * comparisons))

    needed = pairs_needed(comparisons)
    assert best(needed) < ALPHA <= best(needed - 1)


@given(st.lists(st.integers(-99, 99), min_size=2, max_size=9, unique=True))
def test_one_seed_gives_students_interval_and_so_do_equal_seeds(values):
    expected = (np.mean(values), *ttest_1samp(values, 0).confidence_interval())
    assert mean_interval(values) == pytest.approx(expected)
    assert mean_interval([values] * 3) == pytest.approx(expected)


def test_one_unit_has_no_interval_however_many_seeds():
    mean, low, high = mean_interval([[1.0], [3.0]])
    assert mean == 2 and math.isnan(low) and math.isnan(high)


@pytest.mark.parametrize(("seeds", "training_sd"), [(1, 0), (2, 1), (3, 0.3), (3, 5), (10, 1)])
def test_the_interval_covers_the_true_mean_whichever_variance_leads(seeds, training_sd):
    normal, trials = np.random.default_rng(0).normal, 1000
    tables = normal(0, training_sd, (trials, seeds, 1)) + normal(0, 1, (trials, 1, 8))
    tables += normal(0, 0.2, tables.shape)
    covered = np.mean([low <= 0 <= high for _, low, high in map(mean_interval, tables)])
    assert 0.93 < covered < {1: 0.97, 10: 0.99}.get(seeds, 1.001)
