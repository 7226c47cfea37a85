"""Where each product of the graph lives. dvc.yaml spells out the same paths."""

from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    """With `archived`, each run's facts are read from its provenance, which git keeps."""

    scale: str
    results: str = "reports"
    study: str = ""
    archived: bool = False

    def of(self, study: str) -> "Layout":
        return replace(self, study=study)

    @property
    def data(self) -> Path:
        return Path("data", self.scale)

    @property
    def reports(self) -> Path:
        return Path(self.results, self.scale)

    @property
    def report(self) -> Path:
        """The study's tables and figures."""
        return self.reports / self.study

    def cohort(self, name: str) -> Path:
        return self.data / "cohorts" / name

    def pairs(self, *split_and_set: str) -> Path:
        return self.data.joinpath("pairs", self.study, *split_and_set)

    def scored(self, *below: str) -> Path:
        """Small files that change with the study's results, for later stages to depend on."""
        return self.data.joinpath("scored", self.study, *below)

    def run(self, run: str, repeat: int = 0) -> Path:
        """The folder of the run's weights and curve. Each further seed has one inside it."""
        return Path("runs", self.scale, self.study, run, f"repeat-{repeat}" if repeat else "")

    def weights(self, run: str, repeat: int = 0) -> Path:
        return self.run(run, repeat) / "weights.safetensors"

    def checkpoint(self, run: str, repeat: int = 0) -> Path:
        """Outside the stage's outputs, which DVC deletes before it runs the stage."""
        name = f"{run}+{repeat}" if repeat else run
        return Path(".work", "checkpoints", self.scale, self.study, f"{name}.safetensors")

    def saved_scores(self, run: str) -> Path:
        """What an unfinished evaluation has scored; outside the stage's outputs too."""
        return Path(".work", "scores", self.scale, self.study, run)

    def samples(self, run: str) -> Path:
        return self.data / "samples" / self.study / run

    def facts(self, run: str) -> Path:
        """The times, hashes, curves and versions of the run's training and evaluation."""
        return self.provenance(run) if self.archived else self.samples(run) / "facts.json"

    def provenance(self, run: str) -> Path:
        return self.reports / "provenance" / self.study / f"{run}.json"

    @property
    def splits(self) -> Path:
        """Copies of the study's manifests, for auditors."""
        return self.reports / "splits" / self.study

    def metrics(self, run: str) -> Path:
        return self.reports / "metrics" / self.study / f"{run}.json"

    def records(self, run: str) -> Path:
        return self.metrics(run).with_suffix(".csv")

    def task(self, name: str) -> Path:
        """Measurements that span several runs, such as a downstream task's."""
        return self.reports / "metrics" / self.study / "tasks" / f"{name}.json"
