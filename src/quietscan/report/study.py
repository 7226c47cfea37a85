"""The interface of a study. docs/contributing.md shows the least that one must fill in."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from quietscan.data.folds import folds_of, in_fold
from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST
from quietscan.errors import QuietscanError
from quietscan.files import same_digest
from quietscan.report.canvas import Canvas
from quietscan.report.claims.cross_checks import CrossCheck
from quietscan.report.claims.paper import Paper
from quietscan.report.claims.reading import read_paper
from quietscan.report.claims.samples import Sample
from quietscan.report.conventions import INPUT, OUR_READING, REDUCED
from quietscan.report.results import Result, existing
from quietscan.report.setup import Setup
from quietscan.report.table import Mark, Row, Section, Table

# A paper's number, or a word for something that the paper does not have.
Name = int | str
Where = tuple[str, str, str]  # split, set, origin
EXTERNAL_SET = "the external test set"  # its name among what is unfinished
POOLED = (
    "A cross-validated cohort's patients are pooled over {} folds. Tests in this table take them "
    "as independent; the verdicts also allow for the folds' shared training patients."
)


class Unfinished(QuietscanError):
    """What was asked for is not made yet, so a partial report goes on without it."""


def stem(kind: str, name: Name) -> str:
    """The file name of a table or figure: table1, figure-quality."""
    return f"{kind}{name}" if isinstance(name, int) else f"{kind}-{name}"


@dataclass(frozen=True)
class Scene:
    """What a slider on the page compares: `rows`, the input first. Photographs have no window."""

    heading: str
    text: str
    where: Where
    rows: Sequence[Row]
    window: tuple[float, float] | None = None


class BaseStudy:
    """Reads a run's files when it is first asked for, so a table needs only its own runs."""

    NAME: ClassVar[str]  # as the paper writes it
    TABLES: ClassVar[Mapping[Name, str]]  # titles, in the paper's order
    FIGURES: ClassVar[Mapping[Name, str]]
    LABELS: ClassVar[Mapping[str, str]] = {}  # by `key`
    DESCRIBED_ONLY: ClassVar[Sequence[str]] = ()  # models of which we found no public code

    def __init__(self, setup: Setup) -> None:
        self.setup, self.layout = setup, setup.layout
        self.filters, self.runs = setup.filters, setup.runs
        self.unfinished = setup.unfinished
        self.asked: set[str] = set()  # the methods whose results have been used
        self._results: dict[str, Result] = {}

    # Every study has these.

    def table(self, name: Name) -> Table:
        raise NotImplementedError

    def figure(self, name: Name) -> Canvas:
        raise NotImplementedError

    # A study may have these.

    def cross_checks(self) -> Iterable[CrossCheck]:
        """The paper's numbers against one another. Its claims are checked without this."""
        return ()

    def scenes(self) -> Iterable[Scene]:
        return ()

    def task_scores(self, run: str, origin: str) -> Sample | None:
        """The run's values of the metrics that claims.yaml reads from a task."""
        return None

    def key(self, run: str) -> str:
        """The run's method, as the published tables call it."""
        return run

    def caveats(self, run: str) -> list[Mark]:
        """What sets our network apart from the paper's at any size. Its verdicts say it too."""
        return [OUR_READING] * (self.result(run).method.model in self.DESCRIBED_ONLY)

    def overall_row(self, run: str) -> Row:
        """The run's row as another study shows it."""
        return self.plain_row(run)

    # And it is given these.

    @cached_property
    def paper(self) -> Paper:
        return read_paper(self.layout.study)

    def _require_finished(self, run: str) -> None:
        if run in self.unfinished:
            raise Unfinished(f"{run} {self.unfinished[run]}")

    def result(self, run: str) -> Result:
        self._require_finished(run)
        self.asked.add(run)
        if run not in self._results:
            self._results[run] = Result.read(self.layout, run, bool(self.external_facts(run)))
        return self._results[run]

    def external_facts(self, run: str) -> dict[str, Any]:
        """Of the run's scoring on today's external test set, with its weights and code, or none."""

        def scored(layout: Layout, name: str) -> dict[str, Any]:
            file = layout.facts(name)
            return json.loads(file.read_bytes()).get("evaluation", {}) if file.is_file() else {}

        settings = {} if EXTERNAL_SET in self.unfinished else self.setup.external
        listed = settings and run in (INPUT, *settings["runs"])
        if not (listed and (facts := scored(self.layout.external, run))):
            return {}
        own = {} if run == INPUT else scored(self.layout, run)
        used, trained = facts.get("weights", {}), own.get("weights", {})
        same_weights = all(same_digest(used[key], trained.get(key)) for key in used)
        same_images = facts["data"] == scored(self.layout.external, INPUT).get("data")
        return (
            facts if same_weights and same_images and facts.get("code") == own.get("code") else {}
        )

    def task_file(self, name: str) -> Path:
        if why := self.unfinished.get(f"task@{name}"):
            raise Unfinished(f"the task {name} {why}")
        return self.layout.task(name)

    def manifests(self, split: str, name: str) -> list[Path]:
        """Of each fold of a set. `make quick` makes no copies, so it reads the set's own."""
        own, copy = self.layout.pairs(split, name), self.layout.splits / split / name
        if not self.layout.archived and (own / MANIFEST).is_file():
            return [in_fold(own, fold) / MANIFEST for fold in folds_of(own)]
        return [copy.with_suffix(".csv"), *sorted(copy.glob("fold-*.csv"))]

    def prepared(self, manifest: Path) -> Path:
        """`manifest`, which may still be to come while the study is unfinished."""
        if self.unfinished and not manifest.is_file():
            raise Unfinished(f"{manifest} is not made yet")
        return existing(manifest)

    def scores_at(self, run: str, where: Where, noisy: str = INPUT) -> pd.DataFrame:
        """The run's scores, which must be of the very images that the `noisy` input's are."""
        scores = self.result(run).scores.get(where)
        if scores is None or not scores.index.equals(self.result(noisy).scores[where].index):
            raise QuietscanError(
                f"{self.layout.records(run)} and {self.layout.records(noisy)} hold different "
                f"{where[2]} images of {where[0]}/{where[1]}: run `make repro`"
            )
        return scores

    def beats_input(self, run: str, where: Where) -> bool:
        """For CT: by mean soft-tissue PSNR, which decides the mark "under-trained"."""
        ours, noisy = (self.scores_at(r, where)["psnr_soft"] for r in (run, INPUT))
        return bool(ours.mean(skipna=False) > noisy.mean())

    def sample(self, run: str, where: Where, reference: bool = False) -> np.ndarray:
        """The run's version of the image shown of a set. The noisy input has its `reference`."""
        self._require_finished(run)
        name = ".".join([*where, *["reference"] * reference, "npy"])
        return np.load(existing(self.layout.samples(run) / name))

    def facts(self, run: str) -> dict[str, Any]:
        """The run's provenance: its `evaluation` and, for a network, its `training`."""
        self._require_finished(run)
        return json.loads(existing(self.layout.facts(run)).read_bytes())

    def network(self, model: str) -> Any:
        """The model at this scale's size, without weights, for a diagram."""
        import torch  # only diagrams wait for it

        from quietscan.models.registry import build_model

        with torch.device("meta"):
            return build_model(model, **self.setup.network_arguments(model))

    def label(self, run: str) -> str:
        return self.LABELS.get(self.key(run), self.key(run))

    def plain_row(self, run: str, marks: Sequence[Mark] = ()) -> Row:
        """The run's label, notes, and its network's marks before `marks`, without cells."""
        method = self.result(run).method
        reduced = [REDUCED] * (method.steps > 0 and not method.paper_size)
        found = [*self.caveats(run), *reduced, *marks]
        return Row(run, self.label(run), {}, found, notes=method.notes)

    def titled(
        self, name: Name, text: str, sections: Sequence[Section], notes: Sequence[str] = ()
    ) -> Table:
        """The table `name`, under its title and scale."""
        scale, paper = self.layout.scale, f"{self.NAME}, Table {name}: " * isinstance(name, int)
        text += " The run is not over, so rows may be missing." * bool(self.unfinished)
        if (
            folds := max((len(self.manifests("train", s)) for s in self.setup.sets), default=1)
        ) > 1:
            notes = [*notes, POOLED.format(folds)]
        return Table(paper + self.TABLES[name], scale, f"Scale: {scale}. {text}", sections, notes)
