import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, false_discovery_control, ttest_1samp

from quietscan.data.splits import later_folds, split_patients
from quietscan.evaluation.statistics import ALPHA, mean_interval
from quietscan.report.claims import power
from quietscan.report.claims.power import Units
from quietscan.report.claims.reading import read_paper
from quietscan.report.claims.rules import (
    CONTRADICTED,
    INCONCLUSIVE,
    SUPPORTED,
    Folds,
    Gap,
    Test,
    judge,
    judge_together,
)
from quietscan.report.claims.statements import statements
from tests.workspace import ROOT

ASSUMED = 0.2 * math.sqrt(2)  # two networks' PSNR
RATE = ALPHA / 2


def gap(mean, seeds=3, units=15, unit_sd=0.01, training_sd=0.0, random=None, assumed=ASSUMED):
    random = random or np.random.default_rng(0)
    table = random.normal(0, training_sd, (seeds, 1)) + random.normal(0, unit_sd, units)
    return Gap([mean + table + random.normal(0, unit_sd / 3, table.shape)], assumed)


@pytest.mark.parametrize(
    ("means", "threshold", "verdict", "index"),
    [
        ([1], 0, SUPPORTED, 0),
        ([-1], 0, CONTRADICTED, 0),
        ([0], 0, INCONCLUSIVE, 0),
        ([1], 1.35, CONTRADICTED, 0),
        ([-0.05], -0.1, SUPPORTED, 0),
        ([2, 1, 3], 0, SUPPORTED, 1),
        ([2, 1, 0], 0, INCONCLUSIVE, 2),
        ([2, -1, 0], 0, CONTRADICTED, 1),
        ([math.nan, 1], 0, INCONCLUSIVE, 0),
    ],
)
def test_each_outcome(means, threshold, verdict, index):
    ruling = judge(Test([gap(mean) for mean in means], threshold))
    assert (ruling.verdict, ruling.index) == (verdict, index)


def test_one_seed_decides_a_large_gain_and_never_two_hundredths_of_a_decibel():
    for mean, seeds, verdict in (
        (1.8, 1, SUPPORTED),
        (0.02, 1, INCONCLUSIVE),
        (-0.02, 1, INCONCLUSIVE),
        (0.02, 5, SUPPORTED),
    ):
        assert judge(Test([gap(mean, seeds, units=1000)])).verdict == verdict


def test_one_unit_gives_no_verdict():
    assert judge(Test([gap(9, units=1)])).verdict == INCONCLUSIVE


def test_one_set_has_the_tables_interval_and_two_sets_share_their_trainings():
    (table,) = gap(1, 4, unit_sd=0.3, training_sd=0.2).tables
    assert Gap([table], 0).interval(0.01) == pytest.approx(mean_interval(table, 0.01))
    by_seed = np.repeat([[1.0], [2.0], [4.0]], 5, axis=1)
    expected = ttest_1samp([2, 4, 8], 0).confidence_interval()
    assert Gap([by_seed, by_seed[:, :3]], 0).interval(ALPHA)[1:] == pytest.approx(expected)


@given(st.lists(st.floats(-1.5, 1.5), min_size=1, max_size=8))
def test_a_papers_claims_are_decided_as_scipys_benjamini_hochberg_does(means):
    gaps = [
        gap(m, 1, 9, 1, random=np.random.default_rng(i), assumed=0) for i, m in enumerate(means)
    ]
    p = false_discovery_control([ttest_1samp(each.tables[0][0], 0).pvalue for each in gaps])
    rulings = judge_together([Test([each]) for each in gaps])
    assert [ruling.verdict != INCONCLUSIVE for ruling in rulings] == [*(p < ALPHA)]


def assert_at_most(verdicts, verdict, rate):
    """The bound is one that a rule of exactly this rate would pass 999 times in 1,000."""
    assert verdicts.count(verdict) <= binom.isf(0.001, len(verdicts), rate)


@pytest.mark.parametrize("seeds", [1, 2, 5])
@pytest.mark.parametrize(("unit_sd", "training_sd"), [(1, 0), (0.3, ASSUMED), (0.01, ASSUMED)])
def test_a_null_effect_is_supported_at_no_more_than_the_stated_rate(seeds, unit_sd, training_sd):
    random = np.random.default_rng(seeds)
    gaps = [gap(0, seeds, 15, unit_sd, training_sd, random) for _ in range(600)]
    verdicts = [judge(Test([each])).verdict for each in gaps]
    assert_at_most(verdicts, SUPPORTED, RATE)
    assert_at_most(verdicts, CONTRADICTED, RATE)


def test_the_simulation_catches_a_rule_that_ignores_training():
    random = np.random.default_rng(0)
    gaps = [gap(0, 1, 15, 0.3, ASSUMED, random, assumed=0) for _ in range(200)]
    with pytest.raises(AssertionError):
        assert_at_most([judge(Test([each])).verdict for each in gaps], SUPPORTED, RATE)


def test_many_comparisons_and_many_claims_do_not_raise_the_rate():
    random = np.random.default_rng(0)
    ties = [[gap(0, 1, 15, 1, random=random, assumed=0) for _ in range(9)] for _ in range(200)]
    assert_at_most([judge(Test(gaps)).verdict for gaps in ties], CONTRADICTED, RATE)
    papers = [[r.verdict for r in judge_together([Test([g]) for g in gaps])] for gaps in ties]
    assert_at_most([SUPPORTED in verdicts for verdicts in papers], True, RATE)


SIDES = split_patients(map(str, range(10)), {"train": 0.7, "val": 0.1, "test": 0.2}, 0)
FOLDS = [
    {side: [int(p) for p in sides if sides[p] == side] for side in ("train", "test")}
    for sides in (SIDES, *later_folds(SIDES, 5))
]


def cross_validated(random, seeds, learnt, training_sd):
    """AAPM's five folds. A network's lead follows its patients, in training and in the test."""
    traits, table = random.normal(0, 1, 10), np.zeros((seeds, 10))
    table += random.normal(0, training_sd, (seeds, 1))  # every fold starts from the same seed
    for fold in FOLDS:
        own = random.normal(0, training_sd, (seeds, 1)) + learnt * traits[fold["train"]].mean()
        table[:, fold["test"]] += own + traits[fold["test"]]
    held_out = [next(n for n, f in enumerate(FOLDS) if p in f["test"]) for p in range(10)]
    return Gap([table], training_sd, {0: Folds(held_out, 7)})


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize(("learnt", "training_sd"), [(0, 0), (0.3, 0), (0.3, 1), (-1, 0.3), (0, 5)])
def test_the_stated_rate_holds_with_folds_whose_training_sets_overlap(seeds, learnt, training_sd):
    random = np.random.default_rng(seeds)
    gaps = [cross_validated(random, seeds, learnt, training_sd) for _ in range(600)]
    verdicts = [judge(Test([each])).verdict for each in gaps]
    assert_at_most(verdicts, SUPPORTED, RATE)
    assert_at_most(verdicts, CONTRADICTED, RATE)


def test_the_simulation_catches_a_rule_that_ignores_the_folds():
    random = np.random.default_rng(0)
    gaps = [Gap(cross_validated(random, 1, 0.3, 0).tables, 0) for _ in range(600)]
    with pytest.raises(AssertionError):
        assert_at_most([judge(Test([each])).verdict for each in gaps], SUPPORTED, RATE)


@pytest.mark.parametrize(("seeds", "units"), [(1, 50), (5, 15), (1, 4)])
def test_the_effect_that_plan_calls_resolved_is_supported_four_times_in_five(
    seeds, units, monkeypatch
):
    monkeypatch.chdir(ROOT)
    claim = next(s for s in statements(read_paper("ossmdnet")) if s.id == "cbsd68-25-dncnn.psnr")
    effects, random = power.resolved(claim, seeds, [Units(units)], None), np.random.default_rng(0)
    # Its family has six other claims, which are all clearly true, or all at their thresholds.
    for effect, others in zip(effects, (100, 0), strict=True):
        rest = [Test([gap(others, seeds, units)])] * 6
        gaps = [gap(effect, seeds, units, ASSUMED, ASSUMED, random) for _ in range(100)]
        verdicts = [judge_together([Test([g], claim.threshold), *rest])[0].verdict for g in gaps]
        assert 0.66 < verdicts.count(SUPPORTED) / len(verdicts) < 0.92
