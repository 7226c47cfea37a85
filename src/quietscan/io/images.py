"""Photographs and aerial scenes as users have them, read upright and at their full depth."""

import io
import lzma
import os
import struct
import warnings
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from quietscan.errors import QuietscanError
from quietscan.io import side_files
from quietscan.io.picture import MAX_PIXELS, TOO_LARGE, Picture, Validity, require_size, upright

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".jp2"),
    *(".bmp", ".webp", ".gif", ".ppm", ".pgm"),
)
FORMATS = ("PNG", "JPEG", "TIFF", "JPEG2000", "BMP", "WEBP", "GIF", "PPM")
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, RuntimeError)
DAMAGE_IN_CODECS = (ArithmeticError, struct.error, zlib.error, lzma.LZMAError)
JP2_MAGIC = b"\0\0\0\x0cjP  "
JPEG_END = b"\xff\xd9"
PRINT_COLOURS = (5, 8)  # TIFF's codes for CMYK and L*a*b*, which Pillow converts
KEYED_MODES = ("L", "RGB", "I;16B", "RGB;16B")  # a PNG's transparent colour is GDAL's no-data
PACKED = ("L;2", "L;4")

Image.MAX_IMAGE_PIXELS = MAX_PIXELS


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


def _samples(path: Path, image: Image.Image, keyed: bool) -> np.ndarray:
    raw_mode = _raw_mode(image)
    bands, _, depth = raw_mode.partition(";")
    if raw_mode == "LA;16B":
        return _decoded_as(path, "RGBA").view(">u2").astype(np.uint16)
    if bands in ("RGB", "RGBA") and depth == "16B":
        # Pillow keeps each sample's high byte. Told the other byte order, it keeps the low one.
        return np.asarray(image).astype(np.uint16) << 8 | _decoded_as(path, f"{bands};16L")
    if image.format == "PPM" and raw_mode == "RGB":
        codec, _, offset, arguments = image.tile[0]  # type: ignore[attr-defined]
        if codec == "ppm" and arguments[1] > 255:  # which Pillow cuts down to 8 bits
            values = np.fromfile(path, ">u2", 3 * image.width * image.height, offset=offset)
            values = np.rint(values * (65535 / arguments[1])).astype(np.uint16)
            return values.reshape(image.height, image.width, 3)
    if image.mode.startswith(("I", "F")):
        return np.asarray(image).astype(np.float32 if image.mode == "F" else np.uint16)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        inks, screen = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):  # viewers, too, pass over a profile that is unusable
            return np.asarray(ImageCms.profileToProfile(image, inks, screen, outputMode="RGB"))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data and not keyed else ""
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _has_more_for_gdal(path: Path, format: str) -> bool:
    """GDAL keeps the mask of a JPEG after its end."""
    with path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        return (format == "JPEG" and file.read() != JPEG_END) or bool(side_files.find(path))


def _read_with_pillow(path: Path) -> Picture:
    with Image.open(path, formats=FORMATS) as image:
        require_size(image.height, image.width)
        format = "JPEG" if image.format == "MPO" else str(image.format)
        keyed = format == "PNG" and _raw_mode(image) in KEYED_MODES and "transparency" in image.info
        key = tuple(np.atleast_1d(image.info["transparency"]).tolist()) if keyed else ()
        converted = image.mode in ("1", "P", "PA", "CMYK", "LAB") or _raw_mode(image) in PACKED
        samples = np.atleast_3d(_samples(path, image, keyed))
        # Pillow turns a TIFF as it loads.
        orientation = 1 if format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)
        profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
    count = samples.shape[2]
    bands, alpha = (0,) if count < 3 else (0, 1, 2), None if count % 2 else count - 1
    picture = Picture(
        samples, format, bands, alpha, Validity(key, keyed), None, profile, converted=converted
    )
    if format == "TIFF" or _has_more_for_gdal(path, format):
        from quietscan.io import rasters

        as_mask = converted or format in ("JPEG", "GIF")
        validity, placed = rasters.described(path, format, as_mask)
        picture = replace(picture, validity=validity)
        if placed or validity.mask is not None:  # a map's programs ignore the orientation
            return picture
    turned = orientation in range(2, 9)
    return replace(picture, samples=upright(samples, orientation), turned=turned)


def _read(path: Path) -> Picture:
    with path.open("rb") as file:
        start = file.read(len(JP2_MAGIC))
    if start.startswith((JP2_MAGIC, *side_files.TIFF_MAGIC)):
        from quietscan.io import rasters  # GDAL is loaded only for the files that need it

        if start == JP2_MAGIC:
            return rasters.read(path, "JPEG2000", {})
        tags = rasters.tiff_tags(path)
        if tags.get("PhotometricInterpretation") not in PRINT_COLOURS:
            return rasters.read(path, "TIFF", tags)
    return _read_with_pillow(path)


def read_image(path: Path, called: str | None = None) -> Picture:
    """The file's first image. An error names it `called`, if its path is not for logs."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read(path)
    except QuietscanError as error:
        cause = str(error)
    except Image.DecompressionBombError:
        cause = TOO_LARGE
    except UnidentifiedImageError:
        cause = f"it is empty, damaged or none of {', '.join(FORMATS)}: save it again as PNG"
    except (*DAMAGE, *DAMAGE_IN_CODECS) as error:
        said = "" if called else f" ({' '.join(str(error).split())})"
        cause = getattr(error, "strerror", None) or (
            f"it is truncated or damaged{said}: copy or save it again"
        )
    raise QuietscanError(f"cannot read {called or path}: {cause}")
