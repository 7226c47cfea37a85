"""A CT series, and what the readers of all formats share."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy  # its parts load on first use, and most scans need none

from quietscan.errors import QuietscanError
from quietscan.io.archives import Unpacked

AIR_HU = -1000.0
FLOOR_HU = -1024.0
LOWEST_HU = -1400.0  # scanners pad with -1500 HU or less
WRAPPED_HU = 31000.0  # above lie saturated metal, and negative values that are read as unsigned
Corner = tuple[float, ...]  # where a slice starts within its plane, in mm; empty if not known
PLANES = ("sagittal", "coronal", "axial")  # by the patient axis that the slices are stacked along
GIB = 2**30
LONGEST_SIDE, MOST_SLICES, MOST_BYTES = 8192, 20_000, 16 * GIB  # of one file


def corner_of(first_pixel: np.ndarray, normal: np.ndarray) -> Corner:
    return tuple((first_pixel - (first_pixel @ normal) * normal).tolist())


def shifted(ours: Corner, theirs: Corner, pixel_mm: tuple[float, float]) -> bool:
    """Whether the files say that two slices start over half a pixel apart within their plane."""
    return bool(ours and theirs) and math.dist(ours, theirs) > min(pixel_mm) / 2


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Slices of one size and orientation; axial ones run from the feet to the head.

    `patient` is the ID, or the folder or file that stands for one. `shape` is (slices, H, W), and
    `pixel_mm` is between rows and between columns. `thickness_mm` is the median slice's, or a
    volume's spacing. `plane` is the nearest of axial, coronal and sagittal. `anatomy` is head,
    chest or abdomen where a DICOM header names just one. `positions` rise along the slices' normal,
    and `corners` say where each slice starts within its plane, both in mm.
    """

    patient: str
    pixel_mm: tuple[float, float]  # between rows, between columns
    thickness_mm: float | None
    plane: str
    anatomy: str | None
    files: tuple[Path, ...]  # in slice order, each once
    shape: tuple[int, int, int]
    loaders: Sequence[Callable[[], np.ndarray]] = field(kw_only=True)
    positions: tuple[float, ...] = field(kw_only=True)  # mm along the slices' normal
    corners: tuple[Corner, ...] = field(kw_only=True)
    description: str = field(default="", kw_only=True)  # header text: keep it out of reports
    study: str = field(default="", kw_only=True)  # its StudyInstanceUID, which is as private

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Series: {self.plane}, {' x '.join(map(str, self.shape))}>"

    def read(self, index: int) -> np.ndarray:
        """One slice, (H, W) float32 in HU. Nothing is kept in memory."""
        return self.loaders[index]()

    @cached_property
    def hu(self) -> np.ndarray:
        """All slices, (slices, H, W) float32 in HU, kept after the first use."""
        volume = np.empty(self.shape, np.float32)
        for index in range(len(self)):
            volume[index] = self.read(index)
        return volume


class LeftOut(Exception):
    """A sound file that is not a CT image in HU. The message never quotes the file."""


@dataclass(frozen=True)
class ScanFile:
    """A file, and the name that messages may give it."""

    path: Path
    label: str
    unpacked: Unpacked | None = None  # the archive that it came out of

    @property
    def home(self) -> Path:
        """Its path as the user knows it, which may lead through an archive."""
        if not self.unpacked:
            return self.path
        return self.unpacked.archive / self.path.relative_to(self.unpacked.folder)

    def error(self, problem: str) -> QuietscanError:
        return QuietscanError(f"{self.label} {problem}; replace it or move it out of the folder")

    def check_size(self, shape: tuple[int, ...], itemsize: int, header: int = 0) -> None:
        """Refuse (slices, H, W) past the limits, before any of it is unpacked."""
        slices, rows, columns = shape
        if min(shape) < 1:
            raise self.error("holds no pixels")
        if max(rows, columns) > LONGEST_SIDE:
            raise self.error(f"has {rows} x {columns} pixels, past the limit of {LONGEST_SIDE:,}")
        if slices > MOST_SLICES:
            raise self.error(f"has {slices:,} slices, past the limit of {MOST_SLICES:,}")
        if header + math.prod(shape) * itemsize > MOST_BYTES:
            raise self.error(f"unpacks to more than the limit of {MOST_BYTES // GIB} GiB")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Silence the parsers, which quote headers and paths, and reword their failures."""
        loggers = {log: log.level for log in map(logging.getLogger, ("pydicom", "nibabel"))}
        try:
            for log in loggers:
                log.setLevel(logging.CRITICAL + 1)
            with warnings.catch_warnings(action="ignore"):
                yield
        except (QuietscanError, LeftOut, MemoryError):
            raise
        except Exception as fault:  # parsers fail on damaged bytes in any number of ways
            if isinstance(fault, OSError) and fault.strerror:
                raise self.error(f"cannot be read ({fault.strerror})") from None
            raise self.error(f"is truncated or damaged ({type(fault).__name__})") from None
        finally:
            for log, level in loggers.items():
                log.setLevel(level)


LeftOutFiles = dict[str, list[ScanFile]]  # by the reason


def padding_as_air(hu: np.ndarray, declared: np.ndarray | bool = False) -> np.ndarray:
    """The slice (H, W) as float32, with padding at -1000 HU and nothing below -1024 HU."""
    padding = declared | undeclared_padding(hu)
    return np.ascontiguousarray(np.where(padding, AIR_HU, np.maximum(hu, FLOOR_HU)), np.float32)


def undeclared_padding(hu: np.ndarray) -> np.ndarray:
    return np.isnan(hu) | (hu < LOWEST_HU) | _wrapped(hu) | _filled_corners(hu)


def _wrapped(hu: np.ndarray) -> np.ndarray:
    """The very high values that reach a corner or lie in air. Metal has a bright rim."""
    if not (high := hu > WRAPPED_HU).any():
        return high
    regions, count = scipy.ndimage.label(high)
    rims = np.where(high | np.isnan(hu), 0, scipy.ndimage.maximum_filter(regions, 3))
    sums = np.bincount(rims[rims > 0], hu[rims > 0].clip(FLOOR_HU, 1000) + 200, count + 1)
    metal = sums > 0  # the rim's mean is above -200 HU
    metal[regions[[0, 0, -1, -1], [0, -1, 0, -1]]] = False
    return high & ~metal[regions]


def from_the_sides(mask: np.ndarray) -> np.ndarray:
    """The runs of a mask (H, W) that reach its left or right border."""
    runs = np.logical_and.accumulate
    return runs(mask, axis=1) | runs(mask[:, ::-1], axis=1)[:, ::-1]


def _filled_corners(hu: np.ndarray) -> np.ndarray | bool:
    """Undeclared padding that could be tissue: one value, just outside the field of view."""
    size, value = len(hu), hu[0, 0]
    if value <= AIR_HU or hu.shape[1] != size or size < 32 or hu[-1, -1] != value:
        return False
    axis = np.arange(size) - (size - 1) / 2
    beyond = np.hypot(axis[:, None], axis) - size / 2
    filled = hu == value
    if filled[beyond > 2].all() and filled[(beyond > -4) & (beyond < -2)].mean() < 0.5:
        return filled & (beyond > -2)
    return False
