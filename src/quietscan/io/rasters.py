"""TIFF and JPEG 2000 through GDAL, and what GDAL knows of other images from their side files."""

import base64
import logging
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
import tifffile
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import CRSError, RasterioError
from rasterio.io import DatasetReader, DatasetWriter, MemoryFile
from tifffile import PHOTOMETRIC

from quietscan.errors import QuietscanError
from quietscan.io import side_files
from quietscan.io.picture import Picture, Validity, require_size, upright

DRIVERS = {"TIFF": "GTiff", "JPEG2000": "JP2OpenJPEG", "PPM": "PNM"}  # the others as in Pillow
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
# Cloud users' environments often switch side files off.
SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": False,
    "GDAL_PAM_ENABLED": True,
    "GDAL_TIFF_INTERNAL_MASK": True,
    "GTIFF_REPORT_COMPD_CS": True,  # or a vertical datum would be lost
}
# Groups of metadata that GDAL copies by itself, or that describe the old file and not its content.
STANDARD_GROUPS = re.compile(r"RPC|IMD|COLOR_PROFILE|IMAGE_STRUCTURE|OVERVIEWS|.*SUBDATASETS|.*:.*")

for _name in ("tifffile", "rasterio"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)  # their remarks quote the file


@contextmanager
def _gdal() -> Iterator[Path]:
    """An empty folder to work in. GDAL's failures become OSError."""
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        rasterio.Env(**SETTINGS),
    ):
        try:
            yield Path(folder)
        except (RasterioError, CRSError, CPLE_BaseError) as error:
            raise OSError(str(error.__cause__ or error).replace(f"{folder}/", "")) from None


@contextmanager
def _opened(path: Path, format: str) -> Iterator[DatasetReader]:
    """GDAL sees only the image and its side files, and opens the image with one driver.

    It would open a mask or overviews with any driver, and a VRT can name any file or address.
    """
    with _gdal() as folder:
        link = folder / f"image{path.suffix.lower()}"
        link.symlink_to(path.absolute())
        side_files.copy_placement(path, link)
        side_files.copy_metadata(path, link)
        if mask := side_files.find(path).get(side_files.MASK):
            if not side_files.is_tiff(mask):
                raise QuietscanError("its .msk file is not a TIFF: repair or delete that file")
            side_files.path_of(link, side_files.MASK).symlink_to(mask.absolute())
        with rasterio.open(link, driver=DRIVERS.get(format, format)) as source:
            yield source


def _validity(source: DatasetReader) -> Validity:
    mask, flags = None, set(source.mask_flag_enums[0])
    if flags <= {MaskFlags.per_dataset}:
        mask = np.moveaxis(source.read_masks([1] if flags else None), 0, 2) != 0
    if len(key := source.tags().get("NODATA_VALUES", "").split()) == source.count:
        return Validity(tuple(map(float, key)), True, mask)
    return Validity(source.nodatavals, False, mask)


def _is_placed(source: DatasetReader) -> bool:
    return bool(not source.transform.is_identity or source.gcps[0] or source.tags(ns="RPC"))


def described(path: Path, format: str, as_mask: bool) -> tuple[Validity, bool]:
    """The validity of an image that Pillow decodes, and whether it has a place on the map.

    `as_mask` is for images whose values in Pillow are not those that GDAL compares with no-data.
    """
    with _opened(path, format) as source:
        validity = _validity(source)
        masked = as_mask and validity.mask is not None  # GDAL lets the mask overrule no-data
        if masked or all(value is None for value in validity.no_data):
            validity = Validity(mask=validity.mask)
        elif as_mask:
            bands = tuple(range(source.count if source.count == 3 else 1))
            valid = validity.of(np.moveaxis(source.read(), 0, 2), bands)
            validity = Validity(mask=valid[..., :1] if (valid == valid[..., :1]).all() else valid)
        return validity, _is_placed(source)


def count_pages(path: Path) -> int:
    """Overviews, masks and a camera's previews do not count."""
    with tifffile.TiffFile(path) as file:
        return sum(not page.aspage().subfiletype & 5 for page in file.pages[:64])


def _colour_bands(roles: tuple[ColorInterp, ...]) -> tuple[int, ...]:
    if set(RGB) <= set(roles):
        return tuple(map(roles.index, RGB))
    bands = tuple(band for band, role in enumerate(roles) if role != ColorInterp.alpha) or (0,)
    return bands[: 3 if len(bands) > 2 else 1]


def _stored(source: DatasetReader, format: str) -> Picture:
    if source.dtypes[0].startswith("complex"):
        raise QuietscanError("its values are complex: save their amplitude")
    require_size(source.height, source.width, source.count * np.dtype(source.dtypes[0]).itemsize)
    roles, bits = source.colorinterp, source.tags(1, "IMAGE_STRUCTURE").get("NBITS")
    profile = source.tags(ns="COLOR_PROFILE").get("SOURCE_ICC_PROFILE")
    return Picture(
        np.moveaxis(source.read(), 0, 2),
        format,
        _colour_bands(roles),
        roles.index(ColorInterp.alpha) if ColorInterp.alpha in roles else None,
        _validity(source),
        int(bits) if bits and source.dtypes[0].startswith("uint") else None,
        base64.b64decode(profile) if profile else None,
    )


def _converted(picture: Picture, colour: np.ndarray, **changes: Any) -> Picture:
    """With other colours, among which the no-data value means nothing: a mask takes over."""
    valid = np.asarray(picture.validity.of(picture.samples, picture.bands).all(2, keepdims=True))
    rest = [band for band in range(picture.samples.shape[2]) if band not in picture.bands]
    return replace(
        picture,
        samples=np.dstack([colour, picture.samples[..., rest].astype(colour.dtype)]),
        bands=tuple(range(colour.shape[2])),
        alpha=colour.shape[2] + rest.index(picture.alpha) if picture.alpha in rest else None,
        validity=Validity(mask=None if valid.all() else valid),
        converted=True,
        **changes,
    )


def _in_plain_colours(picture: Picture, source: DatasetReader, tags: dict[str, Any]) -> Picture:
    colour, photometric = picture.colour, tags.get("PhotometricInterpretation")
    full = 2 ** (picture.bits or 8 * colour.itemsize) - 1
    if photometric == PHOTOMETRIC.MINISWHITE and colour.dtype.kind == "u":
        return _converted(picture, full - colour)
    # GDAL makes up a palette for one bit of grey.
    if source.colorinterp[0] == ColorInterp.palette and photometric != PHOTOMETRIC.MINISBLACK:
        table = np.array(list(source.colormap(1).values()), np.uint8)
        if "ColorMap" in tags and tags["ColorMap"].max() > 255:
            table = (tags["ColorMap"].T >> 8).astype(np.uint8)  # as photo editors round it
        return _converted(picture, table[colour[..., 0], :3], bits=None)
    if tifffile.EXTRASAMPLE.ASSOCALPHA in tags.get("ExtraSamples", ()) and picture.alpha:
        alpha = picture.samples[..., [picture.alpha]]
        full = 1 if colour.dtype.kind == "f" else full
        straight = (colour * float(full) / np.where(alpha, alpha, full)).clip(max=full)
        return _converted(picture, straight.astype(colour.dtype))
    return picture


def tiff_tags(path: Path) -> dict[str, Any]:
    """Those that GDAL heeds without showing them, or ignores."""
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        require_size(page.imagelength, page.imagewidth)
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > (
            file.filehandle.size
        ):
            raise EOFError("its pixels end early")
        names = ("PhotometricInterpretation", "Orientation", "ExtraSamples", "ColorMap")
        return {name: page.tags[name].value for name in names if name in page.tags}


def read(path: Path, format: str, tags: dict[str, Any]) -> Picture:
    with _opened(path, format) as source:
        stored = _stored(source, format)
        picture = _in_plain_colours(stored, source, tags)
        # A map's programs ignore the orientation, so what is meant for them is never turned.
        for_maps = _is_placed(source) or stored.validity.mask is not None
    if for_maps or tags.get("Orientation", 1) == 1:
        return picture
    orientation, mask = tags["Orientation"], picture.validity.mask
    validity = replace(picture.validity, mask=mask if mask is None else upright(mask, orientation))
    samples = upright(picture.samples, orientation)
    return replace(picture, samples=samples, validity=validity, turned=True)


def _create(path: str, picture: Picture, source: DatasetReader) -> None:
    """An empty GeoTIFF for a picture whose bands or sides are not its file's."""
    height, width, count = picture.samples.shape
    roles = dict(zip(picture.bands, [ColorInterp.gray] if picture.grey else RGB, strict=True))
    if picture.alpha is not None:
        roles[picture.alpha] = ColorInterp.alpha
    profile = picture.icc_profile and base64.b64encode(picture.icc_profile).decode()
    options = {"nbits": picture.bits, "source_icc_profile": profile}
    options = {name: value for name, value in options.items() if value}
    options["photometric"] = "RGB" if picture.bands == (0, 1, 2) else "MINISBLACK"
    shape = {"width": width, "height": height, "count": count, "dtype": picture.samples.dtype}
    with rasterio.open(path, "w", "GTiff", **shape, **options) as target:
        target.colorinterp = [roles.get(band, ColorInterp.undefined) for band in range(count)]
        target.update_tags(**{k: v for k, v in source.tags().items() if k != "NODATA_VALUES"})
        target.update_tags(ns="RPC", **source.tags(ns="RPC"))
        if source.crs:
            target.crs = source.crs
        if not source.transform.is_identity:
            target.transform = source.transform
        if source.gcps[0]:
            target.gcps = source.gcps[0], source.gcps[1] or rasterio.CRS()
        if not picture.converted:
            target.nodata = source.nodata
            target.scales, target.offsets = source.scales, source.offsets
        if picture.validity.mask is not None:
            target.write_mask(picture.validity.mask.all(2))


def _overview_factors(path: Path) -> list[int]:
    """From the TIFF itself, as GDAL would also look in any file that the metadata names."""
    with tifffile.TiffFile(path) as file:
        pages = [page.aspage() for page in file.pages[:64]]
    small = [page for page in pages if page.subfiletype == tifffile.FILETYPE.REDUCEDIMAGE]
    ratios = [max(pages[0].shaped[2:4]) / max(page.shaped[2:4]) for page in small]
    return sorted({2 ** round(np.log2(ratio)) for ratio in ratios} - {1})


def _layout(source: DatasetReader) -> dict[str, Any]:
    """The TIFF's layout, with a compression that loses nothing and that every reader has."""
    structure, (height, width) = source.tags(ns="IMAGE_STRUCTURE"), source.block_shapes[0]
    options: dict[str, Any] = {
        "compress": "DEFLATE" if "COMPRESSION" in structure else "NONE",
        "interleave": structure.get("INTERLEAVE", "PIXEL"),
        "bigtiff": "IF_SAFER",
    }
    if (width != source.width or width == height) and width % 16 == height % 16 == 0:
        options |= {"tiled": True, "blockxsize": width, "blockysize": height}
    return options


def _add_overviews(target: DatasetWriter, factors: list[int]) -> None:
    if factors:
        target.build_overviews(factors, Resampling.average)


def _pack_tiff(plain: str, path: str, source: DatasetReader) -> None:
    factors = _overview_factors(Path(source.name))
    # GDAL's own option to copy these groups drops the bands' metadata.
    groups = [name for name in source.tag_namespaces() if not STANDARD_GROUPS.fullmatch(name)]
    if source.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG" and not groups:
        with rasterio.open(plain, "r+", "GTiff") as target:
            _add_overviews(target, factors)
        rasterio.shutil.copy(plain, path, "GTiff", copy_src_overviews=True, **_layout(source))
        return
    rasterio.shutil.copy(plain, path, "GTiff", **_layout(source))
    with rasterio.open(path, "r+", "GTiff") as target:
        for name in groups:
            target.update_tags(ns=name, **source.tags(ns=name))
        _add_overviews(target, factors)


def _write_plain(path: str, samples: np.ndarray, picture: Picture, source: DatasetReader) -> None:
    """An uncompressed GeoTIFF, as compressed blocks cannot be replaced in place."""
    if picture.converted or picture.turned:
        _create(path, picture, source)
    else:
        rasterio.shutil.copy(source, path, "GTiff", bigtiff="IF_SAFER")
    with rasterio.open(path, "r+", "GTiff") as target:
        target.write(np.moveaxis(samples, 2, 0))
        target.clear_stats()
        if target.transform != source.transform:  # a pixel size with no tie point
            target.transform = source.transform
        if picture.format != "TIFF" and not source.transform.is_rectilinear:
            target.update_tags(AREA_OR_POINT="Area")  # or GDAL moves it by half a pixel


def write(path: Path, samples: np.ndarray, picture: Picture, original: Path) -> None:
    """GDAL copies `original` with all that it means, and the copy gets these samples.

    That happens in memory, as GDAL's drivers do not always report a full disk.
    """
    with (
        _opened(original, picture.format) as source,
        MemoryFile() as plain,
        MemoryFile(ext=path.suffix) as packed,
        tempfile.TemporaryDirectory(dir=path.parent) as folder,
    ):
        _write_plain(plain.name, samples, picture, source)
        if picture.format == "TIFF":
            _pack_tiff(plain.name, packed.name, source)
        else:
            options = {"reversible": True, "quality": 100, "write_metadata": True}
            rasterio.shutil.copy(plain.name, packed.name, source.driver, **options)
        link = Path(source.name).with_name("out")  # GDAL takes only names in UTF-8
        link.symlink_to(Path(folder).absolute())
        rasterio.shutil.copyfiles(packed.name, copy := link / f"image{path.suffix}")
        if not copy.exists():  # a copy that fails is removed without a word
            raise OSError("the disk is full or refuses the file")
        side_files.move(copy, path)


def write_mask(image: Path, valid: np.ndarray) -> None:
    """The side file that tells GDAL where the image has data; `valid` is (H, W, 1 or bands)."""
    height, width, count = valid.shape
    flags = 0 if count > 1 else int(MaskFlags.per_dataset)
    options = {"dtype": "uint8", "compress": "DEFLATE", "photometric": "MINISBLACK"}
    with _gdal(), MemoryFile() as memory:
        with memory.open("GTiff", width, height, count, **options) as target:
            target.write(np.moveaxis(valid, 2, 0) * np.uint8(255))
            target.update_tags(**{f"INTERNAL_MASK_FLAGS_{band}": flags for band in (1, 2, 3, 4)})
        side_files.path_of(image, side_files.MASK).write_bytes(memory.read())
