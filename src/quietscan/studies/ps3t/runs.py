"""The PS³T study as params.yaml lists it: its runs, their names and their caveats."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from quietscan.report.blocks import steps_note
from quietscan.report.conventions import (
    CT_LABELS,
    INPUT,
    UNDER_TRAINED,
    data_sentence,
    how_to_fill,
)
from quietscan.report.results import sources
from quietscan.report.study import BaseStudy
from quietscan.report.table import Row
from quietscan.studies.ps3t.compared import ABLATIONS

PROPOSED = "ps3t"
ANATOMIES = ("abdomen", "head", "chest")  # as Tables 2-4 and 5-7 order them
SETS = ("train/all", "val/all", *(f"test/{anatomy}" for anatomy in ANATOMIES))
LABELS = {
    **CT_LABELS,
    "drl": "DRL",
    "sadiff": "SADiff",
    "gedformer": "GEDFormer",
    PROPOSED: "PS³T",
    "vit": "Baseline ViT",
    "no-transformer": "PS³ (no T)",
    "no-state-space": "PT (no S³)",
    "mse-only": "PS³T, MSE only",
}
_HOW = re.compile(r" \(([^()]+)\)$")
UNITS = {"patient": ["source", "patient"], "slice": ["source", "patient", "slice"]}


def label(run: str) -> str:
    return LABELS.get(run, run)


def titles(found: Sequence[str]) -> list[str]:
    """A manifest's sources, without how their sinograms were made."""
    return [*dict.fromkeys(_HOW.sub("", source) for source in found)]


def sinogram_source(found: Sequence[str]) -> str:
    """How the sinograms were made, which a manifest's `source` says in its last brackets."""
    kinds = {kind for source in found for kind in _HOW.findall(source)}
    return " and ".join(sorted(kinds)) or "not recorded"


class Runs(BaseStudy):
    LABELS, DESCRIBED_ONLY = LABELS, ("sadiff", "gedformer", PROPOSED)

    @cached_property
    def manifest(self) -> pd.DataFrame:
        """Every slice of every split."""
        files = [self.layout.splits / f"{name}.csv" for name in SETS]
        found = [self.prepared(files[0]), *(file for file in files[1:] if file.is_file())]
        return pd.concat(pd.read_csv(file, dtype=str, keep_default_na=False) for file in found)

    def networks(self, ablations: bool) -> list[str]:
        """The ablations and then PS³T, or all other runs in params.yaml's order."""
        if ablations:
            return [run for run in (*ABLATIONS, PROPOSED) if run in self.runs]
        return [run for run in self.runs if run not in ABLATIONS]

    def compared(self, anatomy: str, ablations: bool = False) -> list[str]:
        """The input, then the filters and networks that are scored on the anatomy's test set."""
        filters = [] if ablations else [name for name in self.filters if name != INPUT]
        covering = ("test", f"test/{anatomy}")
        tested = [run for run in self.networks(ablations) if self.runs[run]["score"] in covering]
        return [INPUT, *filters, *tested]

    def origins(self, anatomy: str) -> list[str]:
        return self.result(INPUT).origins("test", anatomy)

    def scores(self, run: str, anatomy: str, origin: str) -> pd.DataFrame:
        return self.scores_at(run, ("test", anatomy, origin))

    def by_seed(self, run: str, anatomy: str, origin: str, metric: str, unit: str) -> np.ndarray:
        """(seeds, units): the metric's mean for each "patient", or for each "slice"."""
        self.scores(run, anatomy, origin)
        lines = self.result(run).records
        lines = lines[
            (lines["split"] == "test") & (lines["set"] == anatomy) & (lines["origin"] == origin)
        ]
        means = lines.groupby(["seed", *UNITS[unit]])[metric].mean(skipna=False)
        return means.unstack("seed").to_numpy().T

    def data(self, anatomy: str, origin: str) -> str:
        """Where the images and their sinograms come from."""
        found = sources(self.scores(INPUT, anatomy, origin))
        sentence = data_sentence(origin, titles(found), f"Mayo {anatomy}")
        return f"{sentence} Sinograms: {sinogram_source(found)}."

    def missing(self, anatomy: str) -> str:
        if anatomy in set(self.manifest["anatomy"]):
            return f"No results: the {anatomy} cohort has too few patients to give one to the test."
        return f"No results: the {anatomy} cohort has no images. {how_to_fill(anatomy)}"

    def row(self, run: str, places: Sequence[tuple[str, str]] | None = None) -> Row:
        """The run's label, marks and notes, without cells.

        It is under-trained if it loses to the input at any (anatomy, origin) of `places`: by
        default, wherever it is scored.
        """
        if places is None:
            scored = self.result(run).scores
            places = [(anatomy, origin) for split, anatomy, origin in scored if split == "test"]
        weak = run in self.runs and not all(self.beats_input(run, ("test", *at)) for at in places)
        return self.plain_row(run, [UNDER_TRAINED] * weak)

    def overall_row(self, run: str) -> Row:
        return self.row(run)

    def steps_note(self, runs: Sequence[str]) -> list[str]:
        """Networks that had the same epochs were trained alike, wherever each stopped early."""
        kept = {run: self.result(run).method.steps for run in runs if run in self.runs}
        recipes = [self.facts(run)["training"]["parameters"] for run in kept]
        epochs = {recipe["schedule"]["epochs"] for recipe in recipes}
        if len(epochs) != 1 or None in epochs:
            return steps_note((label(run), steps) for run, steps in kept.items())
        listed = "; ".join(f"{label(run)} {steps:,}" for run, steps in kept.items())
        return [f"Each network had up to {min(epochs)} epochs. Steps kept: {listed}."]
