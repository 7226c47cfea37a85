"""A comparison's intervals and paired tests, by the rules that the verdicts follow."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from quietscan.evaluation.statistics import ALPHA, Interval, mean_interval
from quietscan.report.claims.rules import Folds, Gap

SMALLEST_P = 1e-12


def over_units(values: np.ndarray, folds: Folds | None, alpha: float = ALPHA) -> Interval:
    """Of `values`, (seeds, units), averaged over the seeds."""
    return Gap([values.mean(axis=0, keepdims=True)], 0, {0: folds} if folds else {}).interval(alpha)


def seed_spread(values: np.ndarray) -> float | None:
    """The sample standard deviation of the seeds' means."""
    return float(values.mean(axis=1).std(ddof=1)) if len(values) > 1 else None


@dataclass(frozen=True)
class PairedGap:
    """One method minus another, each (its own seeds, the same units)."""

    first: np.ndarray
    second: np.ndarray
    folds: Folds | None = None

    def interval(self, alpha: float = ALPHA) -> Interval:
        """The half-widths over the paired units, and over each method's seeds, add in squares."""
        gaps = self.first.mean(axis=0) - self.second.mean(axis=0)
        paired = over_units(gaps[None], self.folds, alpha)
        trainings = (values.mean(axis=1) for values in (self.first, self.second))
        parts = [paired, *(mean_interval(means, alpha) for means in trainings if len(means) > 1)]
        half = math.hypot(*(part.high - part.mean for part in parts))
        return Interval(paired.mean, paired.mean - half, paired.mean + half)

    def p_value(self) -> float:
        """The level at which the interval just reaches 0. NaN for a single unit."""
        return _level_of_zero(self.interval)


def _level_of_zero(interval: Callable[[float], Interval]) -> float:
    def margin(log_alpha: float) -> float:
        mean, _, high = interval(math.exp(log_alpha))
        return abs(mean) - (high - mean)

    lowest = math.log(SMALLEST_P)
    if math.isnan(margin(lowest)):
        return math.nan
    if margin(0) <= 0:
        return 1.0
    return SMALLEST_P if margin(lowest) >= 0 else math.exp(brentq(margin, lowest, 0, xtol=1e-6))
