"""A volume that a file holds as one plain array, read a few slices at a time."""

import gzip
import math
import mmap
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
import scipy
from nibabel.orientations import apply_orientation

from quietscan.errors import QuietscanError
from quietscan.io.hounsfield import doubt_about
from quietscan.io.series import ScanFile, padding_as_air

SLAB_BYTES = 2**24


@dataclass(frozen=True, eq=False)
class Voxels:
    """Where a file keeps its voxels, first axis fastest, and how they become slices in HU."""

    file: ScanFile
    dtype: np.dtype
    shape: tuple[int, ...]
    offset: int
    slope: float
    intercept: float
    turn: np.ndarray  # nibabel's orientation, from the stored axes to (slice, row, column)
    phases: int = 1  # volumes of `shape`, one after another

    @property
    def packed(self) -> bool:
        return self.file.path.suffix.lower() == ".gz"

    @property
    def end(self) -> int:
        return self.offset + self.phases * math.prod(self.shape) * self.dtype.itemsize

    @property
    def turned_shape(self) -> tuple[int, int, int]:
        slices, rows, columns = (self.shape[axis] for axis in np.argsort(self.turn[:, 0]))
        return slices, rows, columns

    @property
    def slab(self) -> int:
        """Slices read at once. Those that lie across the stored planes take a pass over all."""
        if self.turn[2, 0] == 0:
            return 1
        return max(1, SLAB_BYTES // (math.prod(self.turned_shape[1:]) * self.dtype.itemsize))

    def region(self, start: int) -> tuple[slice, ...]:
        """Where the slab that begins with slice `start` lies along the stored axes."""
        count = self.turned_shape[0]
        stop = min(start + self.slab, count)
        spans = {1: slice(start, stop), -1: slice(count - stop, count - start)}
        axes = zip(self.turn, self.shape, strict=True)
        return tuple(slice(0, length) if to else spans[sign] for (to, sign), length in axes)

    def rescaled(self, index: int) -> np.ndarray:
        """One slice in HU, with its padding as stored. Each phase follows the one before."""
        phase, index = divmod(index, self.turned_shape[0])
        within = index % self.slab
        with self.file.reading():
            hu = self._in_hu(_slab(self, phase, index - within)[within])
        if not np.isfinite(hu).all():
            known = ~np.isnan(hu)
            # NaN that reaches the border lies outside the field. Elsewhere it is lost tissue.
            if (
                np.isinf(hu).any()
                or (scipy.ndimage.binary_fill_holes(known, np.ones((3, 3))) != known).any()
            ):
                raise self.file.error("holds infinite values, or NaN inside the image")
        return hu

    def _in_hu(self, stored: np.ndarray) -> np.ndarray:
        return stored * np.float64(self.slope) + self.intercept

    def read(self, index: int) -> np.ndarray:
        return padding_as_air(self.rescaled(index))

    def doubt(self) -> str | None:
        """Why the values are not in HU, if so. Also refuses what is too large or cut short."""
        slices, *sides = self.turned_shape
        self.file.check_size((self.phases * slices, *sides), self.dtype.itemsize, self.offset)
        planes, found = self.stored_planes(), None
        for phase in range(self.phases):
            own = islice(planes, self.shape[2])
            found = found or doubt_about(map(self._in_hu, own))
            if phase + 1 < self.phases or not self.whole():
                deque(own, 0)
        return found

    def whole(self) -> bool:
        """Whether the file's length shows that no voxel is missing."""
        with self.file.path.open("rb") as stream:
            size = stream.seek(-4, os.SEEK_END) + 4
            # A gzip stream ends with its unpacked length, modulo 2^32.
            unpacked = int.from_bytes(stream.read(), "little")
        return unpacked == self.end % 2**32 if self.packed else size >= self.end

    def header(self) -> bytes:
        """All that precedes the voxels."""
        with self.file.reading(), (gzip.open if self.packed else open)(self.file.path, "rb") as s:
            return s.read(self.offset)

    def stored_planes(self) -> Iterator[np.ndarray]:
        length = self.shape[0] * self.shape[1] * self.dtype.itemsize
        with (gzip.open if self.packed else open)(self.file.path, "rb") as stream:
            stream.seek(self.offset)
            for _ in range(self.phases * self.shape[2]):
                if len(plane := stream.read(length)) < length:
                    raise self.file.error("is truncated")
                yield np.frombuffer(plane, self.dtype).reshape(self.shape[1::-1])
            stream.read(1)  # gzip compares its checksum on reaching the end


@lru_cache(maxsize=2)
def _mapped(voxels: Voxels) -> mmap.mmap:
    """The file as a memory map.

    gzip cannot seek, and a file may store its slices backwards or across its planes, so it is
    unpacked once into a temporary file that has no name and goes with the map.
    """
    with tempfile.TemporaryFile() if voxels.packed else voxels.file.path.open("rb") as plain:
        if voxels.packed:
            plain.seek(voxels.offset)
            if shutil.disk_usage(folder := tempfile.gettempdir()).free < voxels.end:
                raise QuietscanError(
                    f"{folder} has no room to unpack {voxels.file.label}: change TMPDIR"
                )
            plain.writelines(plane.data for plane in voxels.stored_planes())
            plain.flush()
        return mmap.mmap(plain.fileno(), voxels.end, access=mmap.ACCESS_READ)


@lru_cache(maxsize=2)
def _slab(voxels: Voxels, phase: int, start: int) -> np.ndarray:
    """Stored values, (slices, H, W)."""
    mapped, shape = _mapped(voxels), (*voxels.shape, voxels.phases)
    stored = np.ndarray(shape, voxels.dtype, mapped, voxels.offset, order="F")
    part = stored[..., phase][voxels.region(start)]
    slab = np.empty(part.shape, voxels.dtype, order="F")
    for plane in range(part.shape[2]):
        slab[..., plane] = part[..., plane]
        mapped.madvise(mmap.MADV_DONTNEED)  # or each page once read counts as our memory
    return apply_orientation(slab, voxels.turn)
