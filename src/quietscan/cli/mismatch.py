"""Images unlike those that a network was trained on. docs/commands.md has the measurements."""

from collections.abc import Callable

import numpy as np
import torch

from quietscan.io.scan import Place
from quietscan.io.series import LONGEST_SIDE

NEAR = 1.4  # within this factor of the training pixels, resampling gains next to nothing
FARTHEST = 4.0
NOISE_RANGE = (0.6, 1.4)  # of the training sigma; clipping at black and white lowers the estimate
NOISE_BLOCKS = 256  # along a side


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


def noise_sigma(levels: np.ndarray) -> float:
    """Donoho's estimate for (H, W, 3), from the diagonal detail of evenly spread 2 x 2 blocks."""
    rows, columns = (np.arange(0, n - 1, max(2, n // NOISE_BLOCKS)) for n in levels.shape[:2])
    a, b, c, d = (levels[np.ix_(rows + i, columns + j)] / 2 for i in (0, 1) for j in (0, 1))
    return float(np.median(np.abs(a - b - c + d))) / 0.6745


def noise_remark(levels: np.ndarray, grey: bool, sigma: float | None) -> str | None:
    if grey:
        return "is grey, and the weights know only noise that differs between colours"
    if not sigma or min(levels.shape[:2]) < 2:
        return None
    if NOISE_RANGE[0] <= (own := noise_sigma(levels)) / sigma <= NOISE_RANGE[1]:
        return None
    effect = "noise will remain" if own > sigma else "detail may be lost"
    return f"has noise of about sigma {own:.0f}, and the weights are for {sigma:g}: {effect}"
