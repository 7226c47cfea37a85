"""The settings that a sweep tries for each of a comparison's runs: equally many for all."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice, product
from typing import Any

from quietscan.pipeline import tuned
from quietscan.pipeline.comparisons import own_runs
from quietscan.pipeline.recipes import read_recipe, read_run
from quietscan.pipeline.tuned import Try


@dataclass(frozen=True)
class Tries:
    """`asked` also has those of earlier sweeps, which count but are not run again."""

    asked: list[Try]
    to_run: list[Try]


def grid(values: dict[str, list[Any]]) -> list[Try]:
    """Every combination. Without values, the one try is the run as it is."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def rate_factors() -> Iterator[float]:
    """About 3 and 1/3, then 10 and 1/10, and then ever finer between those."""
    for parts in (2**level for level in count(1)):
        for step in (1, 2) if parts == 2 else range(1, parts, 2):
            yield from (10 ** (step / parts), 10 ** (-step / parts))


def _distinct(tries: list[Try]) -> list[Try]:
    return [one for index, one in enumerate(tries) if one not in tries[:index]]


def plan_tries(comparison: str, scale: str) -> tuple[int, dict[str, Tries]]:
    """The number of tries, and each run's. Other learning rates make up a run's shortfall."""
    before = tuned.read(scale)
    listed = {run: _distinct(grid(read_run(run, scale).tries)) for run in own_runs(comparison)}
    asked = {r: _distinct([*(before[r].asked if r in before else ()), *listed[r]]) for r in listed}
    number, found = max(map(len, asked.values()), default=0), {}
    for run, own in asked.items():
        rate = read_recipe(run, scale, changes={}).schedule.learning_rate
        rates = ({"training.learning_rate": float(f"{rate * f:.3g}")} for f in rate_factors())
        new = (one for one in rates if one not in own)
        found[run] = Tries(own, [*listed[run], *islice(new, number - len(own))])
    return number, found
