"""The DenoMamba study as params.yaml lists it: its runs, their names and their caveats."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import REAL_LOW_DOSE
from quietscan.pipeline import params
from quietscan.report.conventions import (
    CT_LABELS,
    INPUT,
    UNDER_TRAINED,
    data_sentence,
    how_to_fill,
    network_marks,
)
from quietscan.report.conventions import without_dose as method
from quietscan.report.ct_study import CTStudy
from quietscan.report.results import sources
from quietscan.report.study import Name
from quietscan.report.table import Row

MIXED = "main-mixed"
LABELS = {
    **CT_LABELS,
    "denomamba-mixed": "DenoMamba, dose-conditioned",
    "ablation-full": "DenoMamba",
    "vit-down": "w ViT+down",
    "vit-patch": "w ViT+patch",
    "vit-efficient": "w eff. ViT",
    "no-spatial": "w/o spa. SSM",
    "no-channel": "w/o cha. SSM",
    "no-cfm": "w/o CFM",
    "no-gcn": "w/o GCN",
    "no-identity": "w/o Iden.",
    "released": "Released network",
}
PAPER_SETS = {"main": "AAPM", "piglet": "Piglet"}


@dataclass(frozen=True)
class Trial:
    """Models trained on one pair set, such as "main-25", and scored on a split of another."""

    trained_on: str
    scored_on: str
    split: str = "test"


def cohort(pair_set: str) -> str:
    return pair_set.rpartition("-")[0]


def papers_dose(pair_set: str) -> str:
    """The percentage in the set's name."""
    return pair_set.rpartition("-")[2]


def missing_images(pair_set: str) -> str:
    name = cohort(pair_set)
    return f"No results: the {name} cohort has no images. {how_to_fill(name)}"


TABLES: dict[Name, str] = {
    1: "Denoising at the higher dose",
    2: "Denoising at the lower dose",
    3: "Generalisation to another cohort",
    4: "Generalisation to another dose",
    5: "Transformers in place of the state-space modules",
    6: "Ablation of the FuseSSM block's modules",
    7: "Stages, widths and depths",
}
FIGURES: dict[Name, str] = {
    1: "The hourglass network",
    2: "The FuseSSM block",
    3: "Denoised slices at the higher dose",
    4: "Denoised slices at the lower dose",
    5: "Denoised slices of another cohort and of another dose",
}


class Study(CTStudy):
    NAME, TABLES, FIGURES = "DenoMamba", TABLES, FIGURES

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.sets = params.read("sets", dict[str, dict[str, Any]])

    def dose(self, pair_set: str) -> str:
        """The percentage that params.yaml gives the set, whatever its name says."""
        return f"{100 * self.sets[pair_set]['dose']:g}"

    def heading(self, trial: Trial) -> str:
        trained, scored = (f"{self.dose(s)}% dose" for s in (trial.trained_on, trial.scored_on))
        if trial.trained_on == trial.scored_on:
            return f"{trained}, {'validation' if trial.split == 'val' else 'test'} set"
        other = "" if cohort(trial.scored_on) == cohort(trial.trained_on) else " on another cohort"
        return f"Trained at {trained}, tested at {scored}{other}"

    def listed(self, split: str, data: str) -> list[str]:
        """The networks trained on the pair set `data` and scored on `split`."""
        runs = {name: run for name, run in self.runs.items() if run["data"] == data}
        return [name for name, run in runs.items() if run["score"].partition("/")[0] == split]

    def compared(self, trained_on: str) -> list[str]:
        """The input, then the filters and networks of one pair set, in params.yaml's order."""
        filters = [n for n, f in self.filters.items() if f["data"] == trained_on and n != INPUT]
        return [INPUT, *filters, *self.listed("test", trained_on)]

    def origins(self, trial: Trial) -> list[str]:
        return self.result(INPUT).origins(trial.split, trial.scored_on)

    def scores(self, run: str, trial: Trial, origin: str) -> pd.DataFrame:
        return self.scores_at(run, (trial.split, trial.scored_on, origin))

    def sources(self, trial: Trial) -> list[str]:
        return [s for o in self.origins(trial) for s in sources(self.scores(INPUT, trial, o))]

    def has_real_low_dose(self, trial: Trial) -> bool:
        return all(source.endswith(REAL_LOW_DOSE) for source in self.sources(trial))

    def data(self, trial: Trial, origin: str) -> str:
        """Where the images come from, and how they stand to the paper's data."""
        found = sources(self.scores(INPUT, trial, origin))
        return data_sentence(origin, found, PAPER_SETS[cohort(trial.scored_on)])

    def _under_trained(self, run: str, trial: Trial, origin: str) -> bool:
        trained_on = self.runs[run]["data"]
        if trained_on != MIXED:  # which has seen every dose
            trial = Trial(trained_on, trained_on, trial.split)
        origins = self.origins(trial)
        # Another cohort may have an origin that the training cohort lacks.
        judged = [origin] if origin in origins else origins
        return not all(self.beats_input(run, (trial.split, trial.scored_on, o)) for o in judged)

    def row(self, run: str, trial: Trial, origin: str) -> Row:
        """The run's label, marks and notes, without cells."""
        facts = self.result(run).method
        weak = run in self.runs and self._under_trained(run, trial, origin)
        marks = [*network_marks(facts), *[UNDER_TRAINED] * weak]
        return Row(run, LABELS.get(method(run), method(run)), {}, marks, notes=facts.notes)
