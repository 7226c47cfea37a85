"""What a run can resolve, and the seeds that a claim needs. Both are known before any result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

from quietscan.evaluation.significance import ALPHA
from quietscan.report.claims.statements import Statement, statements

POWER = 0.8
MOST_SEEDS = 10  # with so many, the measured spread says more than the assumed one
UNASSUMED_SEEDS = 5  # for a metric whose spread is not assumed, and must be measured


@dataclass(frozen=True)
class Units:
    """The patients or scenes of a test set. With `folds`, each fold trains on `trained_on`."""

    count: int
    folds: int = 1
    trained_on: int = 0


def _errors(freedom: float, alpha: float) -> float:
    """How many standard errors an effect must be, for its interval to clear the threshold."""
    return float(stdtrit(freedom, 1 - alpha / 2) + stdtrit(freedom, POWER))


def _of_training(sd: float, seeds: int, alpha: float) -> float:
    return _errors(seeds - 1 or 1e9, alpha) * sd / math.sqrt(seeds)


def _of_units(sd: float, units: Units, alpha: float) -> float:
    if units.folds > 1:
        spread = math.sqrt(1 / units.count + 1 / units.trained_on)
        return _errors(units.folds - 1, alpha) * sd * spread
    if units.count < 2:
        return math.inf
    return _errors(units.count - 1, alpha) * sd / math.sqrt(units.count)


def assumed_sd(statement: Statement) -> float:
    """NaN where the metric has no assumption."""
    return max(map(statement.assumed_sd, statement.contrasts()))


def resolved(
    statement: Statement, seeds: int, sets: Sequence[Units], sd: float | None
) -> tuple[float, float]:
    """The smallest effect that would be supported four times in five, in its closest comparison.

    The first holds if all the claims of its family are decided, and the second if no other is.
    `sd` is the spread between trainings, if seeds have measured it. A lead is taken to vary between
    units as much as it is assumed to between trainings. It is infinite where there is no interval.
    """
    assumed, every = assumed_sd(statement), statements(statement.paper)
    family = sum(
        each.is_headline == statement.is_headline and not each.untestable for each in every
    )

    def at(alpha: float) -> float:
        units = max((_of_units(assumed, each, alpha) for each in sets), default=0)
        training = _of_training(assumed if sd is None else sd, seeds, alpha)
        return statement.threshold + math.hypot(training, units)

    return at(ALPHA), at(ALPHA / family)


def suffice(statement: Statement, seeds: int) -> bool:
    """Whether, with so many, the assumed spread of training does not hide the claimed effect."""
    spread, claimed = assumed_sd(statement), statement.claimed
    if math.isnan(spread) or claimed is None:
        return seeds >= UNASSUMED_SEEDS
    return _of_training(spread, seeds, ALPHA) <= claimed - statement.threshold


def seeds_needed(statement: Statement) -> int:
    """No result has a say in it, so nobody can stop at the seed that suits them."""
    return next((n for n in range(1, MOST_SEEDS) if suffice(statement, n)), MOST_SEEDS)
