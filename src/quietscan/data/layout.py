"""Where each product of the graph lives. dvc.yaml spells out the same paths."""

from dataclasses import dataclass, replace
from pathlib import Path

from quietscan.data.folds import in_fold

EXTERNAL = "external"  # the name of the external test set


def weights_key(seed: int | str, fold: int) -> str:
    """What provenance calls the weights of one seed and fold."""
    return f"{seed}/fold-{fold}" if fold > 1 else str(seed)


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

    def run(self, run: str, repeat: int = 0, fold: int = 1) -> Path:
        """The folder of the run's weights and curve. Each further fold and seed has one inside."""
        folder = in_fold(Path("runs", self.scale, self.study, run), fold)
        return folder / f"repeat-{repeat}" if repeat else folder

    def weights(self, run: str, repeat: int = 0, fold: int = 1) -> Path:
        return self.run(run, repeat, fold) / "weights.safetensors"

    def checkpoint(self, run: str, repeat: int = 0, fold: int = 1) -> Path:
        """Outside the stage's outputs, which DVC deletes before it runs the stage."""
        name = run + f"+{repeat}" * bool(repeat) + f"+fold-{fold}" * (fold > 1)
        return Path(".work", "checkpoints", self.scale, self.study, f"{name}.safetensors")

    def saved_scores(self, run: str) -> Path:
        """Each batch that the run has been scored on; outside the stage's outputs too."""
        return Path(".work", "scores", self.scale, self.study, run)

    def failure(self, stage: str) -> Path:
        """Why the stage last stopped, if it has not been started since."""
        return Path(".work", "failures", self.scale, f"{stage}.json")

    def sweep_log(self, experiment: str) -> Path:
        return Path(".work", "sweeps", self.scale, f"{experiment}.log")

    def marker(self, key: str) -> Path:
        """Changes with a method's results. A row's stage can find it without knowing the study."""
        return self.data / "methods" / f"{key}.json"

    def row(self, comparison: str, key: str) -> Path:
        return self.data / "rows" / comparison / f"{key}.json"

    def samples(self, run: str) -> Path:
        return self.data / "samples" / self.study / run

    def facts(self, run: str) -> Path:
        """The times, hashes, curves and versions of the run's training and evaluation."""
        return self.provenance(run) if self.archived else self.samples(run) / "facts.json"

    def provenance(self, run: str) -> Path:
        return self.reports / "provenance" / self.study / f"{run}.json"

    @property
    def unfinished(self) -> Path:
        """What a report that was made before the graph's end lacks of the study, and why."""
        return self.provenance("unfinished").with_suffix(".csv")

    @property
    def checksums(self) -> Path:
        """Of the study's metric, record and split files, for `sha256sum -c`."""
        return self.provenance("any").with_name("SHA256SUMS")

    @property
    def external(self) -> "ExternalLayout":
        return ExternalLayout(self.scale, self.results, self.study, self.archived)

    def for_comparison(self, name: str) -> "ComparisonLayout":
        return ComparisonLayout(self.scale, self.results, self.study, True, name)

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


class ExternalLayout(Layout):
    """The external test set, and the results on it. Provenance holds a copy of those."""

    def pairs(self, *split_and_set: str) -> Path:
        return self.data.joinpath(EXTERNAL, *split_and_set)

    def scored(self, *below: str) -> Path:
        if self.archived:
            return self.reports.joinpath("provenance", self.study, EXTERNAL, *below)
        return super().scored(EXTERNAL, *below)

    def saved_scores(self, run: str) -> Path:
        return super().saved_scores(f"{run}+{EXTERNAL}")

    def samples(self, run: str) -> Path:
        """No figure shows these."""
        return self.saved_scores(run) / "samples"

    def metrics(self, run: str) -> Path:
        return self.scored(run, "metrics.json")

    def facts(self, run: str) -> Path:
        return self.scored(run, "facts.json")

    def provenance(self, run: str) -> Path:
        return self.facts(run)

    @property
    def splits(self) -> Path:
        return self.scored("input", "splits")


@dataclass(frozen=True)
class ComparisonLayout(Layout):
    """A comparison keeps its own provenance and manifests, as it may be all that has been run."""

    name: str = ""

    @property
    def report(self) -> Path:
        """The folder of its figures, and the stem of its table's files."""
        return self.reports / "comparisons" / self.name

    def provenance(self, run: str) -> Path:
        return self.report / "provenance" / f"{run}.json"

    @property
    def splits(self) -> Path:
        return self.report / "splits"
