"""NRRD and MetaImage volumes, through SimpleITK. It holds a whole volume in memory."""

import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quietscan.io.grid import Grid
from quietscan.io.hounsfield import NOT_HU
from quietscan.io.series import LeftOut, ScanFile
from quietscan.io.voxels import Voxels

FORMATS = {".nrrd": "NRRD", ".nhdr": "NRRD", ".mha": "MetaImage", ".mhd": "MetaImage"}
IMAGE_IO = {"NRRD": "NrrdImageIO", "MetaImage": "MetaImageIO"}
# What ITK names the data beside a detached header: plain, and compressed.
DATA_SUFFIXES = {".nhdr": (".raw", ".raw.gz"), ".mhd": (".raw", ".zraw")}
HEADER_BYTES = 2**20


def itk_format(path: Path) -> str | None:
    return FORMATS.get(path.suffix.lower())


def _field(path: Path, name: str) -> str:
    """A field that SimpleITK does not pass on, or "" if the header lacks it."""
    with path.open("rb") as stream:
        header = re.split(rb"(?<=LOCAL)\r?\n|\n\r?\n(?![A-Z]\w+ ?= )", stream.read(HEADER_BYTES))[0]
    found = re.search(rf"^(?:{name}) *[:=] *(.*)", header.decode(errors="surrogateescape"), re.M)
    return found[1].strip() if found else ""


def data_file(path: Path) -> Path:
    """The file that holds the voxels: the header's own, or the one that it names."""
    name = _field(path, "ElementDataFile|data ?file")
    return path if name.upper() in ("", "LOCAL") else path.parent / name


def is_compressed(path: Path) -> bool:
    return _field(path, "CompressedData|encoding").lower() in ("true", "gz", "gzip")


def _reader(path: Path) -> Any:
    import SimpleITK

    SimpleITK.ProcessObject.SetGlobalWarningDisplay(False)  # its warnings quote the header
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO(IMAGE_IO[FORMATS[path.suffix.lower()]])
    reader.SetFileName(str(path))
    return reader


def _check_deflated(file: ScanFile) -> None:
    """MetaIO goes on with whatever it got when zlib reports damage."""
    data, size = data_file(file.path), _field(file.path, "CompressedDataSize")
    if not (size and is_compressed(file.path) and data.is_file()):
        return
    inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)
    with data.open("rb") as stream:
        stream.seek(max(0, data.stat().st_size - int(size)))
        while not inflater.eof and (chunk := stream.read(2**14)):
            inflater.decompress(chunk)


@dataclass(frozen=True, eq=False)
class ItkVoxels(Voxels):
    @property
    def packed(self) -> bool:
        return True

    def whole(self) -> bool:
        return True  # SimpleITK has read all of it before it gives a plane

    def stored_planes(self) -> Iterator[np.ndarray]:
        import SimpleITK

        image = _reader(self.file.path).Execute()
        values = SimpleITK.GetArrayViewFromImage(image)
        if image.GetNumberOfComponentsPerPixel() > 1:
            values = np.moveaxis(values, -1, 0)
        for index in np.ndindex(values.shape[:-2]):
            yield values[index].copy()


def read_itk(file: ScanFile) -> tuple[Grid, Voxels]:
    """Where the voxels of an NRRD or MetaImage file lie, and how to read them."""
    import SimpleITK

    with file.reading():
        reader = _reader(file.path)
        reader.ReadImageInformation()
        size, axes = reader.GetSize(), min(reader.GetDimension(), 3)
        dtype = SimpleITK.GetArrayViewFromImage(SimpleITK.Image([1, 1], reader.GetPixelID())).dtype
        if dtype.kind not in "iuf":
            raise LeftOut(NOT_HU)
        steps = np.reshape(reader.GetDirection(), (len(size), -1)) * reader.GetSpacing()
        affine = np.eye(4)
        affine[:axes, :axes], affine[:axes, 3] = steps[:axes, :axes], reader.GetOrigin()[:axes]
        grid = Grid(affine, (*size, 1)[:3])
        phases = math.prod(size[3:]) * reader.GetNumberOfComponents()
        voxels = ItkVoxels(file, dtype, grid.shape, 0, 1, 0, grid.turn, phases)
        _check_deflated(file)
        if doubt := voxels.doubt():
            raise LeftOut(doubt)
    return grid, voxels


def companions(source: Path, target: Path) -> list[Path]:
    """The data file that `write_itk` makes beside a detached header."""
    suffixes = DATA_SUFFIXES.get(target.suffix.lower())
    return [target.with_suffix(suffixes[is_compressed(source)])] if suffixes else []


def write_itk(path: Path, stored: np.ndarray, source: ScanFile) -> None:
    """Write the voxels, in the order of `stored_planes`, with the source's geometry and fields."""
    import SimpleITK

    with source.reading():
        reader = _reader(source.path)
        reader.ReadImageInformation()
    components = reader.GetNumberOfComponents()
    values = stored.reshape(components, *reader.GetSize()[::-1])
    values = np.moveaxis(values, 0, -1) if components > 1 else values[0]
    image = SimpleITK.GetImageFromArray(values, isVector=components > 1)
    image.SetSpacing(reader.GetSpacing())
    image.SetOrigin(reader.GetOrigin())
    image.SetDirection(reader.GetDirection())
    for key in reader.GetMetaDataKeys():
        if not key.startswith("ITK_"):
            image.SetMetaData(_as_utf8(key), _as_utf8(reader.GetMetaData(key)))
    lower = path.with_suffix(path.suffix.lower())  # MetaIO knows its suffixes in no other case
    try:
        SimpleITK.WriteImage(image, lower, is_compressed(source.path))
        _reader(lower).Execute()  # ITK lets some failed writes pass
    except RuntimeError:
        raise OSError("SimpleITK failed, as it does on a full disk") from None
    lower.replace(path)


def _as_utf8(text: str) -> str:
    """SimpleITK gives out bytes that are not UTF-8, but takes none back. They count as Latin-1."""
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), text)
