"""What GDAL writes comes back with the same values and the same meaning."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp as Role
from rasterio.rpc import RPC

pytestmark = pytest.mark.filterwarnings("ignore:::rasterio", "ignore:.*shadowing")
examples = settings(
    max_examples=120, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
numbers = itertools.count()

TERMS = [0.0, 1.0, *[0.0] * 18]
GRID = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 5e5, 0, -0.5, 4e6)}
PLACES = {
    "none": {},
    "grid": GRID,
    "rotated": {"crs": "EPSG:4326", "transform": rasterio.Affine(0.25, 0.125, 9, 0.125, -0.25, 50)},
    "heights": GRID | {"crs": "EPSG:32633+5773"},
    "no geokeys": GRID | {"crs": "+proj=eqearth +datum=WGS84"},
    "gcps": {
        "crs": "EPSG:4326",
        "gcps": [GroundControlPoint(*p) for p in ((0, 0, 9, 50), (0, 9, 10, 50), (9, 0, 9, 49))],
    },
    "rpcs": {"rpcs": RPC(1, 2, 3, 4, TERMS[::-1], TERMS, 5, 6, 7, 8, TERMS[::-1], TERMS, 9, 10)},
}
RGB = [Role.red, Role.green, Role.blue]


def values(dtype, count, bits=None, shape=(37, 45), seed=0):
    rng, shape = np.random.default_rng(seed), (count, *shape)
    if np.dtype(dtype).kind == "f":
        return rng.normal(0.3, 0.2, shape).astype(dtype) * [1, 255, -30, 1e4][seed % 4]
    high = min(2 ** (bits or 64) - 1, np.iinfo(dtype).max)
    return rng.integers(max(np.iinfo(dtype).min, -high), high, shape, dtype, endpoint=True)


def save(path, bands, mask=None, roles=None, **options):
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", dtype=bands.dtype, **shape, **options) as file:
        if roles:
            file.colorinterp = roles
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)


def load(path):
    with rasterio.open(path) as file:
        return file.read()


def meaning(path):
    with rasterio.Env(GTIFF_REPORT_COMPD_CS=True), rasterio.open(path) as file:
        names = "driver dtypes crs transform colorinterp scales offsets units descriptions"
        return {name: getattr(file, name) for name in names.split()} | {
            "valid": file.read_masks().tobytes(),
            # A mask takes its place in a JPEG, whose rounding would move pixels on and off it.
            "no data": file.driver == "JPEG" or repr(file.nodatavals),
            "gcps": ([(p.row, p.col, p.x, p.y) for p in file.gcps[0]], file.gcps[1]),
            "rpcs": file.rpcs and file.rpcs.to_dict(),
            "tags": [file.tags().get("SENSOR"), *map(file.tags, file.indexes)],
            "pixel is": (file.driver == "JP2OpenJPEG" and file.transform.b)
            or file.tags().get("AREA_OR_POINT", "Area"),
            "bits": file.tags(1, "IMAGE_STRUCTURE").get("NBITS"),
            "cloud": file.tags(ns="IMAGE_STRUCTURE").get("LAYOUT"),
            "overviews": file.overviews(1) if file.driver == "GTiff" else None,
        }


def scene(draw, path, dtypes, counts):
    """A plain GeoTIFF with drawn values, validity, roles, scaling and place."""

    def one_of(*choices):
        return draw(st.sampled_from(choices))

    dtype, count = one_of(*dtypes), one_of(*counts)
    bands = values(dtype, count, one_of(None, 11, 12), seed=one_of(*range(8)))
    roles = [Role.gray, *[Role.undefined] * (count - 1)]
    if count > 2:
        roles[:3] = one_of(roles[:3], RGB, RGB[::-1])
    options, marking = dict(PLACES[one_of(*PLACES)]), one_of("none", "no data", "mask", "alpha")
    if marking == "no data":
        floats = (np.nan, -9999, np.finfo("f4").min)
        options["nodata"] = one_of(
            0, *floats if dtype[0] == "f" else [min(np.iinfo(dtype).max, 255)]
        )
        bands[:, :9] = bands[0, 20, 20] = options["nodata"]
    elif marking == "mask":
        options["mask"] = np.tri(*bands.shape[1:], dtype=bool)
    elif marking == "alpha" and count in (2, 4, 5):
        roles[-1], bands[-1, :9] = Role.alpha, 0
    photometric = "RGB" if roles[:3] == RGB else "MINISBLACK"
    save(path, bands, roles=roles, photometric=photometric, **options)
    if draw(st.booleans()):
        with rasterio.open(path, "r+") as file:
            file.scales, file.offsets = [2.75e-5] * count, [-0.2 * b for b in range(count)]
            file.units, file.descriptions = ["W/m²"] * count, [f"µ{b}" for b in range(count)]
            file.update_tags(AREA_OR_POINT=one_of("Area", "Point"), SENSOR="x")
            file.update_tags(1, WAVELENGTH="0.49")
    return bands


def assert_survives(run, source, lossy=False):
    same, noisy = (source.parent / folder / source.name for folder in ("same", "noisy"))
    run("simulate", source, same, "--sigma", 0)
    assert meaning(same) == meaning(source)
    if not lossy:
        np.testing.assert_array_equal(load(same), load(source))
    run("simulate", source, noisy, "--sigma", 60)
    assert meaning(noisy) == meaning(source)
    assert not np.array_equal(load(noisy), load(same), equal_nan=True)


def new_folder():
    (folder := Path(str(next(numbers)))).mkdir()
    return folder


@examples
@given(st.data())
def test_any_geotiff_survives(run, data):
    folder, draw = new_folder(), data.draw
    types = ("uint8", "uint16", "int16", "float32", "int8", "uint32", "int32", "float64")
    bands = scene(draw, folder / "plain.tif", types, (1, 2, 3, 4, 5, 13))
    codecs = ["NONE", "LZW", "DEFLATE", "ZSTD", "LZMA", "PACKBITS", "LERC", "LERC_ZSTD"]
    codecs += ["JPEG", "WEBP"] * 4 * (bands.dtype == "uint8" and len(bands) == 3)
    options = {"compress": draw(st.sampled_from(codecs))}
    if options["compress"] in ("LZW", "DEFLATE", "ZSTD") and draw(st.booleans()):
        options["predictor"] = 3 if bands.dtype.kind == "f" else 2
    elif bands.dtype == "uint16" and bands.max() < 4096 and "LERC" not in options["compress"]:
        options["nbits"] = 12
    layouts = [
        {},
        {"tiled": True, "blockxsize": 16, "blockysize": 32, "sparse_ok": True},
        {"interleave": "PIXEL" if options["compress"] == "WEBP" else "BAND"},
        {"bigtiff": "YES", "endianness": "BIG"},
        {"profile": "BASELINE", "tfw": True},
        {"driver": "COG", "blocksize": 16},
    ]
    options = {"driver": "GTiff"} | options | draw(st.sampled_from(layouts))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=draw(st.booleans()) or options["driver"] == "COG"):
        rasterio.shutil.copy(folder / "plain.tif", folder / "a.tif", **options)
    assert_survives(run, folder / "a.tif")


@settings(examples, max_examples=60)
@given(st.sampled_from(["png", "jpg", "jp2"]), st.booleans(), st.data())
def test_other_formats_survive_with_their_side_files(run, suffix, world_file, data):
    folder, lossy = new_folder(), suffix == "jpg"
    types, counts = (["uint8"], (1, 3)) if lossy else (["uint8", "uint16"], (1, 2, 3, 4))
    scene(data.draw, folder / "plain.tif", types, counts)
    source, driver = (
        folder / f"a.{suffix}",
        {"png": "PNG", "jpg": "JPEG"}.get(suffix, "JP2OpenJPEG"),
    )
    rasterio.shutil.copy(folder / "plain.tif", source, driver, worldfile=world_file)
    assert_survives(run, source, lossy)
