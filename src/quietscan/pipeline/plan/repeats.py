"""Which of a run's seeds the graph would train now, and why."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from quietscan.data.layout import Layout
from quietscan.pipeline.jobs import Job, current_jobs
from quietscan.pipeline.kept_edits import changed_files
from quietscan.pipeline.lock import Lock
from quietscan.pipeline.recipes import read_seeds
from quietscan.pipeline.trainings import RUN_FACTS, changed_settings, last_job
from quietscan.training.settings import LENGTH_KEYS, Recipe

SHOWN = 3


@dataclass(frozen=True)
class Left:
    """`steps_done` are those that a longer training goes on from."""

    seeds: int
    why: str = ""
    steps_done: int = 0


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - SHOWN} more" if len(items) > SHOWN else ""
    return ", ".join(items[:SHOWN]) + more


def _trained(layout: Layout, run: str) -> dict[str, Any]:
    file = layout.run(run) / RUN_FACTS
    return json.loads(file.read_bytes())["seeds"] if file.exists() else {}


class Repeats:
    """One serves all studies of a scale, since tracing the code takes a second."""

    def __init__(self, scale: str) -> None:
        self.scale = scale

    @cached_property
    def jobs(self) -> dict[str, Job]:
        return current_jobs(self.scale)

    @cached_property
    def lock(self) -> Lock:
        return Lock()

    def of(self, layout: Layout, run: str, recipe: Recipe) -> Left:
        seeds, last = read_seeds(run, recipe), last_job(layout, run)
        if not last:
            return Left(len(seeds))
        now, trained = self.jobs[f"train@{run}"], _trained(layout, run)
        settings, files = changed_settings(last, now), changed_files(last.code, now.code)
        causes = [f"{key} was {last.params.get(key)}" for key in settings] + files
        if causes:
            longer = recipe.schedule.extendable and not files and set(settings) <= {*LENGTH_KEYS}
            kept = [trained[str(s)]["curve"][-1]["step"] for s in seeds if str(s) in trained]
            goes_on = longer and layout.checkpoint(run).exists()
            return Left(len(seeds), f"changed: {_listed(causes)}", sum(kept) if goes_on else 0)
        if layout.run(run).as_posix() in self.lock.outputs:
            makers = self.lock.upstream(stage := f"train@{run}")
            if self.lock.has_inputs(stage):
                makers = list(self.lock.stale(makers, self.jobs))
            if makers:
                why = f"only if its images differ after {_listed(list(dict.fromkeys(makers)))}"
                return Left(len(seeds), why)
        new = [str(seed) for seed in seeds if str(seed) not in trained]
        return Left(len(new), f"new seed {_listed(new)}" if trained else "started, and resumes")
