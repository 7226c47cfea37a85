"""Inputs on which score and simulate could print a plausible figure that is wrong."""

import json
from pathlib import Path

import numpy as np
import pytest

from quietscan.errors import QuietscanError
from tests.cli.test_rasters import save
from tests.io.test_dicom import write

pytestmark = pytest.mark.filterwarnings("ignore:::rasterio")

RNG = np.random.default_rng(0)
CLEAN = RNG.integers(0, 256, (3, 48, 48)).astype(float)
NOISE = RNG.normal(0, 3, CLEAN.shape)
UNITS = [("uint8", 255), ("uint16", 65535), ("float32", 1), ("float32", 255), ("int16", 255)]


def store(name, levels, dtype, white, **options):
    values = levels * (white / 255)
    if np.dtype(dtype).kind != "f":
        values = np.rint(values).clip(0, white)
    save(name, values.astype(dtype), **options)


def score(run, *paths):
    return json.loads(run("score", *paths or ("a.tif", "b.tif"), "--json"))


@pytest.mark.parametrize("theirs", UNITS)
@pytest.mark.parametrize("ours", UNITS)
def test_a_raster_scores_the_same_in_any_type_and_unit(run, ours, theirs):
    store("a.tif", CLEAN, *ours), store("b.tif", CLEAN + NOISE, *theirs)
    error = np.rint(CLEAN + NOISE).clip(0, 255) - CLEAN
    assert score(run)["psnr"] == pytest.approx(10 * np.log10(255**2 / np.mean(error**2)), abs=0.02)


@pytest.mark.parametrize(
    "types", [("uint8", "float32"), ("float32", "uint8"), ("uint16", "float64")]
)
@pytest.mark.parametrize("darker", [3, 128])
def test_a_dark_image_equals_its_copy_in_another_type(run, types, darker):
    for name, dtype in zip(("a.tif", "b.tif"), types, strict=True):
        save(name, (CLEAN // darker).astype(dtype))
    assert score(run)["psnr"] == 100


def test_a_unit_that_cannot_be_told_is_refused(run):
    store("a.tif", CLEAN, "uint16", 8191)
    store("b.tif", CLEAN, "float32", 0.8191)  # reflectance, which is the integer over 10,000
    with pytest.raises(QuietscanError, match=r"float32 .* uint16.* which value is white"):
        score(run)


@pytest.mark.parametrize("lost", [np.nan, np.inf, -9999])
def test_pixels_that_the_test_has_lost_are_an_error(run, lost):
    bands = (CLEAN / 255).astype("float32")
    save("a.tif", bands)
    bands[1, 5, :2] = lost
    save("b.tif", bands, nodata=-9999)
    with pytest.raises(QuietscanError, match="no-data in 2 pixels"):
        score(run)
    assert score(run, "b.tif", "a.tif")["psnr"] == 100


def test_each_series_in_one_folder_has_its_own_anatomy(run):
    counts = {"head": 1, "chest": 2, "abdomen": 3}
    radius = np.hypot(*(np.indices((64, 64)) - 31.5))
    for number, (core, (anatomy, count)) in enumerate(
        zip((900, -800, 60), counts.items(), strict=True)
    ):
        hu = np.select([radius < 15, radius < 28], [core, 20], -1000).astype("int16")
        for z in range(count):
            write(Path(f"in/{anatomy}{z}"), hu, z, SeriesInstanceUID=f"1.2.{number}")
    assert {a: own["images"] for a, own in score(run, "in", "in")["anatomies"].items()} == counts


def test_a_slice_that_cannot_be_measured_gets_the_noise_of_its_own_series(run, caplog):
    Path("in").mkdir()
    for number, level in enumerate((10, 40)):
        whole = np.random.default_rng(number).normal(0, level, (2, 64, 64))
        whole[1, ::6] = whole[:, :2] = -1000
        np.save(f"in/{number}.npy", whole)
    run("simulate", "in", "out", "--dose", 0.25)
    for number, level in enumerate((10, 40)):
        tissue = np.load(f"in/{number}.npy")[1] > -900
        assert np.load(f"out/{number}.npy")[1, tissue].std() == pytest.approx(2 * level, rel=0.1)
    assert caplog.text.count("it gets that of") == 2
    np.save("in/alone.npy", whole[1])
    with pytest.raises(QuietscanError, match=r"alone.npy.* too little flat tissue"):
        run("simulate", "in", "refused", "--dose", 0.25)
    assert not Path("refused").exists()


def test_drawn_slices_get_the_scanners_noise(run):
    disc = np.where(np.hypot(*(np.indices((24, 24)) - 11.5)) < 10, 0.0, -1000)
    np.save("a.npy", [disc, np.full_like(disc, -1000)])
    run("simulate", "a.npy", "b.npy", "--dose", 0.25, "--pixel-mm", 10)
    assert np.load("b.npy")[0, disc == 0].std() > 1
