"""The rules of the verdicts. They are fixed here, and docs/claims.md explains them."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import norm, t

from quietscan.evaluation.statistics import ALPHA, Interval, mean_interval

SUPPORTED, CONTRADICTED, INCONCLUSIVE = VERDICTS = "supported", "contradicted", "inconclusive"


@functools.cache
def _normal(alpha: float) -> float:
    return float(norm.isf(alpha / 2))


@dataclass(frozen=True)
class Folds:
    """The fold in which each unit was held out, and how many units a fold trains on."""

    of_units: Sequence[int]
    trained_on: int

    def half_width(self, values: np.ndarray, alpha: float) -> float:
        """Student's, over the folds, widened as by Nadeau and Bengio (2003).

        A fold's units share its networks, and any two folds share most of their training units.
        """
        _, folds = np.unique(self.of_units, return_inverse=True)
        count, sums = folds.max() + 1, np.bincount(folds, values - values.mean())
        variance = count / (count - 1) * np.square(sums).sum() / len(values) ** 2
        overlap = 1 + len(values) / self.trained_on
        return float(t.isf(alpha / 2, count - 1) * math.sqrt(overlap * variance))


@dataclass(frozen=True)
class Gap:
    """A sum of differences between methods, with a table (seeds, units) for each set of units.

    One seed cannot measure the variance of training, so `assumed_sd` then stands for it. `folds`
    has those of each table that a cross-validation pooled, by its index.
    """

    tables: Sequence[np.ndarray]
    assumed_sd: float
    folds: Mapping[int, Folds] = field(default_factory=dict)

    @property
    def seeds(self) -> int:
        return len(self.tables[0])

    @property
    def by_seed(self) -> np.ndarray:
        """Sets hold different units, but the same trainings."""
        return np.sum([table.mean(axis=1) for table in self.tables], axis=0)

    def interval(self, alpha: float) -> Interval:
        def half(values: np.ndarray) -> float:
            found = mean_interval(values, alpha)
            return found.high - found.mean

        by_seed, by_unit = self.by_seed, [table.mean(axis=0) for table in self.tables]
        training = half(by_seed) if self.seeds > 1 else _normal(alpha) * self.assumed_sd
        units = (
            self.folds[n].half_width(values, alpha) if n in self.folds else half(values)
            for n, values in enumerate(by_unit)
        )
        width, mean = math.hypot(training, *units), float(by_seed.mean())
        return Interval(mean, mean - width, mean + width)


@dataclass(frozen=True)
class Test:
    """That every one of `gaps` exceeds `threshold`."""

    __test__ = False  # not one of pytest's

    gaps: Sequence[Gap]
    threshold: float = 0


@dataclass(frozen=True)
class Ruling:
    """`interval`, of confidence 1 - `alpha`, is that of the gap number `index`, which decided."""

    verdict: str
    index: int
    interval: Interval
    alpha: float


def judge(test: Test, alpha: float = ALPHA) -> Ruling:
    """Support needs every gap, so it needs no correction. One gap contradicts, so that does."""
    found = [gap.interval(alpha) for gap in test.gaps]
    verdict = SUPPORTED if all(each.low > test.threshold for each in found) else INCONCLUSIVE
    if any(each.high < test.threshold for each in found):
        alpha /= len(found)
        found = [gap.interval(alpha) for gap in test.gaps]
        index = int(np.nanargmin([each.high for each in found]))
        verdict = CONTRADICTED if found[index].high < test.threshold else INCONCLUSIVE
    else:
        # The smallest gap, among those that fall short if any does.
        order = [(each.low > test.threshold, each.mean) for each in found]
        index = order.index(min(order))
    return Ruling(verdict, index, found[index], alpha)


def judge_together(tests: Sequence[Test]) -> list[Ruling]:
    """A family of tests, by Benjamini and Hochberg's step-up, with its intervals (2005).

    The level is ALPHA times the share of tests that it decides: the largest such level.
    """
    decided = len(tests)
    while True:
        rulings = [judge(test, ALPHA * decided / len(tests)) for test in tests]
        now = max(1, sum(ruling.verdict != INCONCLUSIVE for ruling in rulings))
        if now >= decided:
            return rulings
        decided = now
