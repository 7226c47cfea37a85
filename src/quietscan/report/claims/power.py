"""What a run can resolve, and the seeds that a claim needs. Both are known before any result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

from quietscan.report.claims.statements import Statement

CONFIDENCE, POWER = 0.95, 0.8
MOST_SEEDS = 10  # with so many, the measured spread says more than the assumed one
UNASSUMED_SEEDS = 5  # for a metric whose spread is not assumed, and must be measured


@dataclass(frozen=True)
class Units:
    """The patients or scenes of a test set. With `folds`, each fold trains on `trained_on`."""

    count: int
    folds: int = 1
    trained_on: int = 0


def _errors(freedom: float) -> float:
    """How many standard errors an effect must be, for its interval to clear the threshold."""
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) + stdtrit(freedom, POWER))


def _of_training(sd: float, seeds: int) -> float:
    return _errors(seeds - 1 or 1e9) * sd / math.sqrt(seeds)


def _of_units(sd: float, units: Units) -> float:
    if units.folds > 1:
        return _errors(units.folds - 1) * sd * math.sqrt(1 / units.count + 1 / units.trained_on)
    return _errors(units.count - 1) * sd / math.sqrt(units.count) if units.count > 1 else math.inf


def assumed_sd(statement: Statement) -> float:
    """NaN where the metric has no assumption."""
    return max(map(statement.assumed_sd, statement.contrasts()))


def resolved(statement: Statement, seeds: int, sets: Sequence[Units], sd: float | None) -> float:
    """The smallest effect that the claim's test would support four times in five.

    `sd` is the spread between trainings, if seeds have measured it. A lead is taken to vary between
    units as much as it is assumed to between trainings. It is infinite where there is no interval.
    """
    assumed = assumed_sd(statement)
    units = max((_of_units(assumed, each) for each in sets), default=0)
    training = _of_training(assumed if sd is None else sd, seeds)
    return statement.threshold + math.hypot(training, units)


def suffice(statement: Statement, seeds: int) -> bool:
    """Whether, with so many, the assumed spread of training does not hide the claimed effect."""
    spread, claimed = assumed_sd(statement), statement.claimed
    if math.isnan(spread) or claimed is None:
        return seeds >= UNASSUMED_SEEDS
    return _of_training(spread, seeds) <= claimed - statement.threshold


def seeds_needed(statement: Statement) -> int:
    """No result has a say in it, so nobody can stop at the seed that suits them."""
    return next((n for n in range(1, MOST_SEEDS) if suffice(statement, n)), MOST_SEEDS)
