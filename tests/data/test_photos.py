import shutil
from itertools import combinations, product
from pathlib import Path, PurePath

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from skimage.data import chelsea

from quietscan.data.layout import Layout
from quietscan.data.masks import read_mask
from quietscan.data.photo_sets import PhotoScale, PhotoSet
from quietscan.data.photo_stack import PhotoStack
from quietscan.data.photos import Sieve, folder_photos, gather, own_scene, write_photos
from quietscan.data.scenes import largest_box, scene_of, tiles
from quietscan.data.thumbnails import Album, signatures
from quietscan.errors import QuietscanError
from quietscan.files import digest

LAYOUT = Layout("smoke", study="ossmdnet")
SETS = {
    "aid": PhotoSet(sample=3),
    "dota": PhotoSet(shares={"train": 2270, "val": 8, "test": 967}, tile=64),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, seed, side=32):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(pixels).save(path)
    return pixels


def prepare(*names, own=False, **scale):
    shutil.rmtree("data", ignore_errors=True)
    folders = {name: (Path(name), own) for name in names}
    photos = gather(SETS, folders, PhotoScale(**scale), Path(), 0)
    write_photos("remote", SETS, photos, LAYOUT)
    found = LAYOUT.pairs().rglob("slices.csv")
    return {str(f.parent.relative_to(LAYOUT.pairs())): PhotoStack(f.parent) for f in found}


@pytest.mark.parametrize(
    "names",
    [
        "P0003.png train/P0003__1__0___824.png P0003__0.5__0___0.png P0003_0_800_0_800.png",
        "P0003_png.rf.1f.jpg P0003/7.png val/P0003__1024__0___824.png",
        "farm.tif farm.png farm_0_512.png b/farm-r1-c2.png farm_tile_7.png farm_tile_x0_y64.png",
        "farm/0_0.png farm/tile_1_2.png farm/tile7.png",
        "0001.png 0001_s001.png",
        "a_2020-01-05.png a_2020-01-05_0_512.png",
    ],
)
def test_tiles_of_one_scene(names):
    assert len({scene_of(PurePath(name)) for name in names.split()}) == 1


def test_photographs_are_scenes_of_their_own():
    names = """P0003.png P0004__1__0___0.png P1000123.JPG P1000124.JPG airport_1.jpg airport_2.jpg
    IMG_20200101_123456.jpg IMG_20200101_123457.jpg a/0_0.png b/0_0.png 2020-01-05.jpg
    2020-01-06.jpg photo_2020-01-05_12-30-45.jpg photo_2020-01-05_12-30-46.jpg""".split()  # noqa: SIM905
    assert len({scene_of(PurePath(name)) for name in names}) == len(names)


@given(st.integers(1, 90), st.integers(1, 90), st.integers(8, 40))
def test_tiles_hold_each_pixel_once(height, width, side):
    parts = tiles(np.arange(height * width).reshape(height, width), side)
    assert sorted(np.concatenate([part.ravel() for part in parts])) == [*range(height * width)]
    for axis, length in enumerate((height, width)):
        assert all(min(length, side // 2) <= part.shape[axis] <= side for part in parts)


def test_dota_is_split_in_the_papers_proportion_whether_or_not_it_is_cut():
    sides = []
    for folder, endings in (("whole", [""]), ("cut", ["__1__0___0", "__1__824___0"])):
        Path(folder).mkdir()
        for name in (f"P{n:04}{ending}.png" for n in range(649) for ending in endings):
            Path(folder, name).touch()
        photos = folder_photos("dota", SETS["dota"], Path(folder), False, PhotoScale(), 0)
        sides.append({(photo.scene, photo.split) for photo in photos})
    assert sides[0] == sides[1] and len(sides[0]) == 649
    assert sum(split == "test" for _, split in sides[0]) == round(649 * 967 / (2278 + 967))


def test_own_folders_give_the_same_bytes_however_they_are_arranged_and_no_names():
    digests = []
    for order in (range(6), reversed(range(6))):
        for name in ("aid", "dota"):
            shutil.rmtree(name, ignore_errors=True)
        for place, n in enumerate(order):
            save(f"dota/{place}/secret{n}.PNG", n, 100)
            save(f"aid/{place}/secret{n}.tif", 10 + n)
        stacks = prepare("aid", "dota", own=True)
        digests.append(digest(LAYOUT.pairs()))
    assert digests[0] == digests[1]
    assert len(stacks["test/remote/aid"]) == 3
    assert sum(map(len, stacks.values())) == 3 + 6 * 4
    assert not any("secret" in f.read_text() for f in LAYOUT.pairs().rglob("*.csv"))
    Path("dota/0/secret5.PNG").write_bytes(b"1234567")
    with pytest.raises(QuietscanError, match=r"datasets\.dota.*-size 7c") as error:
        prepare("dota", own=True)
    assert "secret" not in str(error.value)


def test_a_test_image_or_scene_is_never_trained_on(caplog):
    for n in range(12):
        save(f"dota/P{n:04}.png", n)
    first, second = (int(r.patient[-4:]) for r in prepare("dota")["train/remote"].slices[:2])
    save("aid/copy.bmp", first)
    save(f"aid/P{second:04}__1__0___0.png", 99)
    trained = [row.patient for row in prepare("aid", "dota")["train/remote"].slices]
    assert len(trained) == 6 and not {f"dota-P{first:04}", f"dota-P{second:04}"} & set(trained)
    assert "left out 2 train images" in caplog.text


@pytest.mark.parametrize("turn", [None, Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT])
def test_a_resized_copy_of_a_test_image_is_never_trained_on(turn, caplog):
    for n in range(12):
        save(f"dota/P{n:04}.png", n)
    copied = prepare("dota")["train/remote"].slices[0].patient
    Path("aid").mkdir()
    cat = Image.fromarray(chelsea())
    cat.save("aid/cat.png")
    small = (cat if turn is None else cat.transpose(turn)).resize((150, 110))
    small.save(f"dota/{copied[-5:]}.png", "JPEG", quality=70)
    trained = {row.patient for row in prepare("aid", "dota")["train/remote"].slices}
    assert len(trained) == 7 and copied not in trained
    assert "left out 1 train images" in caplog.text


def test_different_photographs_are_not_taken_for_copies(samples):
    album = Album()
    for file in sorted((samples / "rgb" / "uc-merced").rglob("*.tif")):
        picture = signatures(np.asarray(Image.open(file).convert("RGB")))
        assert picture not in album
        album.add(picture)
    assert picture in album


def test_stand_ins_serve_only_where_no_folder_does():
    stand_ins = {
        "cat": {"replaces": "aid", "skimage": ["chelsea.png"], "crop": 40},
        **{s: {"replaces": "dota", "split": s, "generated": 32} for s in ("train", "val", "test")},
    }
    stacks = prepare(stand_ins=stand_ins)
    assert stacks.keys() == {"train/remote", "val/remote", "test/remote/cat", "test/remote/test"}
    cat = stacks["test/remote/cat"]
    assert (cat.slices[0].origin, stacks["val/remote"].slices[0].origin) == ("real", "synthetic")
    assert cat.slices[0].source == "cat (in place of AID) (centre only)"
    np.testing.assert_array_equal(cat.image("full", 0), chelsea()[130:170, 205:245])
    for n in range(9):
        save(f"dota/{n}.png", n, 48)
    stacks = prepare("dota", stand_ins=stand_ins, crop=40, limits={"train": 2})
    assert stacks.keys() == {"train/remote", "val/remote", "test/remote/cat", "test/remote/dota"}
    assert [(r.source, r.height) for r in stacks["train/remote"].slices] == [("DOTA", 48)] * 2
    assert {r.height for r in stacks["test/remote/dota"].slices} == {40}
    with pytest.raises(ValueError, match="name it after its images"):
        PhotoScale(stand_ins={"aid": stand_ins["cat"]})


def test_an_absent_test_set_is_empty_but_training_needs_images():
    with pytest.raises(QuietscanError, match="no train images: give dota"):
        prepare()
    for n in range(2):
        save(f"dota/{n}.png", n)
    with pytest.raises(QuietscanError, match="3 or more scenes"):
        prepare("dota")
    save("dota/2.png", 2)
    assert len(prepare("dota")["test/remote/aid"]) == 0


@given(arrays(bool, (5, 6)))
def test_the_largest_box_of_data_is_found(valid):
    rows, columns = ([slice(*ends) for ends in combinations(range(n + 1), 2)] for n in valid.shape)
    boxes = [valid[box] for box in product(rows, columns)]
    found = valid[largest_box(valid)]
    assert found.all() and found.size == max((box.size for box in boxes if box.all()), default=0)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(
    ("dtype", "no_data"), [("uint8", 0), ("int16", -9999), ("float32", np.nan)]
)
def test_a_collar_of_no_data_is_cropped_away_with_its_part_of_the_mask(dtype, no_data):
    inside = np.random.default_rng(0).integers(1, 256, (40, 50, 3))
    pixels = np.pad(inside.astype(dtype), ((3, 7), (9, 1), (0, 0)), constant_values=no_data)
    with rasterio.open("a.tif", "w", "GTiff", 60, 50, 3, dtype=dtype, nodata=no_data) as file:
        file.write(np.moveaxis(pixels, 2, 0))
    sieve = Sieve()
    ((_, (image,)),) = sieve.rows([own_scene(Path("a.tif"))])
    assert np.array_equal(image, inside)
    assert [*sieve.left_out.values()] == [50 * 60 - 40 * 50]
    mask = np.random.default_rng(1).integers(1, 4, (50, 60), np.uint8)
    Image.fromarray(mask).save("mask.png")
    labels = read_mask(Path("mask.png"), image.shape, Path("a.tif"))
    assert np.array_equal(labels + 1, mask[3:-7, 9:-1])


def test_black_is_data_unless_the_file_says_otherwise():
    pixels = np.pad(save("a.png", 0), ((9, 9), (9, 9), (0, 0)))
    Image.fromarray(pixels).save("a.png")
    Image.new("RGBA", (40, 40)).save("b.png")
    ((_, (image,)),) = Sieve().rows([own_scene(Path("a.png")), own_scene(Path("b.png"))])
    assert np.array_equal(image, pixels)


@pytest.mark.parametrize(("step", "suffix"), [(128, "png"), (100, "png"), (100, "jpg")])
@pytest.mark.parametrize("by_column", [False, True])
def test_numbered_tiles_are_one_scene_and_numbered_pictures_are_not(step, suffix, by_column):
    for n in range(6):
        save(f"dota/airport_{n}.png", n, 128)
        top, left = divmod(n, 3) if not by_column else divmod(n, 2)[::-1]
        tile = chelsea()[top * step :, left * step :][:128, :128]
        Image.fromarray(tile).save(f"dota/farm_{n + 8}.{suffix}")
    photos = folder_photos("dota", SETS["dota"], Path("dota"), False, PhotoScale(), 0)
    assert {p.scene for p in photos} == {"dota-farm", *(f"dota-airport_{n}" for n in range(6))}
