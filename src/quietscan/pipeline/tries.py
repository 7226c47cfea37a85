"""The settings that a sweep tries for a comparison's runs, and the rule that they come first."""

from collections.abc import Iterator
from itertools import count, product
from typing import Any

from quietscan.errors import QuietscanError
from quietscan.pipeline import tuned
from quietscan.pipeline.comparisons import own_runs
from quietscan.pipeline.experiments import in_experiment
from quietscan.pipeline.recipes import current_tuning, read_recipe, read_run, try_key
from quietscan.pipeline.tuned import Try


def grid(values: dict[str, list[Any]]) -> list[Try]:
    """Every combination. Without values, the one try is the run as it is."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def rate_factors() -> Iterator[float]:
    """About 3 and 1/3, then 10 and 1/10, and then ever finer between those."""
    for parts in (2**level for level in count(1)):
        for step in (1, 2) if parts == 2 else range(1, parts, 2):
            yield from (10 ** (step / parts), 10 ** (-step / parts))


def plan_tries(comparison: str, scale: str) -> dict[str, dict[str, Try]]:
    """Each run's tries, by their key. With those of earlier sweeps, all then have equally many.

    Other learning rates make up a run's shortfall.
    """
    runs, before = own_runs(comparison), tuned.read(scale)
    tried = {run: {*before[run].tried} if run in before else set() for run in runs}
    planned = {
        run: {try_key(run, scale, one): one for one in grid(read_run(run, scale, {}).tries)}
        for run in runs
    }
    number = max((len(tried[run] | planned[run].keys()) for run in runs), default=0)
    for run, own in planned.items():
        rate = read_recipe(run, scale, {}).schedule.learning_rate
        for factor in rate_factors():
            one = {"training.learning_rate": float(f"{rate * factor:.3g}")}
            if len(tried[run] | own.keys() | {key := try_key(run, scale, one)}) > number:
                break
            own.setdefault(key, one)
    return planned


def require_swept(name: str, scale: str) -> None:
    """Refuse to train or score a run for the test while its comparison is still being tuned."""
    run = read_run(name, scale, {})
    if not (run.comparison and run.is_tested_in_comparison):
        return
    if in_experiment():
        raise QuietscanError(
            f"an experiment must not see the test scores of {name}: add "
            f"`-S runs.{name}.score=val/{run.data}`, or run `quietscan sweep {run.comparison}`"
        )
    runs = own_runs(run.comparison)
    if any(own in tuned.read(scale) or read_run(own, scale, {}).tries for own in runs):
        for own in (own for own in runs if not current_tuning(own, scale)):
            raise QuietscanError(
                f"test scores come last, and {own} has not been tuned as it now stands: "
                f"run `quietscan sweep {run.comparison}` first"
            )
