"""Images unlike those that a network was trained on. docs/commands.md has the measurements."""

from collections.abc import Callable

import numpy as np
import torch

from quietscan.io.scan import Place
from quietscan.io.series import LONGEST_SIDE

NEAR = 1.4  # within this factor of the training pixels, resampling gains next to nothing
FARTHEST = 4.0


def _ratios(place: Place, trained_mm: float | None) -> np.ndarray:
    return np.divide(place.pixel_mm, trained_mm) if place.pixel_mm and trained_mm else np.ones(2)


def _beyond(ratios: np.ndarray, factor: float) -> bool:
    return bool(max(ratios.max(), 1 / ratios.min()) > factor)


def working_shape(place: Place, trained_mm: float | None) -> tuple[int, int]:
    """The size at which the network should see the slice."""
    if not _beyond(ratios := _ratios(place, trained_mm), NEAR):
        return place.shape
    sides = np.rint(ratios.clip(1 / FARTHEST, FARTHEST) * place.shape).clip(1, LONGEST_SIDE)
    return int(sides[0]), int(sides[1])


def _resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    batch = torch.from_numpy(image)[None, None]
    return torch.nn.functional.interpolate(batch, shape, mode="bicubic", antialias=True)[
        0, 0
    ].numpy()


def denoised_at(
    shape: tuple[int, int], denoise: Callable[[np.ndarray], np.ndarray], hu: np.ndarray
) -> np.ndarray:
    """Only the noise found at `shape` is resampled back, so the anatomy keeps its sharpness."""
    if shape == hu.shape:
        return denoise(hu)
    seen = _resized(hu, shape)
    return hu + _resized(denoise(seen) - seen, hu.shape)


def pixel_remark(place: Place, trained_mm: float | None, resample: bool) -> str | None:
    if trained_mm is None:
        return None
    trained = f"the weights' {trained_mm:.2g} mm"
    if place.pixel_mm is None:
        return f"pixels in .npy files are taken to be {trained}; see --pixel-mm"
    if not _beyond(ratios := _ratios(place, trained_mm), NEAR):
        return None
    own = " x ".join(dict.fromkeys(f"{mm:.2g}" for mm in place.pixel_mm))
    if resample and not _beyond(ratios, FARTHEST):
        return f"pixels of {own} mm are far from {trained}, so the noise is found at that size"
    return (
        f"pixels of {own} mm are far from {trained}; expect a poor result, or train on such scans"
    )
