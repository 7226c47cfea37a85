"""Our numbers for a claim, from the files that git tracks."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from quietscan.report.claims.paper import Panel
from quietscan.report.claims.rules import Folds, Gap
from quietscan.report.claims.samples import Sample, by_unit
from quietscan.report.claims.statements import Contrast, Statement
from quietscan.report.study import EXTERNAL_SET, BaseStudy

ORIGINS = ("real", "synthetic")
# Metrics of a training as a whole, which no patient or scene has a value of.
PER_TRAINING = ("curve", "seconds", "hours", "parameters")


class Unavailable(Exception):
    """Something that a claim needs is not there. The message is the verdict's reason."""


class NoImages(Unavailable):
    """Of one origin, which is the less telling reason if the other origin has its own."""


@dataclass(frozen=True)
class Measured:
    """A gap for each of a statement's contrasts. `origin` is empty if no image is scored."""

    gaps: list[Gap]
    origin: str
    sources: list[str]
    seeds: int
    units: int


def _column(path: Path, name: str) -> set[str]:
    return set(pd.read_csv(path, dtype=str, usecols=[name])[name]) if path.is_file() else set()


def _loss_at(curve: Sequence[dict[str, float]], share: float, points: int) -> float:
    """The validation error nearest to `share` of the schedule.

    A training that stopped before then kept its best weights, so its lowest error counts.
    """
    losses = [point["validation_l1_hu"] for point in curve] or [math.nan]
    point = max(1, round(share * max(points, len(losses))))
    return losses[point - 1] if point <= len(losses) else min(losses)


class Evidence:
    def __init__(self, study: BaseStudy) -> None:
        self.study, self.layout = study, study.layout
        self._samples = functools.cache(lambda run: by_unit(self.study.result(run).records))
        self._facts = functools.cache(self.study.facts)
        self._column = functools.cache(_column)

    def _require(self, run: str) -> None:
        if why := self.study.unfinished.get(run):
            raise Unavailable(f"the run {run} {why}")
        if run not in self.study.runs and run not in self.study.filters:
            raise Unavailable(f"params.yaml does not list the run {run}")
        if not (self.layout.metrics(run).is_file() and self.layout.records(run).is_file()):
            raise Unavailable(f"the run {run} has not been evaluated")

    def facts(self, run: str, stage: str) -> dict[str, Any]:
        return self._facts(run).get(stage, {}) if self.layout.facts(run).is_file() else {}

    def manifest(self, run: str, split: str, column: str) -> set[str]:
        """The distinct values in the manifest of what the run was trained or validated on."""
        name = self.study.result(run).method.trained_on
        return self._column(self.study.manifests(split, str(name))[0], column)

    def folds(self, run: str, split: str, name: str, sample: Sample) -> Folds | None:
        if len(files := self.study.manifests(split, name)) < 2:
            return None
        held_out = {p: n for n, file in enumerate(files) for p in self._column(file, "patient")}
        if not held_out.keys() >= {patient for _, patient in sample.units}:
            raise Unavailable(f"the run {run} was scored on other folds than today's")
        folds = [held_out[patient] for _, patient in sample.units]
        trained_on = self._column(self.study.manifests("train", name)[0], "patient")
        return Folds(folds, len(trained_on) or len(folds)) if len(set(folds)) > 1 else None

    def scores(self, run: str, panel: Panel, origin: str) -> Sample | None:
        """Of the panel's set, or of the sets that stand in for it."""
        return self._samples(run).get((panel.split, panel.set, origin))

    def _per_training(self, run: str, panel: Panel, read: str) -> dict[str, float]:
        training = self.facts(run, "training")
        seeds = training.get("seeds", {})
        if read == "parameters":
            return {"0": self.study.result(run).method.parameters}
        if read == "seconds":
            seconds = self.facts(run, "evaluation").get("seconds_per_image")
            return {"0": seconds} if seconds else {}
        if read == "hours":
            return {seed: own["seconds"] / 3600 for seed, own in seeds.items() if "seconds" in own}
        if len(self.manifest(run, "val", "origin")) > 1:
            raise Unavailable("the validation images mix real and synthetic patients")
        share = (panel.epoch or 0) / float(panel.recipe["schedule.epochs"])
        points = training.get("parameters", {}).get("schedule", {}).get("curve_points", 0)
        return {seed: _loss_at(own["curve"], share, points) for seed, own in seeds.items()}

    def _sample(self, statement: Statement, panel: Panel, method: str, origin: str) -> Sample:
        run, read = panel.run_of(method), statement.metric.read
        self._require(run)
        if read in PER_TRAINING:
            if not (values := self._per_training(run, panel, read)):
                raise Unavailable(f"the facts of the run {run} lack this measurement")
            return Sample({statement.key: np.c_[[*values.values()]]}, tuple(map(int, values)))
        if read == "task":
            sample = self.study.task_scores(run, origin)
        else:
            sample = self.scores(run, panel, origin)
        if statement.external and (why := self.study.unfinished.get(EXTERNAL_SET)):
            raise Unavailable(f"{EXTERNAL_SET} {why}")
        if sample is None and statement.external:
            raise Unavailable(f"the run {run} has not been scored on the external test set")
        if sample is None:
            raise NoImages(f"there are no images for {panel.title}")
        return sample

    def _gap(self, statement: Statement, contrast: Contrast, origin: str) -> tuple[Gap, set[str]]:
        key, metric = statement.key, statement.metric

        def level(panel: Panel, method: str) -> float:
            return metric.factor * self._sample(statement, panel, method, origin).values[key].mean()

        terms = [
            (term, self._sample(statement, term.panel, term.method, origin))
            for term in statement.terms(contrast, level)
        ]
        seeds = sorted(set.intersection(*(set(sample.seeds) for _, sample in terms)))
        if not seeds:
            raise Unavailable("the runs have no seed in common")
        tables: dict[tuple, np.ndarray] = {}
        folds: dict[tuple, Folds | None] = {}
        images: dict[str, tuple] = {}
        for term, sample in terms:
            if images.setdefault(term.panel.title, sample.images) != sample.images:
                raise Unavailable(f"the runs of {term.panel.title} were scored on different images")
            values = sample.values[key][[*map(sample.seeds.index, seeds)]]
            # Panels of the same patients, such as two doses, are paired.
            tables[sample.units] = (
                tables.get(sample.units, 0) + term.weight * metric.factor * values
            )
            if origin and sample.units not in folds:
                panel = term.panel
                run = panel.run_of(term.method)
                folds[sample.units] = self.folds(run, panel.split, panel.set, sample)
        sources = {source for _, sample in terms for source in sample.sources}
        if not origin:
            return Gap([table.T for table in tables.values()], 0), sources
        assumed = 0 if statement.claim.kind == "value" else statement.assumed_sd(contrast)
        pooled = {n: own for n, own in enumerate(folds.values()) if own}
        return Gap([*tables.values()], assumed, pooled), sources

    def _measure(self, statement: Statement, origin: str) -> Measured:
        found = [self._gap(statement, contrast, origin) for contrast in statement.contrasts()]
        gaps, sources = zip(*found, strict=True)
        seeds, units = map(min, zip(*(t.shape for gap in gaps for t in gap.tables), strict=True))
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
            raise min(reasons, key=lambda reason: isinstance(reason, NoImages))
        return next((each for each in found if each.units > 1), found[0])
