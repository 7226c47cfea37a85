"""The shape of params.yaml."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from quietscan.arguments import Settings, require_known
from quietscan.data.cohorts import Cohort
from quietscan.data.packaged import Packaged
from quietscan.data.pairs import PairSet, Size
from quietscan.data.photo_sets import Domain, PhotoScale
from quietscan.data.projecting import Origin, Protocols, Sampling
from quietscan.data.sources.folders import Source
from quietscan.evaluation.filters import Filter
from quietscan.evaluation.quality.settings import Quality
from quietscan.ops.hardware import Hardware
from quietscan.physics.scanner import Scanner
from quietscan.training.settings import ModelSettings, Run, Schedule

ScaleName = Literal["smoke", "demo", "paper"]


def _scanner_keys(value: Any) -> Any:
    require_known(value if isinstance(value, dict) else (), Scanner.model_fields)
    return value


class Sizing(Settings):
    """How one scale trains one study's networks."""

    seed_offset: NonNegativeInt = 0
    training: Schedule
    budgets: dict[str, dict[str, Any]]
    models: dict[str, ModelSettings] = Field(default={})


class SinogramSizing(Sizing):
    sinograms: Sampling
    quality: Quality


class PhotoSizing(Sizing):
    photos: PhotoScale


class Scale(Hardware, Sizing):
    packaged: dict[str, Packaged]
    perceptual: str | None
    sources: dict[str, Source]
    cohorts: dict[str, Cohort]
    scanners: dict[str, Annotated[Scanner, BeforeValidator(_scanner_keys)]]
    resize: Size | None
    ps3t: SinogramSizing
    ossmdnet: PhotoSizing

    def sizing(self, study: str) -> Sizing:
        return getattr(self, study, self)


class Listing(Settings):
    """One study's runs."""

    filters: dict[str, Filter]
    runs: dict[str, Run]


class SinogramListing(Listing):
    source: Origin
    anatomies: Protocols


class PhotoListing(Listing):
    photos: dict[Literal["natural", "remote"], Domain]


class Params(Listing):
    scale: ScaleName
    seed: NonNegativeInt
    repeats: PositiveInt
    results: Literal["reports", "private"]
    scans: dict[str, str]
    datasets: dict[str, str]
    papers_data: list[str]
    sets: dict[str, PairSet]
    ps3t: SinogramListing
    ossmdnet: PhotoListing
    scales: dict[ScaleName, Scale]

    def listing(self, study: str) -> Listing:
        return getattr(self, study, self)
