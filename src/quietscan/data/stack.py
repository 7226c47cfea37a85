"""Prepared images on disk: a manifest that people can read, and pixels that are memory-mapped.

A folder holds `slices.csv` and one `<name>.i16` per version of the slices (`full`, `low`): their
HU values as little-endian int16, row by row, one slice after another. Sizes may differ.
"""

import csv
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar, get_args

import numpy as np
from pydantic import BaseModel

from quietscan.data.folds import fold_of
from quietscan.files import write_csv
from quietscan.physics.units import LOWEST_HU, Units

T = TypeVar("T")
Split = Literal["train", "val", "test"]
Anatomy = Literal["abdomen", "chest", "head"]
SPLITS: tuple[Split, ...] = get_args(Split)
TISSUE_HU = -300  # above lung and air
MANIFEST = "slices.csv"


class Item(BaseModel, frozen=True):
    """One row of a manifest. `slice` numbers it within its `patient`, which for a photograph is its
    scene. `sha256` is of the stored reference image.
    """

    split: Split
    origin: Literal["real", "synthetic"]
    source: str
    patient: str
    slice: int
    height: int
    width: int
    sha256: str = ""


class Slice(Item, frozen=True):
    anatomy: Anatomy
    pixel_mm: float
    dose: float = 1.0


def like_batches(items: Iterable[tuple[Slice, T]], size: int) -> Iterator[list[tuple[Slice, T]]]:
    """Batches of up to `size` items that share their shape and pixel size."""
    waiting: dict[object, list[tuple[Slice, T]]] = {}
    for row, item in items:
        key = row.height, row.width, row.pixel_mm
        waiting.setdefault(key, []).append((row, item))
        if len(waiting[key]) == size:
            yield waiting.pop(key)
    yield from waiting.values()


class Stack:
    """CT slices. Other kinds of image change the class's constants and how a pair is made."""

    units: ClassVar[Units] = "HU"
    row_type: ClassVar[type[Item]] = Slice
    suffix: ClassVar[str] = "i16"
    pixel: ClassVar[np.dtype] = np.dtype("<i2")
    limits: ClassVar[tuple[int, int]] = (LOWEST_HU, 32767)

    def __init__(self, folder: Path) -> None:
        self.folder, self.fold = folder, fold_of(folder.name)
        self.name = (folder.parent if self.fold > 1 else folder).name  # of the set
        with (folder / MANIFEST).open(encoding="utf-8", newline="") as file:
            self.slices: list[Any] = [*map(self.row_type.model_validate, csv.DictReader(file))]
        sizes = (self.pixel.itemsize * s.height * s.width for s in self.slices)
        self._starts = np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return len(self.slices)

    def image(self, name: str, index: int) -> np.ndarray:
        """(H, W) int16 in HU. Each is mapped by itself, so memory is given back with it."""
        shape = self.slices[index].height, self.slices[index].width, *self.pixel.shape
        file = self.folder / f"{name}.{self.suffix}"
        return np.memmap(file, self.pixel.base, "r", self._starts[index], shape)

    def pair(
        self,
        index: int,
        cut: Callable[[np.ndarray], np.ndarray] = np.asarray,
        rng: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The part that `cut` takes of the noisy and of the clean image. Training gives `rng`."""
        return cut(self.image("low", index)), cut(self.image("full", index))

    def has_content(self, pixel: np.ndarray) -> bool:
        """Whether a training patch is worth centring on this clean pixel."""
        return bool(pixel > TISSUE_HU)

    @classmethod
    def write(
        cls, folder: Path, names: Sequence[str], items: Iterable[tuple[Item, Sequence[np.ndarray]]]
    ) -> None:
        """Stream images to `folder`; each row comes with one for each of `names`."""
        folder.mkdir(parents=True, exist_ok=True)
        rows = []
        with ExitStack() as opened:
            files = [opened.enter_context((folder / f"{n}.{cls.suffix}").open("wb")) for n in names]
            for row, images in items:
                rows.append(row.model_dump())
                for name, file, image in zip(names, files, images, strict=True):
                    if image.dtype != np.uint8:
                        image = np.rint(image).clip(*cls.limits)
                    stored = np.ascontiguousarray(image, cls.pixel.base)
                    file.write(stored.data)
                    if name == "full":
                        rows[-1]["sha256"] = hashlib.sha256(stored.data).hexdigest()
        write_csv(folder / MANIFEST, list(cls.row_type.model_fields), rows)
