"""Weights that blend overlapping tiles of an image without a seam."""

import numpy as np

Tile = tuple[slice, np.ndarray]


def faded_tiles(length: int, count: int, fade: np.ndarray) -> list[Tile]:
    """`count` tiles as long as `fade`, spread evenly over one side. Their weights add up to 1.

    `fade` is a tile's weight from its start on. Its end mirrors that, but not at the image's rim.
    """
    side = len(fade)
    starts = np.linspace(0, length - side, count).round().astype(int)
    spans = [slice(start, start + side) for start in starts]
    weights, total = np.ones((count, side), np.float32), np.zeros(length, np.float32)
    weights[1:] *= fade
    weights[:-1] *= fade[::-1]
    for span, own in zip(spans, weights, strict=True):
        total[span] += own
    return [(span, own / total[span]) for span, own in zip(spans, weights, strict=True)]
