"""Photographs and aerial scenes as users have them, read upright and at their full depth."""

import logging
import lzma
import os
import struct
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

from quietscan.errors import QuietscanError

MAX_PIXELS = 500_000_000  # DOTA's largest scenes have 20,000²
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".pgm")
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, RuntimeError)
DAMAGE_IN_CODECS = (ArithmeticError, struct.error, zlib.error, lzma.LZMAError)
PHOTOMETRIC = ExifTags.Base.PhotometricInterpretation
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # its remarks name the file


@dataclass(frozen=True)
class Picture:
    """`colour` is (H, W, 1 or 3): uint8, uint16, or floats in 0..1. `extra` is (H, W, n) of the
    same type: alpha, or a scene's further bands. `format` is Pillow's name for the file's.
    """

    colour: np.ndarray
    extra: np.ndarray
    format: str
    icc_profile: bytes | None = None

    @property
    def white(self) -> int:
        return 1 if self.colour.dtype.kind == "f" else int(np.iinfo(self.colour.dtype).max)

    @property
    def grey(self) -> bool:
        return self.colour.shape[2] == 1

    @property
    def rgb(self) -> np.ndarray:
        """(H, W, 3) float32 in 0..255, made anew on each use."""
        values = np.empty((*self.colour.shape[:2], 3), np.float32)
        values[:] = self.colour
        values /= np.float32(self.white / 255)
        return values

    @property
    def rgb8(self) -> np.ndarray:
        """(H, W, 3) uint8; a read-only view where the file has 8 bits."""
        if self.colour.dtype == np.uint8:
            return np.broadcast_to(self.colour, (*self.colour.shape[:2], 3))
        values = self.rgb
        return np.rint(values, out=values).astype(np.uint8)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def find_images(folder: Path) -> list[Path]:
    """The images in or below `folder`, sorted. Links are followed; hidden files are passed over."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__MACOSX", "@eaDir")))
        found += (Path(parent, name) for name in names if not name.startswith("."))
    return sorted(filter(is_image, found))


def _require_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise Image.DecompressionBombError


def _upright(samples: np.ndarray, orientation: object) -> np.ndarray:
    """Undo an EXIF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return samples[:, ::-1] if orientation in (2, 3, 6, 7) else samples


def _picture(samples: np.ndarray, format: str, profile: bytes | None) -> Picture:
    samples = np.atleast_3d(samples.astype(samples.dtype.newbyteorder("="), copy=False))
    colour, extra = np.split(samples, [1 if samples.shape[2] < 3 else 3], axis=2)
    fractions = samples.dtype.kind == "f" and colour.min() >= 0 and colour.max() <= 1
    if not fractions and samples.dtype not in (np.uint8, np.uint16):
        raise QuietscanError(
            f"its {samples.dtype} values have no known white level: save it with 8 or 16 unsigned "
            "bits, or as floats from 0 to 1"
        )
    return Picture(colour, extra, format, profile)


def _plain_tiff(path: Path) -> Picture | None:
    """Pillow knows few layouts of bands; tifffile knows few codecs and no colour spaces."""
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        _require_size(page.imagelength, page.imagewidth)
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > file.filehandle.size:
            raise EOFError("its pixels end early")
        if (
            page.photometric not in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
            or page.compression not in tifffile.TIFF.DECOMPRESSORS
            or page.predictor not in (1, 2)
            or page.bitspersample not in (8, 16, 32, 64)
            or tifffile.EXTRASAMPLE.ASSOCALPHA in page.extrasamples
        ):
            if page.planarconfig == 2 and page.samplesperpixel > 1 and page.bitspersample > 8:
                raise QuietscanError(
                    "16-bit planes cannot be read in this compression: save it with Deflate or none"
                )
            return None
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (planes, H, W, samples)
        samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
        samples = _upright(samples, page.tags.valueof("Orientation"))
        return _picture(samples, "TIFF", page.iccprofile)


def _raw_mode(image: Image.Image) -> str:
    arguments = next((tile.args for tile in getattr(image, "tile", ())), "")
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _decoded_as(path: Path, raw_mode: str) -> np.ndarray:
    with Image.open(path, formats=FORMATS) as image:
        image.tile = [
            t._replace(args=(raw_mode, *t.args[1:]) if isinstance(t.args, tuple) else raw_mode)
            for t in image.tile
        ]
        return np.asarray(image)


def _samples(path: Path, image: Image.Image) -> np.ndarray:
    raw_mode = _raw_mode(image)
    bands, _, depth = raw_mode.partition(";")
    if raw_mode == "LA;16B":
        return _decoded_as(path, "RGBA").view(">u2")
    if bands in ("RGB", "RGBA", "RGBX") and depth in ("16B", "16L", "16N"):
        # Pillow keeps each sample's high byte. Told the other byte order, it keeps the low one.
        low = _decoded_as(path, f"{bands};16{'L' if depth == '16B' else 'B'}")
        return np.asarray(image).astype(np.uint16) << 8 | low
    if image.mode == "I" and image.format == "PPM":
        return np.asarray(image).astype(np.uint16)
    if raw_mode == "I;12":
        return np.rint(np.asarray(image) * (65535 / 4095)).astype(np.uint16)
    if image.mode.startswith("I;16") and getattr(image, "tag_v2", {}).get(PHOTOMETRIC) == 0:
        return ~np.asarray(image)  # zero is white, which Pillow heeds only up to 8 bits
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _read(path: Path) -> Picture:
    with path.open("rb") as file:
        if file.read(4) in TIFF_MAGIC and (picture := _plain_tiff(path)):
            return picture
    with Image.open(path, formats=FORMATS) as image:
        _require_size(image.height, image.width)
        samples = _samples(path, image)
        if image.format != "TIFF":  # which Pillow turns as it loads
            samples = _upright(samples, image.getexif().get(ExifTags.Base.Orientation))
        profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
        return _picture(samples, "JPEG" if image.format == "MPO" else str(image.format), profile)


def read_image(path: Path, called: str | None = None) -> Picture:
    """The file's first image. An error names it `called`, if its path is not for logs."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read(path)
    except QuietscanError as error:
        cause = str(error)
    except Image.DecompressionBombError:
        cause = f"it has more than {MAX_PIXELS:,} pixels: cut it into tiles"
    except UnidentifiedImageError:
        cause = f"it is empty, damaged or none of {', '.join(FORMATS)}: save it again as PNG"
    except (*DAMAGE, *DAMAGE_IN_CODECS) as error:
        said = "" if called else f" ({' '.join(str(error).split())})"
        cause = getattr(error, "strerror", None) or (
            f"it is truncated or damaged{said}: copy or save it again"
        )
    raise QuietscanError(f"cannot read {called or path}: {cause}")
