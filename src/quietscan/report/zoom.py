"""Where to zoom in. The rule sees only the reference image, so it can favour no method."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter

RULE = (
    "The zoom-in is the square, a quarter of the image wide, where the reference image has the "
    "most edges among grey levels that the window does not clip; no method's output plays a part."
)
DETAIL = 64
DETAIL_RULE = (
    f"The zoom-in is the square of at most {DETAIL} pixels where the clean image has the most "
    "edges; no method's output plays a part."
)


@dataclass(frozen=True)
class Square:
    top: int
    left: int
    side: int

    def crop(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.top + self.side, self.left : self.left + self.side]


def _sums(image: np.ndarray, side: int) -> np.ndarray:
    """The sum over each square of `side` pixels that lies wholly in the image."""
    total = np.pad(image.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    return total[side:, side:] - total[:-side, side:] - total[side:, :-side] + total[:-side, :-side]


def _busiest(edges: np.ndarray, side: int) -> Square:
    merit = _sums(edges, side)
    top, left = np.unravel_index(merit.argmax(), merit.shape)
    return Square(int(top), int(left), side)


def choose_zoom(reference: np.ndarray, window: tuple[float, float]) -> Square:
    """The square with the highest sum of gradient magnitudes in `reference`, which is (H, W).

    Pixels near one that `window` clips do not count, or the skin or a lung's edge would always win.
    """
    side = max(1, min(reference.shape) // 4)
    sigma = side / 64
    # Smoothing keeps the reference's own noise from counting as detail.
    smooth = gaussian_filter(reference.astype(np.float64), sigma)
    visible = minimum_filter((smooth > window[0]) & (smooth < window[1]), 2 * round(2 * sigma) + 1)
    return _busiest(np.hypot(*np.gradient(smooth)) * visible, side)


def choose_detail(photograph: np.ndarray) -> Square:
    """The square of DETAIL pixels with the most edges in `photograph`, which is (H, W, 3)."""
    smooth = gaussian_filter(photograph.mean(2), 1)
    return _busiest(np.hypot(*np.gradient(smooth)), min(DETAIL, *smooth.shape))
