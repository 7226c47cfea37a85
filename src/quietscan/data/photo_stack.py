"""Colour images on disk, and the Gaussian noise that is added to them as they are read."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from quietscan.data.stack import Item, Stack


def protocol_noise(shape: tuple[int, ...], sigma: float) -> np.ndarray:
    """The test noise of Restormer, SCUNet and MambaIR: NumPy's legacy stream 0 for every image."""
    return np.random.RandomState(0).normal(0, sigma, shape)


class PhotoStack(Stack):
    """`full.u8` holds images (H, W, 3). Noise of `sigma` grey levels is not clipped or rounded."""

    units = "RGB"
    row_type = Item
    suffix = "u8"
    pixel = np.dtype((np.uint8, 3))
    limits = (0, 255)

    def __init__(self, folder: Path, sigma: float = 0.0) -> None:
        super().__init__(folder)
        self.sigma = sigma

    def pair(
        self,
        index: int,
        cut: Callable[[np.ndarray], np.ndarray] = np.asarray,
        rng: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        clean = cut(self.image("full", index))
        if rng is None:
            return clean + protocol_noise(clean.shape, self.sigma), clean
        return clean + self.sigma * rng.standard_normal(clean.shape, np.float32), clean

    def has_content(self, pixel: np.ndarray) -> bool:
        return True
