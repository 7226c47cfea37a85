"""The shape of params.yaml."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from quietscan.arguments import Settings, require_known
from quietscan.data.cohort_settings import Cohort
from quietscan.data.packaged import Packaged
from quietscan.data.pairs import PairSet, Size
from quietscan.data.photo_sets import Domain, PhotoScale
from quietscan.data.projecting import Origin, Protocols, Sampling
from quietscan.data.sources.settings import Source
from quietscan.evaluation.filters import Filter
from quietscan.ops.hardware import Hardware
from quietscan.physics.scanner import Scanner
from quietscan.pipeline.comparisons import Comparison, ListedRow, Outside
from quietscan.pipeline.external import External
from quietscan.pipeline.recipes import ModelSettings, Run
from quietscan.training.settings import Schedule


def _scanner_keys(value: Any) -> Any:
    require_known(value if isinstance(value, dict) else (), Scanner.model_fields)
    return value


class StudyScale(Settings):
    """A study's section of a scale: the sizes of its data, networks, trainings and tasks."""

    seed_offset: NonNegativeInt = 0
    training: Schedule
    budgets: dict[str, dict[str, Any]]
    models: dict[str, ModelSettings] = Field(default={})
    sinograms: Sampling | None = None
    photos: PhotoScale | None = None
    tasks: dict[str, dict[str, Any]] = Field(default={})


class Scale(Hardware):
    """Without the studies' sections."""

    extends: str | None = None
    packaged: dict[str, Packaged]
    perceptual: str | None
    sources: dict[str, Source]
    cohorts: dict[str, Cohort]
    scanners: dict[str, Annotated[Scanner, BeforeValidator(_scanner_keys)]]
    resize: Size | None


class ListedSet(PairSet):
    study: str


class Sinograms(Settings):
    source: Origin
    anatomies: Protocols


class Photos(Settings):
    study: str
    sets: Domain


class ListedFilter(Filter):
    study: str
    name: str
    comparison: str | None = None


class Task(Settings):
    study: str
    also: str
    gpu: bool


class Params(Settings):
    scale: str
    seed: NonNegativeInt
    repeats: PositiveInt
    results: Literal["reports", "private"]
    papers_data: list[str]
    scans: dict[str, str]
    datasets: dict[str, str]
    studies: list[str]
    sets: dict[str, ListedSet]
    sinograms: dict[str, Sinograms]
    photos: dict[str, Photos]
    filters: dict[str, ListedFilter]
    runs: dict[str, Run]
    outside: dict[str, Outside]
    comparisons: dict[str, Comparison]
    rows: dict[str, ListedRow]
    external: External
    tasks: dict[str, Task]
    scales: dict[str, dict[str, Any]]

    def sets_of(self, study: str) -> dict[str, str]:
        """The kind of each of the study's sets, which is the section that lists it."""
        kinds = {name: "sets" for name, entry in self.sets.items() if entry.study == study}
        kinds |= {name: "photos" for name, entry in self.photos.items() if entry.study == study}
        return kinds | ({"all": "sinograms"} if study in self.sinograms else {})
