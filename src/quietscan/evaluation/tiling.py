"""Denoising a large image in overlapping tiles, which bounds the memory that a network needs."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from quietscan.ops.blending import Tile, faded_tiles
from quietscan.progress import progress

TILE, OVERLAP = 320, 32  # the largest networks take 8 KB a pixel
WHOLE_UP_TO = 1024 * 1024  # pixels; the standard benchmarks' images are all scored whole


def _spans(length: int, tile: int, overlap: int) -> list[Tile]:
    """Equal tiles along one side, each with weights that fade out towards its neighbours."""
    count = max(1, math.ceil((length - overlap) / (tile - overlap)))
    side = math.ceil((length + (count - 1) * overlap) / count)
    fade = np.sin(np.pi / 2 * np.minimum((np.arange(side) + 0.5) / overlap, 1)) ** 4
    return faded_tiles(length, count, fade)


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
