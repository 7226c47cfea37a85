"""Recognising a photograph that was resized, recompressed, flipped or turned."""

import numpy as np
from PIL import Image
from scipy import fft

SIDE, FREQUENCIES = 64, 16
ALIKE = 0.9  # the cosine from which two signatures are of one picture


def signatures(image: np.ndarray) -> np.ndarray:
    """(8, n): a unit vector for the image (H, W, 3) in uint8, then for its flips and turns."""
    step = max(1, min(image.shape[:2]) // (16 * SIDE))  # spares a copy of a large scene
    small = Image.fromarray(image[::step, ::step]).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    grey = np.asarray(small, np.float32).mean(axis=2)
    # Weighted by frequency, or a bright sky over dark ground would make any two pictures alike.
    weights = np.hypot(*np.indices((FREQUENCIES, FREQUENCIES))) ** 1.5
    turns = [np.rot90(side, turn) for side in (grey, grey.T) for turn in range(4)]
    vectors = (fft.dctn(turns, axes=(1, 2))[:, :FREQUENCIES, :FREQUENCIES] * weights).reshape(8, -1)
    return (vectors / (np.linalg.norm(vectors[0]) or 1)).astype(np.float32)


class Album:
    """The pictures seen so far."""

    def __init__(self) -> None:
        self._known = np.zeros((1, FREQUENCIES**2), np.float32)
        self._count = 0

    def add(self, picture: np.ndarray) -> None:
        """`picture` is what `signatures` gives."""
        if self._count == len(self._known):
            self._known = np.pad(self._known, ((0, self._count), (0, 0)))
        self._known[self._count] = picture[0]
        self._count += 1

    def __contains__(self, picture: np.ndarray) -> bool:
        return bool((self._known @ picture.T).max() >= ALIKE)
