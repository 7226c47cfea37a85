"""What a comparison shows of a method besides its scores: its costs and its detectability."""

import statistics
import time
from collections.abc import Callable, Sequence

from pydantic import BaseModel

from quietscan.data.layout import Layout
from quietscan.data.opening import stacks_below
from quietscan.data.photo_sets import role
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError

TIMINGS, ENOUGH_SECONDS, VERY_SLOW = 5, 1.0, 30.0


class Measures(BaseModel):
    """Of one image of `height` × `width`, on `device`. Outputs alone show no time or operations.

    `operations` are multiply-accumulates. `d_prime` has a value for each seed and phantom scan.
    """

    height: int
    width: int
    device: str
    seconds: float | None = None
    operations: int | None = None
    d_prime: list[list[float]] = []


def first_pairs(layout: Layout, sets: Sequence[str], score: str, sigma: float | None) -> Stack:
    """The first of these test sets that has images. Photographs may have stand-ins in `score`."""
    for name in sets:
        for pairs in stacks_below(layout.pairs(score if sigma else f"test/{name}"), sigma=sigma):
            if len(pairs) and pairs.fold == 1 and role(pairs.name, pairs.slices[0].source) == name:
                return pairs
    raise QuietscanError(f"there are no test images in {' or '.join(sets)}: choose other sets")


def seconds_of(work: Callable[[], object]) -> float:
    """The median of a few calls. The first warms up, and counts only if it is very slow."""
    taken: list[float] = []
    while len(taken) <= TIMINGS and sum(taken[1:]) < ENOUGH_SECONDS and sum(taken) < VERY_SLOW:
        start = time.perf_counter()
        work()
        taken.append(time.perf_counter() - start)
    return statistics.median(taken[1:] or taken)
