"""Photographs and rasters, written back in their own format and depth."""

import re
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from quietscan.io import side_files
from quietscan.io.images import read_image
from quietscan.io.picture import Picture
from quietscan.io.series import LeftOut, ScanFile

# JPEG's usual settings would smooth simulated noise away and blur a denoised image's colours.
SAVING: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 100, "subsampling": 0},
    "WEBP": {"lossless": True, "exact": True},
}
PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
# Colour space, pixel size and text. The image's data never depends on them.
PNG_KEPT = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"pHYs", b"tEXt", b"zTXt", b"iTXt")
XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:=["']|>))\d""")

Chunk = tuple[bytes, bytes]


class Photo:
    format = "photographs"

    def __init__(self, file: ScanFile) -> None:
        self.file = file
        with file.reading():
            if _several_images(file.path):
                raise LeftOut("several pages or frames in one image file")

    def read(self) -> Picture:
        return read_image(self.file.path)

    def write(self, path: Path, picture: Picture, samples: np.ndarray) -> None:
        """Write `picture` with these samples in place of its own, and its side files."""
        source = self.file.path
        if picture.format in ("TIFF", "JPEG2000"):
            from quietscan.io import rasters

            rasters.write(path, samples, picture, source)
        else:
            with warnings.catch_warnings(action="ignore"):
                _write_photograph(path, samples, picture, source)
            # After JPEG's rounding only a mask keeps data and no-data apart.
            stale = () if picture.validity.no_data else ("NoDataValue",)
            side_files.copy_metadata(
                source, path, ("PAMRasterBand",) if picture.converted else stale
            )
            if picture.validity.mask is not None:
                from quietscan.io import rasters

                rasters.write_mask(path, picture.validity.mask)
        side_files.copy_placement(source, path)


def _several_images(path: Path) -> bool:
    """`read_image` reports damage."""
    if side_files.is_tiff(path):
        from quietscan.io import rasters

        return rasters.count_pages(path) > 1
    try:
        with Image.open(path, formats=("GIF", "PNG", "WEBP")) as image:
            return getattr(image, "is_animated", False)
    except (OSError, Image.DecompressionBombError):
        return False


def _write_photograph(path: Path, samples: np.ndarray, picture: Picture, source: Path) -> None:
    if picture.format == "PPM" and samples.dtype == np.uint16:
        height, width, channels = samples.shape
        header = f"P{5 if channels == 1 else 6} {width} {height} 65535\n"
        path.write_bytes(header.encode() + samples.astype(">u2").tobytes())
        return
    with Image.open(source) as original:
        exif = original.getexif()
        if picture.turned:
            exif.pop(ExifTags.Base.Orientation, None)
        kept = {name: original.info.get(name) for name in ("dpi", "comment")}
        kept["xmp"] = _as_turned(original.info.get("xmp", b""), picture)
        kept |= {"icc_profile": picture.icc_profile, "exif": exif.tobytes() if exif else None}
    if picture.format == "PNG":
        _write_png(path, samples, _png_chunks(source, picture, kept["exif"]))
    else:
        options = SAVING.get(picture.format, {}) | {name: v for name, v in kept.items() if v}
        image = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
        image.save(path, picture.format, **options)


def _as_turned(xmp: bytes, picture: Picture) -> bytes:
    return XMP_ORIENTATION.sub(rb"\g<1>1", xmp) if picture.turned else xmp


def _png_chunks(source: Path, picture: Picture, exif: bytes | None) -> list[Chunk]:
    """What goes between a PNG's header and its pixels."""
    names = (*PNG_KEPT, b"iCCP", *[b"tRNS"] * (picture.alpha is None and not picture.converted))
    chunks = [(b"eXIf", exif.removeprefix(b"Exif\0\0"))] if exif else []
    with source.open("rb") as file:
        file.seek(8)
        while len(head := file.read(8)) == 8 and (name := head[4:]) != b"IEND":
            content = file.read(int.from_bytes(head[:4]) + 4)[:-4]
            if name in names and not content.startswith(b"Raw profile type exif"):
                chunks.append((name, _as_turned(content, picture)))
    return chunks


def _write_png(path: Path, samples: np.ndarray, chunks: list[Chunk]) -> None:
    """Pillow writes 16 bits only in plain grey, and few of the chunks."""
    height, width, channels = samples.shape
    header = struct.pack(">2I2B3x", width, height, 8 * samples.itemsize, PNG_COLOUR_TYPES[channels])
    rows = samples.astype(samples.dtype.newbyteorder(">"), order="C").view(np.uint8)
    rows[:, 1:] -= rows[:, :-1]  # filter 1: each byte less that of the pixel to its left
    rows = np.pad(rows.reshape(height, -1), ((0, 0), (1, 0)), constant_values=1)
    packed = zlib.compress(rows.data, 3)
    data = [(b"IDAT", packed[at : at + 2**24]) for at in range(0, len(packed), 2**24)]
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, content in [(b"IHDR", header), *chunks, *data, (b"IEND", b"")]:
            body = name + content
            file.write(len(content).to_bytes(4) + body + zlib.crc32(body).to_bytes(4))
