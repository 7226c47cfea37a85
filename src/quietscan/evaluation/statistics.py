"""Confidence intervals, and paired tests of one method against several others."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import t, wilcoxon

from quietscan.evaluation.significance import ALPHA


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(values: ArrayLike, alpha: float = ALPHA) -> Interval:
    """The mean of `values`, (seeds, units) or (units,), and its two-sided interval.

    One seed gives Student's interval over the units. Several add the variance of training: the
    half-widths of the intervals over units and over seeds add in squares (Banerjee, 1961). That
    errs on the wide side, where Welch's approximation covers too seldom with two or three seeds.
    The bounds are NaN for a single unit, whose variance is unknown.
    """
    table = np.atleast_2d(np.asarray(values, dtype=np.float64))
    mean = float(table.mean())
    if table.shape[1] < 2:
        return Interval(mean, math.nan, math.nan)
    margins = [means for means in (table.mean(axis=0), table.mean(axis=1)) if means.size > 1]
    half = math.hypot(
        *(t.isf(alpha / 2, m.size - 1) * m.std(ddof=1) / math.sqrt(m.size) for m in margins)
    )
    return Interval(mean, mean - half, mean + half)


def signed_rank(differences: ArrayLike) -> float:
    """The two-sided Wilcoxon p-value of paired differences, or NaN if one of them is NaN.

    Zero differences are dropped, as Wilcoxon did. If none is left, p is 1.
    """
    # Scores are stored to a few decimals; rounding keeps subtraction from breaking their ties.
    rounded = np.round(np.asarray(differences, dtype=np.float64), 10)
    nonzero = rounded[rounded != 0]
    return float(wilcoxon(nonzero).pvalue) if nonzero.size else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given. A NaN counts in the family and stays NaN."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(p.size, 0, -1))
    return np.minimum(adjusted, 1).tolist()


def pairs_needed(comparisons: int) -> int:
    """The fewest pairs with which a family of tests can give any adjusted p below ALPHA.

    The smallest exact p of n pairs is 2 / 2**n, and Holm multiplies it by the family's size.
    """
    return math.floor(math.log2(2 * comparisons / ALPHA)) + 1
