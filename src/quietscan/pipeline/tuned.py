"""The file in which `quietscan sweep` records what it has tried and chosen for each run."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from quietscan.arguments import read_record
from quietscan.files import write_json

FILE = Path("tuned.json")
Try = dict[str, Any]  # values by their dotted key within a run's entry


class Tuned(BaseModel):
    """It holds no score, since git tracks the file and the scans may be private.

    `swept` is a hash of the run as it was swept, and `data` that of its images. `tried` has a hash
    for each training that any sweep has scored. Until its sweep ends, a run's `swept` is empty.
    """

    swept: str
    data: str
    tried: list[str]
    chosen: Try
    after_test_scores: bool


_Scales = dict[str, dict[str, Tuned]]


def _all() -> _Scales:
    return read_record(_Scales, FILE)


def read(scale: str) -> dict[str, Tuned]:
    """By run."""
    return _all().get(scale, {})


def record(scale: str, runs: dict[str, Tuned]) -> None:
    write_json(FILE, TypeAdapter(_Scales).dump_python(_all() | {scale: read(scale) | runs}))
