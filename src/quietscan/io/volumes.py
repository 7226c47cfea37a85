"""NIfTI, NRRD, MetaImage and .npy files, written back with their own header and storage order."""

import gzip
import io
import math
import shutil
import tempfile
from collections.abc import Iterable
from itertools import islice, product
from pathlib import Path
from typing import IO

import nibabel
import numpy as np
from nibabel.orientations import apply_orientation
from numpy.lib import format as npy

from quietscan.io import itk_volumes
from quietscan.io.grid import Grid
from quietscan.io.hounsfield import NOT_HU
from quietscan.io.nifti import read_nifti
from quietscan.io.scan import PLAIN, Coding, Derivation, Place, Scan, Slice
from quietscan.io.series import LOWEST_HU, LeftOut, ScanFile
from quietscan.io.voxels import Voxels

UNTURNED = np.array([[0, 1], [1, 1], [2, 1]])
SLICES_LAST = np.array([[1, 1], [2, 1], [0, 1]])
SMALLEST_SQUARE = 32
STANDARDISED = 10.0  # an array that stays within this of zero has been normalised


class Volume(Scan):
    def __init__(self, voxels: Voxels, places: list[Place]) -> None:
        self.file, self.voxels, self.places = voxels.file, voxels, places

    def read(self, index: int) -> Slice:
        return Slice.of(self.places[index], self.voxels.rescaled(index))

    def _write(
        self, file: IO[bytes], header: bytes, coding: Coding, slices: Iterable[np.ndarray]
    ) -> None:
        voxels, coded = self.voxels, map(coding.encode, slices)
        sides, back = voxels.shape[:2], np.empty_like(voxels.turn)
        back[voxels.turn[:, 0]] = np.column_stack([range(3), voxels.turn[:, 1]])
        length = math.prod(sides) * coding.dtype.itemsize
        file.write(header)
        file.truncate(len(header) + length * voxels.shape[2] * voxels.phases)
        count = voxels.turned_shape[0]
        for phase, start in product(range(voxels.phases), range(0, count, voxels.slab)):
            turned = np.stack(list(islice(coded, min(voxels.slab, count - start))))
            slab = apply_orientation(turned, back)
            *within, planes = voxels.region(start)
            # Not through a memory map, on which a full disk ends the process.
            for part, at in zip(slab.T, range(planes.start, planes.stop), strict=True):
                file.seek(len(header) + (phase * voxels.shape[2] + at) * length)
                plane = np.ndarray(sides, coding.dtype, bytearray(file.read(length)), order="F")
                plane[tuple(within)] = part.T
                file.seek(-length, io.SEEK_CUR)
                file.write(plane.T.data)


def _places(grid: Grid, voxels: Voxels) -> list[Place]:
    return [
        Place(position, series.shape[1:], series.pixel_mm, series.plane, corner)
        for series in grid.series(voxels, "")
        for position, corner in zip(series.positions, series.corners, strict=True)
    ]


class Nifti(Volume):
    format = "NIfTI"

    def __init__(self, file: ScanFile) -> None:
        grid, voxels = read_nifti(file)
        super().__init__(voxels, _places(grid, voxels))

    def write(self, path: Path, slices: Iterable[np.ndarray], how: Derivation) -> None:
        header = self.voxels.header()
        coding = Coding(self.voxels.dtype, self.voxels.slope, self.voxels.intercept)
        if not coding.roomy:
            second = nibabel.Nifti2Header.may_contain_header(header)
            kind = nibabel.Nifti2Header if second else nibabel.Nifti1Header
            fields = kind(header[: kind.sizeof_hdr], check=False)
            fields.set_data_dtype(np.int16)
            fields.set_slope_inter(1, 0)
            coding = Coding(fields.get_data_dtype())
            header = fields.binaryblock + header[kind.sizeof_hdr :]
        zipped = path.suffix.lower() == ".gz"
        with tempfile.TemporaryFile(dir=path.parent) if zipped else path.open("w+b") as plain:
            self._write(plain, header, coding, slices)
            if zipped:
                plain.seek(0)
                with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
                    shutil.copyfileobj(plain, packed)


class ItkVolume(Volume):
    """An NRRD or MetaImage file."""

    def __init__(self, file: ScanFile) -> None:
        grid, voxels = itk_volumes.read_itk(file)
        super().__init__(voxels, _places(grid, voxels))
        self.format = itk_volumes.FORMATS[file.path.suffix.lower()]

    def companions(self, path: Path) -> list[Path]:
        return itk_volumes.companions(self.file.path, path)

    def write(self, path: Path, slices: Iterable[np.ndarray], how: Derivation) -> None:
        coding = own if (own := Coding(self.voxels.dtype)).roomy else PLAIN
        with tempfile.TemporaryFile(dir=path.parent) as plain:
            self._write(plain, b"", coding, slices)
            plain.flush()
            itk_volumes.write_itk(path, np.memmap(plain, coding.dtype, "r"), self.file)


class Array(Volume):
    """A .npy file of (H, W), (slices, H, W) or (N, N, slices)."""

    format = ".npy"

    def __init__(self, file: ScanFile, pixel_mm: float | None) -> None:
        with file.reading(), file.path.open("rb") as stream:
            first = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            self.shape, self.fortran, dtype = read_header(stream)
            if dtype.kind not in "iuf":
                raise LeftOut(NOT_HU)
            if len(self.shape) not in (2, 3) or self.shape[-1] in (1, 3, 4):
                raise LeftOut("an array that is neither (H, W) nor (slices, H, W)")
            shape = (1, *self.shape)[-3:]
            order = slice(None, None, 1 if self.fortran else -1)
            # Slices are square far more often than they are as many as their rows.
            last = len(self.shape) == 3 and SMALLEST_SQUARE <= shape[0] == shape[1] != shape[2]
            turn = SLICES_LAST if last else UNTURNED
            voxels = Voxels(file, dtype, shape[order], stream.tell(), 1, 0, turn[order])
            doubt = voxels.doubt()
            # A patch of soft tissue is in HU too, though it has neither fat nor air.
            self.doubt = None if doubt == NOT_HU and _like_tissue(voxels) else doubt
        spacing = (pixel_mm, pixel_mm) if pixel_mm else None
        count, rows, columns = voxels.turned_shape
        super().__init__(voxels, [Place(i, (rows, columns), spacing) for i in range(count)])

    def write(self, path: Path, slices: Iterable[np.ndarray], how: Derivation) -> None:
        coding = own if (own := Coding(self.voxels.dtype)).roomy else PLAIN
        header = io.BytesIO()
        fields = {"descr": coding.dtype.str, "fortran_order": self.fortran, "shape": self.shape}
        npy.write_array_header_1_0(header, fields)
        with path.open("w+b") as file:
            self._write(file, header.getvalue(), coding, slices)


def _like_tissue(voxels: Voxels) -> bool:
    slices = map(voxels.rescaled, range(voxels.turned_shape[0]))
    return any(((hu < 0) & (hu > LOWEST_HU)).any() and (hu > STANDARDISED).any() for hu in slices)
