import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from quietscan.evaluation import tiling


@given(st.integers(1, 900), st.integers(1, 900))
def test_tiles_are_bounded_and_their_weights_add_up_to_one(height, width):
    image, sides = np.random.default_rng(0).random((height, width), np.float32), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiling, "WHOLE_UP_TO", 0)
        result = tiling.in_tiles(lambda tile: sides.extend(tile.shape) or tile, image)
    assert max(sides) <= tiling.TILE and np.abs(result - image).max() < 1e-6


def network(pooling):
    """Six zero-padded 5 x 5 means, so that a tile's rim goes dark; then a gain from the mean."""

    def denoise(image):
        x = torch.from_numpy(image).permute(2, 0, 1)
        for _ in range(6):
            x = torch.nn.functional.avg_pool2d(x, 5, 1, 2)
        return (x + pooling * image.mean()).permute(1, 2, 0).numpy()

    return denoise


@pytest.mark.parametrize("pooling", [0, 0.1])
def test_no_seam_shows_against_the_whole_image(monkeypatch, pooling):
    monkeypatch.setattr(tiling, "WHOLE_UP_TO", 0)
    ramp = np.add.outer(np.linspace(0, 100, 500), np.linspace(0, 150, 700))[..., None]
    image = (ramp + np.random.default_rng(0).normal(0, 25, ramp.shape)).astype(np.float32)
    denoise = network(pooling)
    error = tiling.in_tiles(denoise, image) - denoise(image)
    # Each tile pools its own mean, so the level may drift, but by under half a level a pixel.
    assert max(np.abs(np.diff(error, axis=axis)).max() for axis in (0, 1)) < 0.5
    assert pooling or np.abs(error).max() < 0.5
    cut = np.concatenate([denoise(half) for half in np.split(image, 2, 1)], 1) - denoise(image)
    assert np.abs(np.diff(cut, axis=1)).max() > 5  # what a seam looks like
