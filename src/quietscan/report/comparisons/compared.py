"""The methods of one comparison, and their results."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from quietscan.data.sources.catalogue import kind_of
from quietscan.errors import QuietscanError
from quietscan.evaluation.measures import Measures
from quietscan.evaluation.schema import Method
from quietscan.report.claims.evidence import ORIGINS, Evidence
from quietscan.report.claims.rules import Folds
from quietscan.report.claims.samples import Sample, by_unit
from quietscan.report.results import count
from quietscan.report.study import BaseStudy
from quietscan.report.table import Mark, Row

OUTSIDE = Mark(
    "made elsewhere",
    "it was not trained here, so its training data is unknown and may include these test images.",
    "◊",
)


@dataclass(frozen=True)
class Entrant:
    """One method: its `row` without cells, and its provenance as `facts`."""

    row: Row
    method: Method
    facts: Mapping[str, Any]

    @property
    def measures(self) -> Measures:
        return Measures(**self.facts["measures"])

    @property
    def training(self) -> Mapping[str, Any]:
        """Empty unless it was trained here."""
        return self.facts.get("training", {})


@dataclass(frozen=True)
class Tested:
    """The images of one origin in one test set, and each method's scores by its run's name."""

    name: str
    origin: str
    unit: str
    samples: Mapping[str, Sample]
    folds: Folds | None

    @property
    def any_sample(self) -> Sample:
        return next(iter(self.samples.values()))

    @property
    def heading(self) -> str:
        return f"{self.name}: {self.origin} {self.unit}s"

    @property
    def text(self) -> str:
        sample = self.any_sample
        sources = (
            s + " (stand-in data)" * (kind_of(s) == "stand-in") for s in sorted(sample.sources)
        )
        amount = f"{count(len(sample.images), 'image')} of {count(len(sample.units), self.unit)}"
        return f"{amount}, from {', '.join(sources)}."


def _told_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    """A study gives one label to all runs of a network, whatever they were trained on."""
    labels = Counter(e.row.label for e in entrants)
    return [
        replace(e, row=replace(e.row, label=f"{e.row.label} ({e.row.run})"))
        if labels[e.row.label] > 1
        else e
        for e in entrants
    ]


class Compared:
    """`labels` has each row's label by its run, and is empty where the study is to name it.

    `against` is the entry in params.yaml of the method that the others are tested against.
    """

    def __init__(
        self,
        name: str,
        study: BaseStudy,
        labels: Mapping[str, str],
        sets: Sequence[str],
        against: Mapping[str, Any],
    ) -> None:
        self.name, self.study, self.layout = name, study, study.layout
        self.sets, self.score, self.sigma = sets, against["score"], against.get("sigma")
        self.entrants = _told_apart([self._entrant(run, label) for run, label in labels.items()])
        self.against = self.entrants[[*labels].index(against["name"])]
        self.tested = [*self._tested()]

    def _entrant(self, run: str, label: str) -> Entrant:
        facts, method = self.study.facts(run), self.study.result(run).method
        if "outside" in facts["evaluation"]:  # whose first note says what the mark does
            row = Row(run, run, {}, [OUTSIDE], notes=method.notes[1:])
        else:
            row = self.study.plain_row(run)
        return Entrant(replace(row, label=label or row.label), method, facts)

    def _tested(self) -> Iterator[Tested]:
        scored = {e.row.run: by_unit(self.study.result(e.row.run).records) for e in self.entrants}
        own, evidence = self.against.row.run, Evidence(self.study)
        for name in self.sets:
            for origin in ORIGINS:
                found = {run: places.get(("test", name, origin)) for run, places in scored.items()}
                images = {run: sample and sample.images for run, sample in found.items()}
                for run in (run for run in images if images[run] != images[own]):
                    raise QuietscanError(
                        f"{run} and {own} were scored on different images of test/{name}: "
                        f"run `dvc repro compare@{self.name}`"
                    )
                if samples := {run: sample for run, sample in found.items() if sample}:
                    folds = evidence.folds(own, "test", name, samples[own])
                    yield Tested(name, origin, "scene" if self.sigma else "patient", samples, folds)
