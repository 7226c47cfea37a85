"""Telling a training that has blown up from one that is only unsteady.

The judge is the output's error, not the loss, which may wander. The verdict follows from the steps'
readings alone, so it is the same however often they are read or the training is interrupted.
"""

import math
from typing import NamedTuple

from pydantic import BaseModel

from quietscan.errors import QuietscanError

WILD = 10.0  # times the error to be expected
FLOOR = 0.01  # of that error, as the network sees it: 5 HU, or 2.5 grey levels
TOLERATED = 200.0  # powers of ten of excess, summed over wild steps in a row
SMOOTHING = 0.05


class Diverged(QuietscanError):
    def __init__(self, step: int, why: str) -> None:
        super().__init__(
            f"training diverged at step {step}: {why}. No weights are written, and the last "
            "healthy checkpoint, if any, is kept. A lower learning_rate, or a clip, usually helps"
        )
        self.step = step


class Reading(NamedTuple):
    """One step's loss, its output's mean absolute error, and that of a `trivial` answer."""

    loss: float
    error: float
    trivial: float
    finite: bool


class Health(BaseModel):
    """`best` is the least that the smoothed error has been. `since` began the present spike."""

    smoothed: float | None = None
    best: float = 0.0
    since: int | None = None
    excess: float = 0.0

    def _ratio(self, error: float, trivial: float) -> float:
        # A network that starts far worse than its input is measured against itself.
        return error / max(trivial, self.best, FLOOR)

    def is_wild(self, error: float, trivial: float) -> bool:
        return not self._ratio(error, trivial) <= WILD  # which NaN is too

    def follow(self, reading: Reading, step: int) -> None:
        """Take in the reading of `step`, counted from 1, and raise if training has diverged."""
        if not (reading.finite and math.isfinite(reading.error)):
            why = f"a loss, a gradient or a buffer is not finite at step {step}"
            raise Diverged(self.since or step, why)
        if self.smoothed is None:
            self.smoothed = self.best = reading.error
        self.smoothed += SMOOTHING * (reading.error - self.smoothed)
        self.best = min(self.best, self.smoothed)
        if not self.is_wild(reading.error, reading.trivial):
            self.since, self.excess = None, 0.0
            return
        ratio = self._ratio(reading.error, reading.trivial)
        self.since, self.excess = self.since or step, self.excess + math.log10(ratio)
        if self.excess > TOLERATED:
            why = f"its error was still {ratio:.3g} times too large at step {step}"
            raise Diverged(self.since, why)
