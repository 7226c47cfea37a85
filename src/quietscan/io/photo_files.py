"""Photographs, written back in their own format and depth."""

import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import ExifTags, Image

from quietscan.io.images import Picture, read_image
from quietscan.io.series import LeftOut, ScanFile

# JPEG's usual settings would smooth simulated noise away and blur a denoised image's colours.
SAVING: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 100, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "WEBP": {"lossless": True, "exact": True},
}
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42113, 50844)  # GeoTIFF, no-data and RPC
PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels


class Photo:
    format = "photographs"

    def __init__(self, file: ScanFile) -> None:
        self.file = file
        with file.reading():
            if _several_images(file.path):
                raise LeftOut("several pages or frames in one image file")

    def read(self) -> Picture:
        return read_image(self.file.path)

    def write(self, path: Path, picture: Picture, levels: np.ndarray) -> None:
        """Write `picture`, upright, with the colours `levels` in 0..255, which are used up."""
        levels.clip(0, 255, out=levels)
        levels *= picture.white / 255
        if picture.colour.dtype.kind != "f":
            np.rint(levels, out=levels)
        samples = np.concatenate(
            [levels, picture.extra], 2, dtype=picture.extra.dtype, casting="unsafe"
        )
        with warnings.catch_warnings(action="ignore"):
            if picture.format == "TIFF":
                _write_tiff(path, samples, picture, self.file.path)
            elif samples.dtype == np.uint16 and picture.format == "PNG":
                _write_deep_png(path, samples, picture.icc_profile)
            elif samples.dtype == np.uint16:  # only PPM is left that has 16 bits
                height, width, channels = samples.shape
                header = f"P{5 if channels == 1 else 6} {width} {height} 65535\n"
                path.write_bytes(header.encode() + samples.astype(">u2").tobytes())
            else:
                _write_with_pillow(path, samples, picture, self.file.path)


def _several_images(path: Path) -> bool:
    """Overviews, masks and a camera's previews do not count. `read_image` reports damage."""
    try:
        with tifffile.TiffFile(path) as file:
            return sum(not page.aspage().subfiletype & 5 for page in file.pages[:16]) > 1
    except tifffile.TiffFileError:
        pass
    try:
        with Image.open(path, formats=("GIF", "PNG", "WEBP")) as image:
            return getattr(image, "is_animated", False)
    except (OSError, Image.DecompressionBombError):
        return False


def _write_with_pillow(path: Path, samples: np.ndarray, picture: Picture, source: Path) -> None:
    with Image.open(source) as original:
        exif = original.getexif()
        exif.pop(ExifTags.Base.Orientation, None)
        kept = {"icc_profile": picture.icc_profile, "dpi": original.info.get("dpi")}
        kept["exif"] = exif.tobytes() if exif else None
    options = SAVING.get(picture.format, {}) | {name: v for name, v in kept.items() if v}
    image = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    image.save(path, picture.format, **options)


def _write_tiff(path: Path, samples: np.ndarray, picture: Picture, source: Path) -> None:
    with tifffile.TiffFile(source) as file:
        page = file.pages.first
        tags = [t.astuple() for t in page.tags if t.code in GEO_TAGS]
    # Pillow has undone premultiplied alpha, and a palette's transparency is plain alpha.
    meanings = ["unspecified" if e == 0 else "unassalpha" for e in page.extrasamples]
    meanings = (meanings + ["unassalpha"] * samples.shape[2])[: picture.extra.shape[2]]
    tifffile.imwrite(
        path,
        samples[..., 0] if samples.shape[2] == 1 else samples,
        photometric="minisblack" if picture.grey else "rgb",
        planarconfig="contig" if samples.shape[2] > 1 else None,
        extrasamples=meanings or None,
        compression=None if page.compression == 1 else "zlib",
        resolution=page.resolution,
        resolutionunit=page.resolutionunit,
        iccprofile=picture.icc_profile,
        extratags=tags,
        metadata=None,
    )


def _write_deep_png(path: Path, samples: np.ndarray, profile: bytes | None) -> None:
    """Pillow writes 16 bits only in plain grey."""
    height, width, channels = samples.shape
    rows = samples.astype(">u2", order="C").view(np.uint8).reshape(height, -1)
    chunks = [(b"IHDR", struct.pack(">2I2B3x", width, height, 16, PNG_COLOUR_TYPES[channels]))]
    if profile:
        chunks.append((b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile)))
    packed = zlib.compress(np.pad(rows, ((0, 0), (1, 0))).data, 3)  # each row: filter 0, samples
    chunks += [(b"IDAT", packed[at : at + 2**24]) for at in range(0, len(packed), 2**24)]
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, content in [*chunks, (b"IEND", b"")]:
            body = name + content
            file.write(len(content).to_bytes(4) + body + zlib.crc32(body).to_bytes(4))
