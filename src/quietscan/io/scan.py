"""A file of CT slices, whatever its format, and how values in HU go back into it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from quietscan.io.series import (
    AIR_HU,
    FLOOR_HU,
    LOWEST_HU,
    Corner,
    ScanFile,
    from_the_sides,
    padding_as_air,
    undeclared_padding,
)
from quietscan.seeds import derive_seed

# A file's integers are kept if they hold air, and metal with room for noise on top.
NEEDED_HU = (AIR_HU, 8000.0)
UNCHANGED_HU = 0.01


@dataclass(frozen=True)
class Place:
    """Where a slice lies, as far as its file says."""

    position: float  # mm along the normal, or the index in an array
    shape: tuple[int, int]
    pixel_mm: tuple[float, float] | None = None
    plane: str | None = None
    corner: Corner = ()
    phase: tuple = ()  # what tells it from other slices at that position


@dataclass(frozen=True)
class Slice:
    """`stored` is (H, W) in HU with its padding as the file has it, and `hu` as `read_ct` has."""

    place: Place
    stored: np.ndarray
    hu: np.ndarray
    padding: np.ndarray

    @classmethod
    def of(cls, place: Place, stored: np.ndarray, declared: np.ndarray | bool = False) -> Self:
        padding = undeclared_padding(stored)
        # Strong noise in air dips as low as padding, but not to a value that fills the sides.
        if (inside := padding & ~from_the_sides(padding) & (stored < LOWEST_HU)).any():
            padding[inside] = np.isin(stored[inside], stored[:, [0, -1]])
        return cls(place, stored, padding_as_air(stored, declared), padding | declared)

    def seed(self, seed: int) -> int:
        """A stream of this slice's own, whatever its file is called and whatever lies beside it."""
        return derive_seed(seed, hashlib.sha256(self.hu.data).hexdigest(), self.place.position)

    def replaced(self, hu: np.ndarray) -> np.ndarray:
        """`stored` with these values, except for its padding and what they leave unchanged."""
        kept = self.padding | (np.abs(hu - self.hu) < UNCHANGED_HU)
        return np.where(kept, self.stored, np.maximum(hu, FLOOR_HU))


@dataclass(frozen=True)
class Coding:
    """HU = stored value x slope + intercept."""

    dtype: np.dtype
    slope: float = 1.0
    intercept: float = 0.0

    @property
    def roomy(self) -> bool:
        """Whether new values neither overflow nor get rounded to steps over about 1 HU."""
        if self.dtype.kind == "f":
            return True
        limits = np.iinfo(self.dtype)
        low, high = (end * self.slope + self.intercept for end in (limits.min, limits.max))
        return 0 < self.slope <= 1.001 and low <= NEEDED_HU[0] and high >= NEEDED_HU[1]

    def encode(self, hu: np.ndarray) -> np.ndarray:
        values = (hu - self.intercept) / self.slope
        if self.dtype.kind != "f":
            values = np.rint(values).clip(np.iinfo(self.dtype).min, np.iinfo(self.dtype).max)
        return values.astype(self.dtype)


PLAIN = Coding(np.dtype("<i2"))  # for files whose own coding is not roomy


@dataclass(frozen=True)
class Derivation:
    """What was done to an image: a word, a sentence, a code of DICOM's list 7203 with its meaning,
    and all that the result depends on.
    """

    word: str
    sentence: str
    code: tuple[str, str]
    recipe: str
    dose: float = 1.0  # as a fraction of the source's


class Scan(ABC):
    file: ScanFile
    format: str
    places: list[Place]

    def companions(self, path: Path) -> list[Path]:
        """The further files that writing to `path` makes."""
        return []

    @abstractmethod
    def read(self, index: int) -> Slice: ...

    @abstractmethod
    def write(self, path: Path, slices: Iterable[np.ndarray], how: Derivation) -> None:
        """Write a file like this one, with these slices in HU in place of its own."""

    def __iter__(self) -> Iterator[Slice]:
        return map(self.read, range(len(self.places)))
