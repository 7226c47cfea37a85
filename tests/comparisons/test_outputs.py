"""A folder of outputs, as people save them."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

from quietscan.errors import QuietscanError
from quietscan.evaluation.exchange import Outputs, input_names
from quietscan.io.arrays import write_array
from tests.pairs import make_pairs, row

RANDOM = np.random.default_rng(0)
BODY = np.full((32, 32), -1000.0)
BODY[4:20, 2:26], BODY[6:9, 4:8] = 40, 900
NOISY = (BODY + RANDOM.normal(0, 30, BODY.shape)).astype(np.float32)
CLEAN = np.rint(gaussian_filter(NOISY, 0.6))
PHOTO = (RANDOM.uniform(0, 30, (24, 32, 3)) + 6 * np.arange(32)[:, None]).astype(np.uint8)


def read(tmp_path, noisy, name, save):
    save(tmp_path / name)
    return Outputs(tmp_path, ["a"]).read("a", noisy)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.tif", lambda f: write_array(f, CLEAN)),
        ("a.TIFF", lambda f: tifffile.imwrite(f, CLEAN.astype(">i2"), compression="lzw")),
        ("a.npy", lambda f: np.save(f, CLEAN[None, None].astype(np.float64))),
    ],
)
def test_a_slice_is_the_same_however_it_was_saved(tmp_path, name, save):
    (tmp_path / "._a.tif").write_text("a Mac's side file")
    (tmp_path / "log.txt").write_text("done")
    for copy in (".ipynb_checkpoints/a-checkpoint.png", "__MACOSX/a.tif", ".Trash-0/files/a.tif"):
        (tmp_path / copy).parent.mkdir(parents=True)
        (tmp_path / copy).touch()
    np.testing.assert_array_equal(read(tmp_path, NOISY, name, save), CLEAN)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.png", Image.fromarray(PHOTO).save),
        ("a.tif", lambda f: write_array(f, PHOTO)),
        ("a.npy", lambda f: np.save(f, PHOTO.transpose(2, 0, 1)[None])),
    ],
)
def test_a_photograph_is_the_same_however_it_was_saved(tmp_path, name, save):
    noisy = PHOTO + RANDOM.normal(0, 50, PHOTO.shape)
    np.testing.assert_array_equal(read(tmp_path, noisy, name, save), PHOTO)


@pytest.mark.parametrize(
    "output", [CLEAN.clip(-1000, 500), gaussian_filter(NOISY, 3), NOISY, BODY + 60]
)
def test_a_poor_method_is_still_scored(tmp_path, output):
    assert read(tmp_path, NOISY, "a.npy", lambda f: np.save(f, output)).shape == NOISY.shape


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (CLEAN[::2, ::2], "a.npy is 16×16, but its input is 32×32"),
        (CLEAN + 1024, "a.npy runs from .* save it in HU"),
        ((CLEAN + 1024) / 4095, "save it in HU"),
        (CLEAN / 500, "save it in HU"),
        (np.rint((CLEAN.clip(-160, 240) + 160) / 400 * 255), "save it in HU"),
        (CLEAN.clip(-160, 240), "clips to a window"),
        (CLEAN.clip(0), "clips to a window"),
        (CLEAN / 2, "save it in HU"),
        (CLEAN.T, "a.npy is mirrored, turned or transposed"),
        (CLEAN[::-1], "mirrored"),
        (np.where(BODY > 0, np.nan, CLEAN), "a.npy holds NaN"),
        (np.array([{}]), "cannot read .*a.npy"),
    ],
)
def test_what_is_no_denoised_slice_is_refused_by_name(tmp_path, output, message):
    with pytest.raises(QuietscanError, match=message):
        read(tmp_path, NOISY, "a.npy", lambda f: np.save(f, output))


@pytest.mark.parametrize("output", [PHOTO / 255, PHOTO * 257.0])
def test_a_photograph_on_another_scale_is_refused(tmp_path, output):
    with pytest.raises(QuietscanError, match="save it in grey levels"):
        read(
            tmp_path,
            PHOTO + RANDOM.normal(0, 25, PHOTO.shape),
            "a.npy",
            lambda f: np.save(f, output),
        )


def test_red_and_blue_in_opencvs_order_are_refused(tmp_path):
    photo = PHOTO * np.array([1, 0.9, 0.7])
    with pytest.raises(QuietscanError, match="red and blue swapped"):
        read(
            tmp_path,
            photo + RANDOM.normal(0, 50, photo.shape),
            "a.npy",
            lambda f: np.save(f, photo[..., ::-1]),
        )


def test_missing_extra_and_doubled_outputs_are_named(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in ("a.tif", "deep/b.tif", "b.npy", "d_denoised.tif"):
        (tmp_path / name).touch()
    said = "it lacks c, d; no input is called d_denoised.tif; it has several files for b\\."
    with pytest.raises(QuietscanError, match=said):
        Outputs(tmp_path, ["a", "b", "c", "d"])


def test_names_tell_no_patient_and_change_with_the_noise(tmp_path):
    rows = [row("Zyxwv", index) for index in range(3)]
    names = [
        input_names([make_pairs(tmp_path / s / "set", rows, noise=n)])
        for s, n in (("a", 30), ("b", 30), ("c", 31))
    ]
    assert names[0] == names[1] and len({*names[0], *names[2]}) == 6
    assert "Zyxwv" not in repr(names)
