"""What GDAL writes comes back with the same values and the same meaning."""

import itertools
import json
import resource
import select
import socket
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp as Role
from rasterio.rpc import RPC
from scipy.ndimage import gaussian_filter

from quietscan.cli.denoise import Runner
from quietscan.cli.simulate import Simulation, simulate_files
from quietscan.errors import QuietscanError
from quietscan.io.images import read_image

pytestmark = pytest.mark.filterwarnings("ignore:::rasterio", "ignore:.*shadowing")
examples = settings(
    max_examples=80, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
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
        names = "driver dtypes crs transform colorinterp scales offsets descriptions"
        return {name: getattr(file, name) for name in names.split()} | {
            # GDAL reports the unit of a GeoTIFF's vertical CRS for bands that have none.
            "units": [None if unit == "metre" else unit for unit in file.units],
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


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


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


@settings(examples, max_examples=50)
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


def test_a_jpeg_s_own_mask_overrules_its_no_data_value(run):
    save("plain.tif", values("uint8", 1), nodata=0)
    rasterio.shutil.copy("plain.tif", "a.jpg")
    assert_survives(run, Path("a.jpg"), lossy=True)


def test_metadata_stays_but_not_the_old_pixels_statistics(run):
    save("a.tif", values("uint8", 3, shape=(36, 44)), **GRID)
    with rasterio.open("a.tif", "r+") as file:
        file.update_tags(ns="own", KEY="kept")
        file.build_overviews([2, 4])
    rasterio.shutil.copy("a.tif", "a.png")
    for name in ("a.tif", "a.png"):
        with rasterio.open(name) as file:
            file.stats()
        assert "STATISTICS" in Path(f"{name}.aux.xml").read_text()
        run("simulate", name, "out", "--sigma", 50)
        with rasterio.open(f"out/{name}") as file:
            assert not file.tags(1) and file.crs == GRID["crs"]
    with rasterio.open("out/a.tif") as file:
        assert file.tags(ns="own") == {"KEY": "kept"} and file.overviews(1) == [2, 4]
        small = file.read(1, out_shape=(18, 22)).ravel()
        means = file.read(1).reshape(18, 2, 22, 2).mean((1, 3)).ravel()
        np.testing.assert_allclose(small, means, atol=1)


def test_side_files_follow_their_image_and_stale_ones_go(run, caplog):
    Path("in").mkdir()
    save("in/a.png", values("uint8", 3), worldfile=True, **GRID)
    Path("in/a.wld").rename("in/a.PGW")
    Path("in/a.prj").write_text("a CRS")
    run("simulate", "in", "out", "--sigma", 5)
    assert names("out") == ["a.pgw", "a.png", "a.png.aux.xml", "a.prj"]
    assert not caplog.text
    run("simulate", "in", "a.zip", "--sigma", 0)
    run("simulate", "a.zip", "unzipped", "--sigma", 0)
    assert meaning("unzipped/a.png") == meaning("out/a.png")
    save("b.png", values("uint8", 3))
    Path("out/a.png").unlink()
    with pytest.raises(QuietscanError, match="exists"):
        run("simulate", "b.png", "out/a.png", "--sigma", 5)
    Path("out/a.shp").write_text("whose .prj it may be")
    run("simulate", "b.png", "out/a.png", "--sigma", 5, "--overwrite")
    assert names("out") == ["a.png", "a.prj", "a.shp"]
    save("c.tif", values("uint8", 3), tfw=True, **GRID)
    with pytest.raises(QuietscanError, match=r"c\.tfw is an input"):
        run("simulate", "c.tif", "c.tiff", "--sigma", 5, "--overwrite")


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize(("place", "hole"), [("grid", 0), ("gcps", 0), ("rpcs", None)])
def test_a_palette_becomes_colours_with_the_same_holes_and_place(run, name, place, hole):
    indices, colours = values("uint8", 1, 2), np.array([[0, 0, 0], [0, 0, 0], [9, 8, 7], [255] * 3])
    save("plain.tif", indices, nodata=hole, **PLACES[place])
    with rasterio.open("plain.tif", "r+") as file:
        file.write_colormap(1, dict(enumerate(map(tuple, colours))))
    rasterio.shutil.copy("plain.tif", name)
    run("simulate", name, "out", "--sigma", 0)
    with rasterio.open(f"out/{name}") as file:
        np.testing.assert_array_equal(file.read([1, 2, 3]), colours.T[:, indices[0]])
        np.testing.assert_array_equal(
            file.read_masks([1, 2, 3]) > 0, (indices != hole).repeat(3, 0)
        )
    before, after = meaning(name), meaning(f"out/{name}")
    assert all(before[key] == after[key] for key in ("crs", "transform", "gcps", "rpcs"))


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_what_is_on_a_map_is_not_turned(run, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (30, 20)).save(name, exif=exif)
    run("simulate", name, "turned", "--sigma", 0)
    assert load(f"turned/{name}").shape == (3, 30, 20)
    Path("a.wld").write_text("2\n0\n0\n-2\n11\n21\n")
    run("simulate", name, "out", "--sigma", 0)
    with rasterio.open(f"out/{name}") as file:
        assert tuple(file.bounds) == (10, -18, 70, 22)


@pytest.fixture
def blur(monkeypatch):
    """In place of the network. Keeps what it was shown."""
    shown = []

    def network(_, image):
        shown.append(image)
        return gaussian_filter(image, (1.5, 1.5, 0))

    monkeypatch.setattr(Runner, "network", network)
    return shown


def noisy_ramps(sigma=25, count=3):
    clean = np.stack(
        [np.add.outer(np.arange(96), np.arange(96)) * 0.5 + 60 + 20 * b for b in range(count)]
    )
    return clean, (clean + np.random.default_rng(0).normal(0, sigma, clean.shape)).clip(1, 254)


@pytest.mark.parametrize("marking", ["no data", "nan", "mask", "alpha", "key"])
def test_invalid_pixels_do_not_leak_into_valid_ones(run, denoise, blur, marking):
    clean, noisy = noisy_ramps()
    valid, results = np.tri(96, k=20, dtype=bool), []
    for hidden in (0, 255):
        name = f"{hidden}.{'png' if marking == 'key' else 'tif'}"
        bands = np.where(valid, noisy, hidden).astype("uint8")
        if marking == "nan":
            bands = np.where(valid, noisy, np.inf if hidden else np.nan).astype("float32")
        elif marking == "alpha":
            bands = np.concatenate([bands, valid[None] * np.uint8(255)])
        options = {"nodata": hidden} if marking in ("no data", "key") else {}
        save(name, bands, valid if marking == "mask" else None, **options)
        denoise(name, "out", net="rgb")
        results.append(load(f"out/{name}")[:3])
        np.testing.assert_array_equal(results[-1][:, ~valid], bands[:3, ~valid])
    np.testing.assert_array_equal(results[0][:, valid], results[1][:, valid])
    rim = valid & ~np.tri(96, k=18, dtype=bool)
    assert np.sqrt(np.mean((results[0] - clean)[:, rim] ** 2)) < 10


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize("bits", [11, 12])
def test_few_bits_in_a_deep_file_are_no_dark_picture(run, denoise, blur, name, bits):
    step, (clean, _) = (2**bits - 1) / 255, noisy_ramps()
    save(name, np.rint(clean * step).astype("uint16"))
    run("simulate", name, "noisy", "--sigma", 25)
    noisy = load(f"noisy/{name}") / step
    assert (noisy - clean).std() == pytest.approx(25, rel=0.03)
    denoise(f"noisy/{name}", "out", net="rgb")
    np.testing.assert_allclose(np.moveaxis(blur[0], 2, 0), noisy, atol=1e-3)
    assert (load(f"out/{name}") / step - clean).std() < 6
    scores = json.loads(run("score", name, f"noisy/{name}", "--json"))
    assert scores["rmse"] == pytest.approx(25, rel=0.03)


def test_the_network_sees_red_green_and_blue_and_other_bands_stay(denoise, blur, caplog):
    bands = noisy_ramps(count=5)[1].astype("uint8")
    save("a.tif", bands, roles=[Role.gray, *RGB[::-1], Role.nir], photometric="MINISBLACK")
    denoise("a.tif", "b.tif", net="rgb")
    np.testing.assert_array_equal(np.moveaxis(blur[0], 2, 0), bands[3:0:-1])
    assert (load("b.tif") == bands).all((1, 2)).tolist() == [True, False, False, False, True]
    assert "unchanged: 1, 5" in caplog.text
    denoise("a.tif", "c.tif", "--all-bands", net="rgb")
    assert (load("c.tif") - noisy_ramps(count=5)[0]).std((1, 2)).max() < 8


@pytest.mark.parametrize(("sigma", "count"), [(2, 3), (8, 3), (45, 3), (8, 1), (25, 1)])
def test_the_network_sees_the_noise_that_it_knows(denoise, blur, sigma, count):
    clean, noisy = noisy_ramps(sigma, count)
    save("a.tif", (noisy / 255).astype("float32"))
    denoise("a.tif", "b.tif", net="rgb")
    brightness = blur[0].sum(2) / np.sqrt(3)
    assert np.diff(brightness).std() / np.sqrt(2) == pytest.approx(25, rel=0.1)
    assert (load("b.tif") * 255 - clean).std() < sigma / 3


def test_texture_is_not_taken_for_noise(denoise, blur):
    clean, noisy = noisy_ramps(3)
    texture = np.random.default_rng(1).normal(0, 15, clean.shape[1:])
    save("a.tif", bands := (noisy + texture).astype("uint8"))
    denoise("a.tif", "b.tif", net="rgb")
    assert (load("b.tif") - bands.astype(float)).std() < 3


def test_a_stated_sigma_is_believed(denoise, blur):
    save("a.tif", bands := noisy_ramps(5)[1].astype("uint8"))
    denoise("a.tif", "b.tif", "--sigma", 25, net="rgb")
    np.testing.assert_array_equal(np.moveaxis(blur[0], 2, 0), bands)


def test_scores_are_those_of_the_data_alone(run):
    for name, bands in zip("ab", noisy_ramps(), strict=True):
        save(f"{name}.tif", bands.astype("uint8"))
        save(f"wide-{name}.tif", np.pad(bands.astype("uint8"), ((0, 0), (0, 9), (50, 0))), nodata=0)
    plain, wide = (
        json.loads(run("score", f"{start}a.tif", f"{start}b.tif", "--json"))
        for start in ("", "wide-")
    )
    assert all(
        wide[name] == pytest.approx(plain[name], abs=1e-5) for name in ("psnr", "ssim", "rmse")
    )


@pytest.mark.parametrize("where", ["image", "mask", "overviews", "tag", "metadata", "crs"])
def test_a_raster_makes_gdal_read_nothing_else(run, monkeypatch, where):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/b.tif"
        vrt = (
            '<VRTDataset rasterXSize="45" rasterYSize="37">'
            '<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>'
            '<VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
            f"<SourceFilename>/vsicurl/{address}</SourceFilename>"
            "</SimpleSource></VRTRasterBand></VRTDataset>"
        )
        pointer = f'<MDI key="OVERVIEW_FILE">/vsicurl/{address}</MDI>'
        pointer = f'<PAMDataset><Metadata domain="OVERVIEWS">{pointer}</Metadata></PAMDataset>'
        save("a.tif", values("uint8", 1), nodata=0)
        if where == "tag":
            item = f'<Item name="OVERVIEW_FILE" domain="OVERVIEWS">/vsicurl/{address}</Item>'
            tag = (42112, "s", 0, f"<GDALMetadata>{item}</GDALMetadata>", True)
            tifffile.imwrite("a.tif", values("uint8", 1)[0], extratags=[tag])
        else:
            ending, text = {
                "image": ("", vrt),
                "mask": (".msk", vrt),
                "overviews": (".ovr", vrt),
                "metadata": (".aux.xml", pointer),
                "crs": (".aux.xml", f"<PAMDataset><SRS>{address}</SRS></PAMDataset>"),
            }[where]
            Path(f"a.tif{ending}").write_text(text)
        with pytest.raises(QuietscanError) if where in ("image", "mask", "crs") else nullcontext():
            run("simulate", "a.tif", "out.tif", "--sigma", 5)
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.parametrize("name", ["zip:!a.tif", "\udcff é.tif"])
def test_any_name_is_a_plain_file_s(run, monkeypatch, name):
    save("a.tif", bands := values("uint8", 3))
    Path(name).mkdir()
    Path("a.tif").rename(Path(name, name))
    monkeypatch.chdir(name)
    simulate_files(Path(name), Path(f"b{name}"), Simulation(sigma=0), False)
    np.testing.assert_array_equal(np.moveaxis(read_image(Path(f"b{name}")).samples, 2, 0), bands)


@pytest.mark.parametrize("name", ["a.tif", "a.jp2"])
def test_a_full_disk_leaves_nothing(run, name):
    save("plain.tif", values("uint8", 3), np.tri(37, 45, dtype=bool), **GRID)
    with rasterio.open("plain.tif", "r+") as file:
        file.build_overviews([2, 4])
    rasterio.shutil.copy("plain.tif", name)
    if name == "a.tif":
        Path("plain.tif").replace(name)
    run("simulate", name, "whole", "--sigma", 5)
    size, limits = Path("whole", name).stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in range(size - 1, 2000, -size // 12):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(QuietscanError, match="cannot write"):
                run("simulate", name, "out", "--sigma", 5)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not Path("out").exists()


def test_a_photograph_does_not_load_gdal(tmp_path):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.jpg")
    code = "import sys, pathlib; from quietscan.io import images, photo_files"
    code += "; images.read_image(pathlib.Path(sys.argv[1])); sys.exit('rasterio' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, path], check=True)
