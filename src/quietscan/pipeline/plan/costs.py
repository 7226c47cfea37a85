"""What a piece of work still costs: hours on the device, downloads and disk."""

import functools
from collections import defaultdict
from dataclasses import dataclass

from quietscan.data.layout import Layout
from quietscan.pipeline import params
from quietscan.pipeline.claim_targets import Work
from quietscan.pipeline.data_sets import Need
from quietscan.pipeline.external import read_external
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.disk import Writes, data_writes, weight_writes
from quietscan.pipeline.plan.runs import Runs, Training, scored_seeds
from quietscan.pipeline.trainings import same_trainings


@dataclass(frozen=True)
class RunCost:
    """`seeds` are those still to train."""

    run: Training
    seeds: int
    why: str
    training_hours: float
    scoring_hours: float

    @property
    def is_known(self) -> bool:
        idle = not self.seeds and self.run.scored_seeds == self.run.seeds
        return idle or bool(self.run.speed and self.run.steps)


@dataclass(frozen=True)
class Cost:
    runs: list[RunCost]
    needs: list[tuple[Layout, Need]]
    writes: Writes

    @property
    def training_hours(self) -> float:
        return sum(each.training_hours for each in self.runs)

    @property
    def scoring_hours(self) -> float:
        return sum(each.scoring_hours for each in self.runs)

    @property
    def download(self) -> float:
        needs = {need.key: need for _, need in self.needs}.values()
        return sum(size for need in needs for size in amounts.download_bytes(need))


class Costs:
    """Of one scale."""

    def __init__(self, scale: str) -> None:
        self.runs, self._same = Runs(scale), same_trainings(scale)
        self._data = functools.cache(self._data_of)

    def _data_of(self, targets: frozenset[tuple[str, str]]) -> tuple[list, Writes]:
        layouts = {study: self.runs.layout.of(study) for study in params.read("studies", list)}
        needs = [
            (layout, need)
            for study, layout in layouts.items()
            for target in (*params.read("scans", dict), *params.read("photos", dict))
            if (study, target) in targets
            for need in self.runs.needs(target)
        ]
        return needs, data_writes(needs)

    def _run_costs(self, work: Work) -> list[RunCost]:
        """Runs with one recipe train each seed once between them."""
        found, covered = [], dict[str, int]()
        for name in work.runs:
            run, first = self.runs.of(name), self._same.get(name, name)
            alike = [first, *(other for other, own in self._same.items() if own == first)]
            done = max(other.seeds - other.left.seeds for other in map(self.runs.of, alike))
            seeds = min(run.left.seeds, max(run.seeds - covered.get(first, done), 0))
            covered[first] = max(covered.get(first, done), run.seeds)
            scoring = run.scoring_hours(run.seeds - run.scored_seeds, run.scored_pixels)
            if name in work.external:
                kept = min(scored_seeds(run.layout.external, name), run.scored_seeds)
                scoring += run.scoring_hours(run.seeds - kept, self.runs.external_pixels)
            training = run.training_hours(seeds, run.left.steps_done)
            found.append(RunCost(run, seeds, run.left.why, training, scoring))
        return found

    def of(self, work: Work) -> Cost:
        listed, runs = params.document(), self._run_costs(work)
        entries = [
            *(listed["runs"][k] for k in work.runs),
            *map(listed["filters"].get, work.filters),
        ]
        targets = {
            (entry["study"], target)
            for entry in entries
            for target in amounts.targets_for(self.runs.layout.of(entry["study"]), entry)
        }
        if work.external:
            targets.add((read_external().study, read_external().cohort))
        needs, writes = self._data(frozenset(targets))
        trainings = [(each.run.speed, each.seeds * each.run.pairs.folds) for each in runs]
        total: Writes = defaultdict(float, writes)
        for place, size in weight_writes((s, n) for s, n in trainings if s).items():
            total[place] += size
        return Cost(runs, needs, total)


def stage_hours(scale: str) -> dict[str, float]:
    """Of each stage on the device, were none of its work done. Those not known are absent."""
    runs, hours = Runs(scale), {}
    for run in map(runs.of, params.read("runs", dict)):
        hours[f"train@{run.name}"] = run.training_hours(run.seeds)
        hours[f"evaluate@{run.name}"] = run.scoring_hours(run.seeds, run.scored_pixels)
        if run.name in read_external().runs:
            hours[f"evaluate-external@{run.name}"] = run.scoring_hours(
                run.seeds, runs.external_pixels
            )
    return {stage: own for stage, own in hours.items() if own}
