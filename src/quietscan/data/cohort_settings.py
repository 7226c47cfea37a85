"""What params.yaml says about a cohort. Free of PyTorch, so that light stages can read it."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from quietscan.arguments import Settings
from quietscan.data.stack import Anatomy, Split


class Group(Settings):
    patients: PositiveInt
    slices: PositiveInt


class Phantoms(Settings):
    anatomies: Annotated[list[Anatomy | Literal["piglet"]], Field(min_length=1)]
    size: Annotated[int, Field(ge=16, le=2048)]
    splits: dict[Split, Group]


class Sample(Settings):
    """A packaged scan's place in the cohort."""

    source: str
    anatomy: Anatomy
    split: Split
    slices: PositiveInt


class Cohort(Settings):
    """`phantoms` and `packaged` stand in until scans are given; the rest applies to those scans."""

    phantoms: Phantoms | None = None
    packaged: dict[str, Sample] = Field(default={})
    shares: dict[Split, NonNegativeFloat]
    limits: dict[Split, PositiveInt] = Field(default={})
    folds: PositiveInt = 1  # of a cross-validation by patient
    anatomy: Anatomy | None = None  # of all its scans; by default each series' pixels tell
    low_dose: Annotated[float, Field(gt=0, lt=1)] | None = None
    skip_unpaired: bool = False
    seed_offset: NonNegativeInt = 0
