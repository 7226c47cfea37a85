"""The OSSMDNet study as params.yaml lists it: its runs, its sets, their names and caveats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from quietscan.data.photo_sets import CLASSIFIED, CROPPED, TITLES, role
from quietscan.data.sources.catalogue import kind_of, title
from quietscan.errors import QuietscanError
from quietscan.report import conventions
from quietscan.report.claims.samples import Sample
from quietscan.report.conventions import INPUT
from quietscan.report.results import count, read_stored, sources
from quietscan.report.study import BaseStudy, Unfinished, Where
from quietscan.report.table import Row
from quietscan.studies.ossmdnet.confusion import TASK, Classification, compared_runs

FULL = "ossmdnet"
ABLATION_SIGMA = 50
LABELS = {
    INPUT: "Noisy input",
    "dncnn": "DnCNN",
    "drunet": "DRUNet",
    "scunet": "SCUNet",
    "restormer": "Restormer",
    "mambair": "MambaIR",
    FULL: "OSSMDNet",
    **{f"{FULL}-v{n}": f"OSSMDNet-v{n}" for n in range(1, 5)},
}
PAPER_SETS = {
    "natural": ("cbsd68", "kodak24", "mcmaster", "urban100"),
    "remote": ("aid", "dota", "whu-rs19"),
}
UNDER_TRAINED = replace(
    conventions.UNDER_TRAINED, meaning="on a set shown, its PSNR does not beat the noisy input's."
)


def described(source: str) -> str:
    """A manifest's `source` as a name for readers."""
    return "your own images" if kind_of(source) == "own" else title(source)


@dataclass(frozen=True)
class ScoredSet:
    """A test set with images. `replaces` is the paper's set that it is or stands in for."""

    name: str
    origin: str
    source: str
    images: int
    cropped: bool
    noisy: str  # the first filter that is scored on it, which holds its reference image

    @property
    def replaces(self) -> str:
        return role(self.name, self.source)

    @property
    def where(self) -> Where:
        return "test", self.name, self.origin

    @property
    def kind(self) -> str:
        return kind_of(self.source)

    @property
    def title(self) -> str:
        if self.name == CLASSIFIED:
            return "your scene"
        return f"yours for {TITLES[self.name]}" if self.kind == "own" else described(self.source)

    @property
    def text(self) -> str:
        facts = [count(self.images, f"{self.origin} image")]
        facts += ["centre only"] * self.cropped
        if self.kind == "stand-in":
            facts.append(f"a stand-in for {TITLES[self.replaces]}")
        return f"{self.title} ({', '.join(facts)})"


def missing_images(name: str) -> str:
    return f"No images for {TITLES[name]}: put them in data/sets/{name} and run make repro."


class Runs(BaseStudy):
    LABELS, DESCRIBED_ONLY = LABELS, (FULL,)

    def key(self, run: str) -> str:
        """The run's name without its domain and noise level, as the published tables have it."""
        entry = self.runs.get(run) or self.filters[run]
        return run.removesuffix(f"-{entry['sigma']:g}").removesuffix(f"-{entry['data']}")

    def sigmas(self, domain: str) -> list[float]:
        entries = [*self.filters.values(), *self.runs.values()]
        return sorted({entry["sigma"] for entry in entries if entry["data"] == domain})

    def noisy(self, domain: str, sigma: float) -> str | None:
        return next(iter(compared_runs(self.filters, {}, domain, sigma)), None)

    def _is_variant(self, run: str) -> bool:
        entry = self.runs.get(run, {})
        place = entry.get("model"), entry.get("data"), entry.get("sigma")
        return place == (FULL, "natural", ABLATION_SIGMA) and bool(entry.get("network"))

    def compared(self, domain: str, sigma: float) -> list[str]:
        """The noisy input, then the networks but for the ablations, in params.yaml's order."""
        runs = compared_runs(self.filters, self.runs, domain, sigma)
        return [run for run in runs if not self._is_variant(run)]

    def variants(self) -> list[str]:
        """The noisy input, the whole network, and each run that changes its `network`."""
        runs = compared_runs(self.filters, self.runs, "natural", ABLATION_SIGMA)
        return [run for run in runs if self.key(run) in (INPUT, FULL) or self._is_variant(run)]

    def _scored_sets(self) -> list[ScoredSet]:
        if not self.filters:
            if self.unfinished:
                raise Unfinished("no noisy input is scored yet")
            raise QuietscanError("params.yaml lists no filter of ossmdnet: add its noisy input")
        found = []
        for noisy in {f["data"]: name for name, f in reversed([*self.filters.items()])}.values():
            for (split, name, origin), scores in self.result(noisy).scores.items():
                if split == "test":
                    shown = sources(scores)
                    cropped = any(source.endswith(CROPPED) for source in shown)
                    found.append(ScoredSet(name, origin, shown[0], len(scores), cropped, noisy))
        return found

    def sets(self, domain: str) -> list[ScoredSet]:
        """In the order of the paper's tables."""
        roles = [*PAPER_SETS[domain], *[CLASSIFIED] * (domain == "remote")]
        found = self._scored_sets()
        return [each for name in roles for each in found if each.replaces == name]

    def set_for(self, name: str) -> ScoredSet | None:
        return next((each for each in self._scored_sets() if each.replaces == name), None)

    def scores(self, run: str, scored: ScoredSet) -> pd.DataFrame:
        return self.scores_at(run, scored.where, scored.noisy)

    def trained_on(self, domain: str) -> list[str]:
        """The sources of the domain's training images."""
        manifest = self.prepared(self.layout.splits / "train" / f"{domain}.csv")
        return sorted(set(pd.read_csv(manifest, dtype=str)["source"]))

    def data(self, domain: str, sets: Sequence[ScoredSet]) -> str:
        """Which images the networks learnt from, and which they are scored on."""
        trained = self.trained_on(domain)
        text = f"Trained on {', '.join(dict.fromkeys(map(described, trained)))}"
        if any(kind_of(source) == "stand-in" for source in trained):
            text += f" (standing in for {'DOTA' if domain == 'remote' else 'DIV2K and Flickr2K'})"
        return f"{text}. Tested on {'; '.join(each.text for each in sets) or 'nothing'}."

    def row(self, run: str, sets: Sequence[ScoredSet]) -> Row:
        """The run's label, marks and notes, without cells."""
        weak = False
        if (entry := self.runs.get(run)) and (noisy := self.noisy(entry["data"], entry["sigma"])):
            gains = (self.scores(run, s)["psnr"] - self.scores(noisy, s)["psnr"] for s in sets)
            weak = not all(gain.mean(skipna=False) > 0 for gain in gains)
        return self.plain_row(run, [UNDER_TRAINED] * weak)

    def classification(self) -> Classification:
        return read_stored(Classification, self.task_file(TASK))

    def task_scores(self, run: str, origin: str) -> Sample | None:
        measured = self.layout.task(TASK).is_file() and f"task@{TASK}" not in self.unfinished
        task = self.classification() if measured else None
        if not task or run not in task.confusion or task.origin != origin:
            return None
        values = np.reshape(task.relative(run), (2, 1, 1))
        lines = self.result(run).records
        scene = [(source, task.scene, 0) for source in lines["source"][lines["set"] == task.set]]
        return Sample({"accuracy": values[0], "kappa": values[1]}, (0,), tuple(scene[:1]))

    def classified(self) -> ScoredSet:
        name = self.classification().set
        for each in self.sets("remote"):
            if each.name == name:
                return each
        raise QuietscanError(f"{self.layout.task(TASK)} is of other images: run `make repro`")
