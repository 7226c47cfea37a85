"""Public CT slices that a committed list names and splits, found in a folder by their UIDs."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from quietscan.data.stack import Split
from quietscan.errors import QuietscanError
from quietscan.io.ct import list_files
from quietscan.io.dicom import Frame, read_frames
from quietscan.io.scan import Place, Slice
from quietscan.io.series import LeftOut, from_the_sides


class Listed(BaseModel, frozen=True):
    """A row of the list. `series` and `instance` are DICOM UIDs."""

    split: Split
    collection: str
    patient: str
    kernel: Literal["smooth", "standard", "sharp"]
    series: str
    instance: str


@dataclass(frozen=True)
class Found:
    """`hu` is (H, W), and `padding` marks what lies outside the field of view."""

    row: Listed
    hu: np.ndarray
    padding: np.ndarray
    pixel_mm: float


def read_list(path: Path) -> list[Listed]:
    with path.open(encoding="utf-8", newline="") as file:
        return [*map(Listed.model_validate, csv.DictReader(file))]


def _frames(folder: Path) -> Iterator[Frame]:
    for file in list_files(folder, private=False):
        with suppress(LeftOut):
            yield from read_frames(file)


def find_slices(listing: Path, folder: Path, *splits: Split) -> list[Found]:
    """The slices of these splits, in the list's order. Other files in `folder` are passed over."""
    rows = [row for row in read_list(listing) if row.split in splits]
    frames = {frame.instance: frame for frame in _frames(folder)}
    if missing := [row for row in rows if row.instance not in frames]:
        first = missing[0]
        raise QuietscanError(
            f"{folder} lacks {len(missing)} of the slices that {listing} lists: add the series "
            f"{first.series} of {first.collection}, and any other that is missing"
        )
    found = []
    for row in rows:
        frame = frames[row.instance]
        one = Slice.of(Place(frame.position, frame.shape), *frame.rescaled())
        # Some scanners pad with their lowest value, and do not say so.
        padding = one.padding | from_the_sides(one.hu == one.hu[0, 0])
        found.append(Found(row, one.hu, padding, frame.pixel_mm[0]))
    return found
