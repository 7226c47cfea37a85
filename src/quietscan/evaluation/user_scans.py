"""A network on scans unlike those that it was trained on: other pixels, or less noise.

The papers' tables do not come this way. benchmarks/denoiser.py and pixel_size.py measure it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from quietscan.evaluation.networks import run_network
from quietscan.io.series import LONGEST_SIDE
from quietscan.models.context import Context
from quietscan.models.weights import Denoiser
from quietscan.physics.noise_level import noise_level

NEAR = 1.4  # within this factor of the training pixels, resampling gains next to nothing
FARTHEST = 4.0
SMALLEST_SIDE = 32  # networks without padding, or with several strides, fail on less
CPU = torch.device("cpu")

PixelSize = tuple[float, float] | None


class Denoised(NamedTuple):
    """`share` of the network's correction was applied: below 1 if the slice is too clean for it."""

    hu: np.ndarray
    share: float


def pixels_differ(pixel_mm: PixelSize, trained_mm: float | None, factor: float) -> bool:
    if not (pixel_mm and trained_mm):
        return False
    return max(max(pixel_mm) / trained_mm, trained_mm / min(pixel_mm)) > factor


def _working_shape(hu: np.ndarray, pixel_mm: PixelSize, trained_mm: float | None) -> tuple:
    """The size at which the network should see the slice."""
    if not (pixel_mm and trained_mm and pixels_differ(pixel_mm, trained_mm, NEAR)):
        return hu.shape
    ratios = np.divide(pixel_mm, trained_mm).clip(1 / FARTHEST, FARTHEST)
    return tuple(np.rint(ratios * hu.shape).clip(1, LONGEST_SIDE).astype(int).tolist())


def _resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    batch = torch.from_numpy(image)[None, None]
    resized = torch.nn.functional.interpolate(batch, shape, mode="bicubic", antialias=True)
    return resized[0, 0].numpy()


def denoised_at(
    shape: tuple[int, ...], denoise: Callable[[np.ndarray], np.ndarray], hu: np.ndarray
) -> np.ndarray:
    """Only the noise found at `shape` is resampled back, so the anatomy keeps its sharpness."""
    if shape == hu.shape:
        return denoise(hu)
    seen = _resized(hu, shape)
    return hu + _resized(denoise(seen) - seen, hu.shape)


def denoise_image(
    model: Denoiser, image: np.ndarray, strength: float, dose: float | None, device: torch.device
) -> np.ndarray:
    """`image`, of any size, with `strength` times the network's correction."""
    seen, (height, width) = image, image.shape[:2]
    if min(height, width) < SMALLEST_SIDE:
        missing = [(0, max(0, SMALLEST_SIDE - side)) for side in (height, width)]
        seen = np.pad(image, [*missing, (0, 0)][: image.ndim], "symmetric")
    context = Context(None if dose is None else torch.tensor([dose]))
    result = run_network(model, seen, context, device)[:height, :width]
    return result if strength == 1 else image + np.float32(strength) * (result - image)


def safe_share(noise_hu: float, trained_hu: float) -> float:
    """What a network takes from the anatomy stays, while the noise to remove falls."""
    return 1.0 if noise_hu >= trained_hu else (noise_hu / trained_hu) ** 2


def denoise_slice(
    model: Denoiser,
    hu: np.ndarray,
    pixel_mm: PixelSize = None,
    strength: float = 1.0,
    dose: float | None = None,
    device: torch.device = CPU,
) -> Denoised:
    """What `quietscan denoise` does to a slice (H, W). Without `pixel_mm` it is not resampled."""
    card, share = model.card, 1.0

    def denoise(seen: np.ndarray) -> np.ndarray:
        nonlocal share
        if card.noise_hu is not None:
            share = safe_share(noise_level(seen), card.noise_hu)
        return denoise_image(model, seen, strength * share, dose, device)

    result = denoised_at(_working_shape(hu, pixel_mm, card.pixel_mm), denoise, hu)
    return Denoised(result, share)
