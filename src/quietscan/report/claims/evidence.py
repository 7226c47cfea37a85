"""Our numbers for a claim, from the files that git tracks."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from quietscan.data.photo_sets import role
from quietscan.evaluation.confusion import TASK, Classification
from quietscan.layout import Layout
from quietscan.report.claims.paper import Panel
from quietscan.report.claims.rules import Gap
from quietscan.report.claims.statements import Contrast, Statement
from quietscan.report.study import BaseStudy

ORIGINS = ("real", "synthetic")
# Metrics of a training as a whole, which no patient or scene has a value of.
PER_TRAINING = ("curve", "seconds", "hours", "parameters")


class Unavailable(Exception):
    """Something that a claim needs is not there. The message is the verdict's reason."""


def title(source: str) -> str:
    """A source without the remarks in brackets."""
    return source.partition(" (")[0]


@dataclass(frozen=True)
class Sample:
    """A run's `values` (seeds, units) in one panel, and the images that they are of."""

    values: np.ndarray
    seeds: tuple[int, ...]
    images: tuple[tuple[str, str, int], ...] = ()  # source, patient, slice


@dataclass(frozen=True)
class Measured:
    """A gap for each of a statement's contrasts. `origin` is empty if no image is scored."""

    gaps: list[Gap]
    origin: str
    sources: list[str]
    seeds: int
    units: int


class Evidence:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.study = BaseStudy(layout)
        self._samples: dict[tuple, Sample] = {}
        self._manifests: dict[Path, pd.DataFrame | None] = {}
        self._facts = functools.cache(self.study.facts)

    def require(self, run: str) -> None:
        if run not in {*self.study.runs, *self.study.filters}:
            raise Unavailable(f"params.yaml does not list the run {run}")
        if not (self.layout.metrics(run).is_file() and self.layout.records(run).is_file()):
            raise Unavailable(f"the run {run} has not been evaluated")

    def facts(self, run: str, stage: str) -> dict:
        return self._facts(run).get(stage, {}) if self.layout.facts(run).is_file() else {}

    def manifest(self, run: str, split: str, column: str) -> set[str]:
        """The distinct values in the manifest of what the run was trained or validated on."""
        path = self.layout.splits / split / f"{self.study.result(run).method.trained_on}.csv"
        if path not in self._manifests:
            self._manifests[path] = pd.read_csv(path, dtype=str) if path.is_file() else None
        lines = self._manifests[path]
        return set() if lines is None else set(lines[column].unique())

    def records(self, run: str, panel: Panel) -> pd.DataFrame:
        """The run's records of the panel's set, or of the sets that stand in for it."""
        self.require(run)
        found = self.study.result(run).records
        sets = {*zip(found["set"], found["source"], strict=True)}
        names = [name for name, source in sets if role(name, source) == panel.set]
        return found[(found["split"] == panel.split) & found["set"].isin(names)]

    def _scores(self, run: str, panel: Panel, metric: str, origin: str) -> Sample:
        records = self.records(run, panel)
        return _by_unit(records[records["origin"] == origin], metric, panel)

    def _task(self, run: str, panel: Panel, metric: str, origin: str) -> Sample:
        self.require(run)
        path = self.layout.task(TASK)
        task = Classification.model_validate_json(path.read_bytes()) if path.is_file() else None
        if not task or run not in task.confusion or task.origin != origin:
            raise Unavailable(f"no scene that {run} denoised has been classified")
        value = task.relative(run)[("accuracy", "kappa").index(metric)]
        return Sample(np.array([[value]]), (0,), ((task.set, task.scene, 0),))

    def _training(self, run: str, panel: Panel, read: str) -> Sample:
        self.require(run)
        trainings = self.facts(run, "training").get("seeds", {})
        values: dict[str, float]
        if read == "parameters":
            values = {"0": self.study.result(run).method.parameters}
        elif read == "seconds":
            seconds = self.facts(run, "evaluation").get("seconds_per_image")
            values = {"0": seconds} if seconds else {}
        elif read == "hours":
            values = {
                s: each["seconds"] / 3600 for s, each in trainings.items() if "seconds" in each
            }
        else:
            if len(self.manifest(run, "val", "origin")) > 1:
                raise Unavailable("the validation images mix real and synthetic patients")
            share = (panel.epoch or 0) / panel.recipe["schedule.epochs"]
            schedule = self.facts(run, "training").get("parameters", {}).get("schedule", {})
            values = {
                seed: _loss_at(each["curve"], share, schedule.get("curve_points", 0))
                for seed, each in trainings.items()
            }
        if not values:
            raise Unavailable(f"the facts of the run {run} lack this measurement")
        return Sample(np.array([*values.values()], float)[:, None], tuple(map(int, values)))

    def sample(self, statement: Statement, panel: Panel, method: str, origin: str) -> Sample:
        run, key, read = panel.run_of(method), statement.key, statement.metric.read
        place = (run, panel.split, panel.set, panel.epoch, key, origin)
        if place not in self._samples:
            reader = self._task if read == "task" else self._scores
            self._samples[place] = (
                reader(run, panel, key, origin) if origin else self._training(run, panel, read)
            )
        return self._samples[place]

    def _gap(self, statement: Statement, contrast: Contrast, origin: str) -> tuple[Gap, set[str]]:
        metric = statement.metric

        def level(panel: Panel, method: str) -> float:
            return metric.factor * self.sample(statement, panel, method, origin).values.mean()

        terms = [
            (term, self.sample(statement, term.panel, term.method, origin))
            for term in statement.terms(contrast, level)
        ]
        seeds = sorted(set.intersection(*(set(sample.seeds) for _, sample in terms)))
        if not seeds:
            raise Unavailable("the runs have no seed in common")
        tables: dict[tuple, np.ndarray] = {}
        weights: dict[str, float] = defaultdict(float)
        images: dict[str, tuple] = {}
        for term, sample in terms:
            if images.setdefault(term.panel.title, sample.images) != sample.images:
                raise Unavailable(f"the runs of {term.panel.title} were scored on different images")
            # Panels of the same patients, such as two doses, are paired.
            units = tuple(sorted({(title(s), p) for s, p, _ in sample.images}))
            values = sample.values[[*map(sample.seeds.index, seeds)]]
            tables[units] = tables.get(units, 0) + term.weight * metric.factor * values
            weights[term.panel.run_of(term.method)] += abs(term.weight)
        sources = {image[0] for each in images.values() for image in each}
        if not origin:
            return Gap([table.T for table in tables.values()], 0), sources
        assumed = math.hypot(*weights.values()) * (metric.training_sd or math.nan)
        return Gap([*tables.values()], assumed), sources

    def _measure(self, statement: Statement, origin: str) -> Measured:
        gaps, sources = zip(
            *(self._gap(statement, c, origin) for c in statement.contrasts()), strict=True
        )
        shapes = [table.shape for gap in gaps for table in gap.tables]
        seeds, units = map(min, zip(*shapes, strict=True))
        counts = (seeds, units) if origin else (units, 0)
        return Measured([*gaps], origin, sorted(set().union(*sources)), *counts)

    def measure(self, statement: Statement) -> Measured:
        """Of one origin: real, unless only the synthetic units are enough for an interval."""
        found, reasons = [], []
        for origin in [""] if statement.metric.read in PER_TRAINING else ORIGINS:
            try:
                found.append(self._measure(statement, origin))
            except Unavailable as reason:
                reasons.append(reason)
        if not found:
            raise reasons[0]
        return next((each for each in found if each.units > 1), found[0])


def _by_unit(records: pd.DataFrame, metric: str, panel: Panel) -> Sample:
    if records.empty:
        raise Unavailable(f"there are no images for {panel.title}")
    titles = records["source"].map(title)
    means = records.groupby(["seed", titles, "patient"])[metric].mean(skipna=False)
    table = means.unstack(["source", "patient"]).sort_index(axis=1)
    images = sorted({*zip(records["source"], records["patient"], records["slice"], strict=True)})
    return Sample(table.to_numpy(float), tuple(table.index), tuple(images))


def _loss_at(curve: Sequence[dict[str, float]], share: float, points: int) -> float:
    """The validation error nearest to `share` of the schedule.

    A training that stopped before then kept its best weights, so its lowest error counts.
    """
    losses = [point["validation_l1_hu"] for point in curve] or [math.nan]
    point = max(1, round(share * max(points, len(losses))))
    return losses[point - 1] if point <= len(losses) else min(losses)
