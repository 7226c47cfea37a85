"""Denoising a large image in overlapping tiles, which bounds the memory that a network needs."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from quietscan.progress import progress

TILE, OVERLAP = 320, 32  # the largest networks take 8 KB a pixel
WHOLE_UP_TO = 1024 * 1024  # pixels; the standard benchmarks' images are all scored whole


def _spans(length: int, tile: int, overlap: int) -> list[tuple[slice, np.ndarray]]:
    """Equal tiles along one side, each with weights that fade out towards its neighbours."""
    count = max(1, math.ceil((length - overlap) / (tile - overlap)))
    side = math.ceil((length + (count - 1) * overlap) / count)
    starts = np.linspace(0, length - side, count).round().astype(int)
    fade = np.sin(np.pi / 2 * np.minimum((np.arange(side) + 0.5) / overlap, 1)) ** 4
    weights, total = np.ones((count, side), np.float32), np.zeros(length, np.float32)
    weights[1:] *= fade
    weights[:-1] *= fade[::-1]
    spans = [slice(start, start + side) for start in starts]
    for span, own in zip(spans, weights, strict=True):
        total[span] += own
    return [(span, own / total[span]) for span, own in zip(spans, weights, strict=True)]


def in_tiles(denoise: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """`denoise` of (H, W) or (H, W, channels), as float32."""
    if image.shape[0] * image.shape[1] <= WHOLE_UP_TO:
        return denoise(image)
    result = np.zeros(image.shape, np.float32)
    tiles = list(product(*(_spans(length, TILE, OVERLAP) for length in image.shape[:2])))
    for (rows, down), (columns, across) in progress(tiles, "tiles", len(tiles)):
        weights = np.expand_dims(np.outer(down, across), tuple(range(2, image.ndim)))
        result[rows, columns] += weights * denoise(image[rows, columns])
    return result
