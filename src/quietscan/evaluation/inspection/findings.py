"""What a check found, and the one rule that turns a measured figure into an outcome."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

Outcome = Literal["flagged", "passed", "not measured"]
FEWEST_TILES = 8
STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Finding:
    """`text` is in plain sentences, and `figures` holds their numbers, ready for JSON."""

    check: str
    title: str
    outcome: Outcome
    text: str
    figures: dict[str, Any]


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float

    @classmethod
    def ratio(cls, tiles: Sequence[np.ndarray]) -> Self | None:
        """Of the two sums in each slice's (2, tiles); None if they are too few to give a margin."""
        above, below = np.concatenate([np.empty((2, 0)), *tiles], axis=1)
        if len(below) < FEWEST_TILES or below.sum() <= 0:
            return None
        value = above.sum() / below.sum()
        error = np.sqrt(np.sum((above - value * below) ** 2) * len(below) / (len(below) - 1))
        return cls(float(value), float(STANDARD_ERRORS * error / below.sum()))


def judged(change: Estimate | None, limit: float) -> Outcome:
    """A flagged change is surely over half the limit, and a passed one surely under twice it."""
    if change is None:
        return "not measured"
    if abs(change.value) > limit:
        return "flagged" if abs(change.value) - change.margin > limit / 2 else "not measured"
    return "passed" if abs(change.value) + change.margin < 2 * limit else "not measured"


def overall(parts: Iterable[Outcome]) -> Outcome:
    """Of a check with several parts, of which a scan need not show all."""
    found = set(parts)
    return "flagged" if "flagged" in found else "passed" if "passed" in found else "not measured"


def worst(checks: Iterable[Outcome]) -> Outcome:
    """Of several checks, all of which must pass."""
    return max(checks, key=["passed", "not measured", "flagged"].index)


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
