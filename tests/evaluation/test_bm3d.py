"""BM3D. Its package is not for commercial use, so these tests skip unless you installed it."""

import sys

import numpy as np
import pytest

from quietscan.errors import QuietscanError
from quietscan.evaluation.bm3d import bm3d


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
