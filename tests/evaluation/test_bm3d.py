"""BM3D. Its package is not for commercial use, so these tests skip unless you installed it."""

import sys

import numpy as np
import pytest

from quietscan.errors import QuietscanError
from quietscan.evaluation.bm3d import bm3d
from quietscan.evaluation.filters import Filter, as_scored, build_filter
from tests.pairs import make_pairs, row


def test_without_the_package_the_error_gives_the_command_and_the_licence(monkeypatch):
    monkeypatch.setitem(sys.modules, "bm3d", None)
    with pytest.raises(QuietscanError, match=r"non-commercial.*pip install 'quietscan\[bm3d\]'"):
        bm3d(np.zeros((16, 16)), 10)


@pytest.mark.parametrize("levels", [[-900, 40], [[200, 30, 90], [20, 120, 220]]])
def test_noise_falls_edges_stay_and_the_bytes_repeat(levels):
    pytest.importorskip("bm3d")
    clean = np.stack([np.repeat(levels, 20, 0)] * 32)
    noisy = (clean + np.random.default_rng(0).normal(0, 20, clean.shape)).astype(np.float32)
    result = bm3d(noisy, 20)
    assert (result.shape, result.dtype) == (clean.shape, np.float32)
    assert np.sqrt(np.mean((result - clean) ** 2)) < 5
    assert bm3d(noisy, 20).tobytes() == result.tobytes()


@pytest.mark.parametrize("shape", [(5, 20), (16, 16, 3)])
def test_a_small_or_grey_flat_image_stays_as_it_is(shape):
    pytest.importorskip("bm3d")
    np.testing.assert_allclose(bm3d(np.full(shape, 100.0), 10), 100, atol=0.5)


@pytest.mark.parametrize("sigma", [None, 25], ids=["ct", "photograph"])
def test_it_is_a_filter_whose_note_gives_the_strength_that_it_had(tmp_path, sigma):
    pytest.importorskip("bm3d")
    pairs = make_pairs(tmp_path / "set", [row("a"), row("b")], noise=25)
    entry = Filter(model="bm3d", data="set", score="test", sigma=sigma)
    method, denoise = build_filter("r", entry, [pairs], threads=2)
    clean = np.full((24, 24, 3), [200, 30, 90]) if sigma else pairs.image("full", 0)
    noisy = clean + np.random.default_rng(1).normal(0, 25, clean.shape)
    (result,) = denoise([noisy], pairs, [0])
    assert np.sqrt(np.mean((result - clean) ** 2)) < 10
    np.testing.assert_array_equal(as_scored(method)(noisy), result)
