"""How alike the anatomy of two CT slices is, whatever their kernel, noise and field of view."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import fft, ndimage
from skimage.registration import phase_cross_correlation

from quietscan.io.series import Corner

GRID_MM = 2.5
LARGEST = 400  # cells of the grid on a side; a wrong pixel size must not fill the memory
BODY_HU = -500
# Soft tissue keeps its contrast; air and bone, which look alike in everyone, lose most of theirs.
TONES = (-1000, -200, 200, 1000), (-400, -200, 200, 400)
SKETCH_STEP, SKETCH_SIDE = 4, 40
# Small cross-sections agree more by chance. The bar is BAR for TORSO cells, which is 600 cm².
BAR, TORSO, HIGHEST_BAR, FEWEST = 0.48, 9600, 0.8, 500


@dataclass(frozen=True)
class Pattern:
    """A slice's inside on a grid of GRID_MM, with the same contrast everywhere and 0 outside.

    `sketches` (2, n) are coarse unit vectors, for a first search: one is centred on the body, and
    one lies in the patient's coordinates, which a zoomed reconstruction keeps.
    """

    detail: np.ndarray
    sketches: np.ndarray
    weight: float  # independent values in a cell: under 1 if the pixels were wider than the grid


def _band(image: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    band = ndimage.gaussian_filter(image, fine) - ndimage.gaussian_filter(image, coarse)
    return band / np.sqrt(ndimage.gaussian_filter(band**2, 1.25 * coarse) + 1)


def _sketch(band: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Every few cells from `origin` on, wrapped around a square so that any origin will do."""
    rows, columns = np.indices(band.shape) - np.rint(origin).astype(int)[:, None, None]
    taken = (rows % SKETCH_STEP == 0) & (columns % SKETCH_STEP == 0)
    down, across = (index[taken] // SKETCH_STEP % SKETCH_SIDE for index in (rows, columns))
    sketch = np.bincount(down * SKETCH_SIDE + across, band[taken], SKETCH_SIDE**2)
    return sketch / (np.linalg.norm(sketch) or 1)


def pattern_of(hu: np.ndarray, pixel_mm: float, corner: Corner = ()) -> Pattern | None:
    """Of an axial slice (H, W), or None if it holds too little of a body."""
    scale = min(pixel_mm / GRID_MM, LARGEST / max(hu.shape))
    width, height = (max(1, round(side * scale)) for side in hu.shape[::-1])
    image = Image.fromarray(np.asarray(hu, np.float32))
    small = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
    # The outline is left out: it says little, and all that is round has the same.
    inside = ndimage.minimum_filter(ndimage.binary_fill_holes(small > BODY_HU), 5, mode="constant")
    if inside.sum() < FEWEST:
        return None
    toned = np.interp(small, *TONES).astype(np.float32)
    coarse = _band(toned, 1.6, 4) * inside
    origins = np.argwhere(inside).mean(axis=0), -np.array(corner[1::-1] or (0, 0)) / GRID_MM
    (box,) = ndimage.find_objects(inside.astype(np.uint8))
    return Pattern(
        (_band(toned, 0.6, 1.6) * inside)[box].astype(np.float16),
        np.array([_sketch(coarse, origin) for origin in origins], np.float16),
        min(1, scale**-2),
    )


def likeness(ours: Pattern, theirs: Pattern) -> float:
    """Their correlation where they overlap best, over the bar that different people stay under."""
    sides = np.maximum(ours.detail.shape, theirs.detail.shape)
    shape = [fft.next_fast_len(int(side) + 8) for side in sides]
    a, b = np.zeros((2, *shape), np.float32)
    for padded, detail in ((a, ours.detail), (b, theirs.detail)):
        padded[: len(detail), : detail.shape[1]] = detail
    if not (a.any() and b.any()):
        return 0.0
    shift = phase_cross_correlation(a, b, upsample_factor=4, normalization=None)[0]
    b = ndimage.shift(b, shift, order=1, mode="grid-wrap")
    both = (a != 0) & (b != 0)
    if (cells := both.sum() * min(ours.weight, theirs.weight)) < FEWEST:
        return 0.0
    correlation = a[both] @ b[both] / (np.linalg.norm(a[both]) * np.linalg.norm(b[both]))
    return float(correlation) / min(BAR * math.sqrt(max(TORSO / cells, 1)), HIGHEST_BAR)
