"""The DenoMamba study as params.yaml lists it: its runs, their names and their caveats."""

from dataclasses import dataclass

import pandas as pd

from quietscan.data.layout import EXTERNAL
from quietscan.report.conventions import (
    CT_LABELS,
    INPUT,
    UNDER_TRAINED,
    data_sentence,
    how_to_fill,
)
from quietscan.report.results import count, sources
from quietscan.report.study import BaseStudy
from quietscan.report.table import Mark, Row

MIXED = "main-mixed"
LABELS = {
    **CT_LABELS,
    "redcnn": "RED-CNN",
    "n2n": "N2N",
    "edcnn": "EDCNN",
    "wgan": "WGAN",
    "dugan": "DU-GAN",
    "iddpm": "IDDPM",
    "uformer": "Uformer",
    "litformer": "LIT-Former",
    "vimednet": "ViMEDNet",
    "denomamba": "DenoMamba",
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
CHANNEL_SCAN = Mark(
    "our reading of the channel scan",
    "the paper leaves Eq. 13's details open, and the authors' released code scans no channels.",
    "§",
    "the result rests on our reading of the channel scan",
)
_GAIN = (
    "is parametrised with a gain that acts as a lower learning rate on two layers, which no "
    "baseline gets"
)
DAMPED_FUSION = Mark(
    "damped fusion",
    f"so that it trains at the paper's size, the fusion module {_GAIN}.",
    "¶",
    f"our fusion module {_GAIN}",
)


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


class Runs(BaseStudy):
    LABELS, DESCRIBED_ONLY = LABELS, ("n2n", "vimednet")

    def key(self, run: str) -> str:
        return run.removesuffix("-25").removesuffix("-10")

    def caveats(self, run: str) -> list[Mark]:
        model = self.result(run).method.model
        given = self.setup.network_arguments(model) | self.runs.get(run, {}).get("network", {})
        scans = given.get("channel", True) and given.get("mixer", "ssm") == "ssm"
        fuses = model in ("denomamba", "denomamba_released") and given.get("cfm", True)
        own = {CHANNEL_SCAN: model == "denomamba" and scans, DAMPED_FUSION: fuses}
        return [*super().caveats(run), *(mark for mark in own if own[mark])]

    def dose(self, pair_set: str) -> str:
        """The percentage that params.yaml gives the set, whatever its name says."""
        return f"{100 * self.setup.sets[pair_set]['dose']:g}"

    def heading(self, trial: Trial) -> str:
        if trial.scored_on == EXTERNAL:
            return f"{self.dose(trial.trained_on)}% dose, external test set"
        trained, scored = (f"{self.dose(s)}% dose" for s in (trial.trained_on, trial.scored_on))
        if trial.trained_on == trial.scored_on:
            return f"{trained}, {'validation' if trial.split == 'val' else 'test'} set"
        other = "" if cohort(trial.scored_on) == cohort(trial.trained_on) else " on another cohort"
        return f"Trained at {trained}, tested at {scored}{other}"

    def listed(self, split: str, data: str) -> list[str]:
        """The networks trained on the pair set `data` and scored on its `split`."""
        runs = {name: run for name, run in self.runs.items() if run["data"] == data}
        return [name for name, run in runs.items() if run["score"] in (split, f"{split}/{data}")]

    def compared(self, trained_on: str) -> list[str]:
        """The input, then the filters and networks of one pair set, in params.yaml's order."""
        filters = [n for n, f in self.filters.items() if f["data"] == trained_on and n != INPUT]
        return [INPUT, *filters, *self.listed("test", trained_on)]

    def origins(self, trial: Trial) -> list[str]:
        return self.result(INPUT).origins(trial.split, trial.scored_on)

    def scores(self, run: str, trial: Trial, origin: str) -> pd.DataFrame:
        return self.scores_at(run, (trial.split, trial.scored_on, origin))

    def data(self, trial: Trial, origin: str) -> str:
        """Where the images come from, and how they stand to the paper's data."""
        found = sources(self.scores(INPUT, trial, origin))
        if trial.scored_on == EXTERNAL:
            shared = self.external_facts(INPUT)["patients_left_out"]
            left_out = f", but for {count(shared, 'patient')} left out" * bool(shared)
            return (
                f"Beyond the paper: {', '.join(found)}. Compared by content, no scan is in the "
                f"training cohort{left_out}."
            )
        return data_sentence(origin, found, PAPER_SETS[cohort(trial.scored_on)])

    def _under_trained(self, run: str, trial: Trial, origin: str) -> bool:
        trained_on = self.runs[run]["data"]
        if trained_on != MIXED and trial.scored_on != EXTERNAL:  # which are at a dose that it knows
            trial = Trial(trained_on, trained_on, trial.split)
        origins = self.origins(trial)
        # Another cohort may have an origin that the training cohort lacks.
        judged = [origin] if origin in origins else origins
        return not all(self.beats_input(run, (trial.split, trial.scored_on, o)) for o in judged)

    def row(self, run: str, trial: Trial, origin: str) -> Row:
        """The run's label, marks and notes, without cells."""
        weak = run in self.runs and self._under_trained(run, trial, origin)
        return self.plain_row(run, [UNDER_TRAINED] * weak)

    def overall_row(self, run: str) -> Row:
        """With each mark that the run has in any section of the table of its dose."""
        data = (self.runs.get(run) or self.filters[run])["data"]
        trial = Trial(data, data)
        rows = [self.row(run, trial, origin) for origin in self.origins(trial) or ["real"]]
        return max(rows, key=lambda row: len(row.marks))
