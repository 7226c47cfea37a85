import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from quietscan.evaluation.metrics import METRICS, ct_scores


@given(
    shape=st.tuples(st.integers(7, 80), st.integers(7, 40)),
    anatomy=st.sampled_from([("abdomen", 50, 400), ("chest", -600, 1500), ("head", 40, 80)]),
    seed=st.integers(0, 99),
)
def test_every_convention_matches_scikit_image(shape, anatomy, seed):
    rng, (name, centre, width) = np.random.default_rng(seed), anatomy
    full = rng.normal(30, 60, shape).round()
    full[0, :2] = -1024, 2500
    test = full + rng.normal(0, 25, shape)
    scores = ct_scores(full.astype(np.int16), test, name)
    assert set(scores) == set(METRICS["HU"])
    for suffix, low, high, clip in (
        ("", -1024, 2500, False),
        ("_bench", centre - width / 2, centre + width / 2, True),
        ("_soft", -160, 240, True),
    ):
        pair = [(np.clip(i, low, high) if clip else i) - low for i in (full, test)]
        psnr = peak_signal_noise_ratio(*pair, data_range=high - low)
        ssim = structural_similarity(*pair, data_range=high - low)
        assert (scores[f"psnr{suffix}"], scores[f"ssim{suffix}"]) == pytest.approx((psnr, ssim))
    assert scores["rmse"] == pytest.approx(10 ** (-scores["psnr"] / 20))


def test_rmse_in_hu_ignores_errors_beyond_the_benchmarks_range():
    full = np.zeros((8, 8))
    full[:4] = 3000
    assert ct_scores(full, full + 10, "head")["rmse_hu"] == pytest.approx(10 / 2**0.5)


def test_identical_blank_images_have_finite_scores():
    scores = ct_scores(np.full((8, 8), -1000), np.full((8, 8), -1000), "chest")
    assert (scores["psnr"], scores["ssim"], scores["rmse_hu"]) == (100, 1, 0)
