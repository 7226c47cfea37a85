"""`denoise` without --weights, --strength, and other weights on a scan that is too clean."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

import quietscan
from quietscan.errors import QuietscanError
from quietscan.evaluation.user_scans import denoise_slice
from quietscan.models.weights import SHIPPED, save_model
from quietscan.physics.noise_level import noise_level
from tests.io.test_dicom import write

RADIUS = np.hypot(*(np.indices((128, 128)) - 63.5))
BODY = gaussian_filter(np.select([RADIUS < 10, RADIUS < 58], [200.0, 40.0], -1000.0), 0.8)
FLAT = (RADIUS > 16) & (RADIUS < 50)


def noise(hu, blur=0.6, seed=0):
    """Like CT noise, it has little at the lowest frequencies."""
    white = np.random.default_rng(seed).standard_normal(BODY.shape)
    field = gaussian_filter(white, blur) - gaussian_filter(white, 3)
    return hu * field / field.std()


def scan(hu, **how):
    return np.maximum(BODY + noise(hu, **how), -1024).astype(np.float32)


@pytest.fixture(scope="module")
def built_in():
    return quietscan.load_model()


def test_the_file_is_small():
    assert SHIPPED.stat().st_size <= 5e6


def test_dicom_needs_no_weights_and_gets_what_load_model_gives(run, built_in, caplog):
    noisy = scan(30).round()
    write(Path("in/0"), noisy.astype(np.int16), PixelSpacing=[0.3, 0.3])
    run("denoise", "in", "out")
    result = quietscan.read_ct("out")[0].hu[0]
    with torch.no_grad():
        expected = built_in(torch.from_numpy(noisy)[None, None])[0, 0].numpy()
    np.testing.assert_allclose(result, np.maximum(expected, -1024), atol=0.51)
    assert (result - BODY)[FLAT].std() < 15 and not caplog.text


def test_photographs_need_weights(run):
    Image.new("RGB", (40, 40), "grey").save("a.png")
    with pytest.raises(QuietscanError, match="photographs need --weights"):
        run("denoise", "a.png", "b.png")


@settings(max_examples=12)
@given(st.floats(8, 200), st.floats(0.3, 1.0), st.integers(0, 99))
def test_noise_of_any_level_and_texture_falls_without_a_shift(built_in, level, blur, seed):
    noisy = scan(level, blur=blur, seed=seed)
    result = denoise_slice(built_in, noisy).hu
    assert (result - BODY)[FLAT].std() < 0.75 * level
    assert abs((result - noisy)[FLAT].mean()) < 2


def test_a_small_nodule_keeps_its_contrast(built_in):
    nodule = np.hypot(*(np.indices(BODY.shape) - [[[64]], [[96]]])) <= 1.5 / 0.7
    plain, marked = (denoise_slice(built_in, scan(12) + hu * nodule).hu for hu in (0, 100))
    assert (marked - plain)[nodule].mean() >= 85


def test_an_image_without_noise_is_left_alone(built_in):
    assert np.abs(denoise_slice(built_in, scan(0)).hu - BODY)[RADIUS < 50].max() < 3


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([-1024, 0, 30000]))
def test_any_size_and_value_gives_a_finite_image(built_in, height, width, value):
    hu = scan(20)[30 : 30 + height, 30 : 30 + width].copy()
    hu[: height // 2] = value
    result = denoise_slice(built_in, hu).hu
    assert result.shape == hu.shape and np.isfinite(result).all()


def test_strength_scales_the_correction(run, denoise):
    np.save("a.npy", noisy := scan(30))
    for strength in (0, 0.5, 1):
        run("denoise", "a.npy", f"{strength}.npy", "--strength", strength)
    none, half, whole = (np.load(f"{strength}.npy") - noisy for strength in (0, 0.5, 1))
    assert not none.any() and whole[FLAT].std() > 10
    np.testing.assert_allclose(half[FLAT], whole[FLAT] / 2, atol=0.02)
    Image.new("RGB", (40, 40), (99, 99, 99)).save("a.png")
    denoise("a.png", "b.png", "--strength", 3 / 7, "--sigma", 25, net="rgb")
    with Image.open("b.png") as photo:
        assert photo.getpixel((20, 20)) == (96, 96, 96)


@pytest.mark.parametrize("strength", [-0.1, 1.5, "nan"])
def test_other_strengths_are_refused(run, strength):
    np.save("a.npy", scan(30))
    with pytest.raises(QuietscanError, match="--strength is from 0 to 1"):
        run("denoise", "a.npy", "b.npy", "--strength", strength)


def test_each_strength_makes_a_series_of_its_own(run):
    write(Path("in/0"), scan(30).astype(np.int16))
    for strength in (0.5, 1):
        run("denoise", "in", strength, "--strength", strength)
    assert len({pydicom.dcmread(f"{name}/0").SeriesInstanceUID for name in (0.5, 1)}) == 2


@pytest.mark.parametrize(
    ("trained_on", "added", "remark"),
    [(20, 7, None), (80, 7 / 4, "scaled down to 25%"), (None, 7, "does not record the noise")],
)
def test_other_weights_do_less_on_a_cleaner_scan(run, weights, caplog, trained_on, added, remark):
    model = quietscan.load_model(weights["ct"])
    level = trained_on and noise_level(scan(trained_on))
    model.card = model.card.model_copy(update={"noise_hu": level, "pixel_mm": None})
    save_model(model, Path("w"))
    np.save("a.npy", noisy := scan(40))
    run("denoise", "a.npy", "b.npy", "--weights", "w")
    np.testing.assert_allclose((np.load("b.npy") - noisy)[FLAT], added, rtol=0.05)
    assert remark in caplog.text if remark else not caplog.text
    with torch.no_grad():  # which is how the papers' tables call it
        assert model(torch.zeros(1, 1, 32, 32)).mean() == pytest.approx(7)


def test_metal_on_an_extended_scale_disturbs_the_tissue_no_more_than_at_the_usual_top():
    noisy, metal = BODY + 15 * np.random.default_rng(0).standard_normal(BODY.shape), RADIUS < 4
    usual, extended = (
        denoise_slice(
            quietscan.load_model(), np.float32(np.where(metal, top, noisy)), (0.7, 0.7)
        ).hu
        for top in (3071, 30_000)
    )
    np.testing.assert_allclose(extended[~metal], usual[~metal], atol=0.01)
    assert extended[metal].min() > 29_000
