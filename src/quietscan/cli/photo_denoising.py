"""A network for colour photographs with one level of noise, on any picture."""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from quietscan.evaluation.tiling import in_tiles
from quietscan.io.picture import Picture

NEAR = (
    0.75,
    1.4,
)  # of the weights' sigma; clipping lowers the estimate, and texture raises it
PATCH, PATCHES = 18, 32  # pixels a side, and at most so many along a side
WHITE = 0.7  # the least ratio of fine to wider detail in noise that nothing has smoothed
BASE_BLUR = 6  # pixels; coarser structure keeps its contrast, so brightness stays in range


def _detail(patch: np.ndarray, step: int) -> float:
    """The diagonal detail between pixels `step` apart, which is sigma in white noise."""
    rows = patch[step:] - patch[:-step]
    detail = (rows[:, step:] - rows[:, :-step]) / 2
    detail = detail[np.isfinite(detail)]
    return math.sqrt(np.mean(detail**2)) if detail.size >= PATCH**2 / 4 else math.nan


def _details(patch: np.ndarray) -> list[float]:
    hue = (patch - patch.mean(2, keepdims=True)) * math.sqrt(3 / 2)
    return [_detail(patch, 1), _detail(patch, 2), _detail(hue, 1), _detail(hue, 2)]


def noise_sigma(levels: np.ndarray) -> float | None:
    """The noise of (H, W, bands), from its calmest quarter of patches; None if it has no patch."""
    tops, lefts = (range(0, n - PATCH + 1, max(PATCH, n // PATCHES)) for n in levels.shape[:2])
    clear: list[list[float]] = []
    clipped: list[list[float]] = []
    for patch in (levels[y : y + PATCH, x : x + PATCH].astype(float) for y in tops for x in lefts):
        if np.isfinite(details := _details(patch)).all():
            whole = details[0] and np.isin(patch, (0, 255)).mean() < 0.1
            (clear if whole else clipped).append(details)
    if not clear and not clipped:
        return None
    fine, wide, fine_hue, wide_hue = np.quantile(clear or clipped, 0.25 if clear else 1, 0).tolist()
    # Texture passes for noise, but hardly shows in the hue. JPEG and resampling smooth the hue.
    if fine_hue > max(1, WHITE * wide_hue):
        return min(wide, wide_hue)
    return max(wide_hue, min(fine, wide))


def _levels(picture: Picture) -> np.ndarray:
    return picture.colour if picture.in_levels and picture.valid is None else picture.levels()


def picture_sigma(picture: Picture) -> float | None:
    return noise_sigma(_levels(picture))


def filled(levels: np.ndarray) -> np.ndarray:
    """With each NaN replaced by the data mirrored at the gap's edge, so that the noise goes on."""
    levels = levels.astype(np.float32)
    for band in np.moveaxis(levels, 2, 0):
        gaps = np.isnan(band)
        if gaps.all():
            band[:] = np.nanmean(levels)
        elif gaps.any():
            edges = ndimage.distance_transform_edt(
                gaps, return_distances=False, return_indices=True
            )
            nearest = edges[:, gaps]
            across = (2 * nearest - np.nonzero(gaps)).clip(0, np.array(band.shape)[:, None] - 1)
            band[gaps] = np.where(gaps[*across], band[*nearest], band[*across])
    return levels


def denoise_picture(
    network: Callable[[np.ndarray], np.ndarray],
    picture: Picture,
    trained_sigma: float | None,
    sigma: float | None = None,
) -> np.ndarray:
    """New levels for `picture`, whose noise is `sigma` or is measured.

    Noise unlike the weights' is brought to their level by scaling the fine detail.
    """
    levels = _levels(picture)
    sigma = noise_sigma(levels) if sigma is None else sigma
    if sigma == 0:
        return levels
    gain = 1.0
    if trained_sigma and sigma:
        gain = 1 if NEAR[0] <= sigma / trained_sigma <= NEAR[1] else trained_sigma / sigma
        # Three equal channels put all their noise into brightness, where it is √3 times as strong.
        gain /= math.sqrt(3) if picture.grey else 1

    def denoise(part: np.ndarray) -> np.ndarray:
        if not (valid := ~np.isnan(part)).any():
            return part
        seen = part = filled(part)
        if gain != 1:
            base = ndimage.gaussian_filter(part, BASE_BLUR, axes=(0, 1))
            seen = base + np.float32(gain) * (part - base)
        result = network(seen.repeat(3, 2) if picture.grey else seen)
        result = result.mean(2, keepdims=True) if picture.grey else result
        if gain == 1 or sigma is None:
            return result
        change = (result - seen) / np.float32(gain)
        # What is stronger than the noise cannot all be noise.
        return part + change * sigma**2 / max(sigma**2, float(np.mean(change[valid] ** 2)))

    return in_tiles(denoise, levels)
