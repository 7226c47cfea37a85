"""What params.yaml says about comparisons, their rows, and methods that were made elsewhere."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveFloat, model_validator

from quietscan.arguments import Settings
from quietscan.pipeline import params

METHODS = ("filters", "runs", "outside")  # the sections whose entries a row can name


class Comparison(Settings):
    """Methods on the test `sets` of a study's data, each tested against the one called `against`.

    `training` changes the schedule of all the runs that belong to it. With `skip_missing`, a row
    whose method has been deleted from params.yaml is passed over, where else it is an error.
    """

    study: str
    sets: list[str] = Field(min_length=1)
    against: str
    training: dict[str, Any] = Field(default={})
    skip_missing: bool = False


class ListedRow(Settings):
    """DVC cannot depend on a list, so each row is an entry, with a stage of its own."""

    comparison: str
    run: str
    label: str = ""


class Outside(Settings):
    """`path` is a network's file, a folder that holds one, or a folder of denoised images.

    An ONNX model sees the ends of `range` as 0 and 1. `model` is a checkpoint's architecture.
    `noise_hu` is the deviation that a network for CT is told of, if it asks for one.
    """

    study: str
    data: str
    score: str
    path: Path
    sigma: PositiveFloat | None = None
    range: tuple[float, float] | None = None
    model: str | None = None
    noise_hu: PositiveFloat | None = None

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must go from the lower value to the higher")
        return self


def read_comparison(name: str) -> Comparison:
    return params.read(f"comparisons.{name}", Comparison)


def read_outside(name: str) -> Outside:
    return params.read(f"outside.{name}", Outside)


def is_listed(key: str) -> bool:
    return any(key in params.read(section, dict) for section in METHODS)


def rows_of(comparison: str) -> list[ListedRow]:
    rows = params.read("rows", dict[str, ListedRow]).values()
    return [row for row in rows if row.comparison == comparison and is_listed(row.run)]


def find_method(key: str) -> tuple[str, dict[str, Any]]:
    """The section that lists the method, and its entry, with the `name` of its files."""
    [section] = (section for section in METHODS if key in params.read(section, dict))
    return section, {"name": key} | params.read(f"{section}.{key}", dict)


def own_runs(comparison: str) -> list[str]:
    """Those that belong to the comparison, and so to no paper."""
    runs = params.read("runs", dict)
    return [name for name, run in runs.items() if run.get("comparison") == comparison]
