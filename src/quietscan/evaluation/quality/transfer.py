"""The task transfer function (TTF), from the edge of a round insert."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from quietscan.evaluation.quality.phantom import Disc, positions

BINS_PER_PIXEL = 10
REACH = 0.9  # how far the profile runs to either side of the edge, in radii


def distances(size: int, pixel_mm: float, disc: Disc) -> np.ndarray:
    """(size, size): how far each pixel lies from the disc's centre."""
    centres = positions(size, pixel_mm)
    return np.hypot(centres - disc.x, centres[:, None] - disc.y)


def transfer(image: np.ndarray, pixel_mm: float, disc: Disc, frequencies: np.ndarray) -> np.ndarray:
    """The TTF at `frequencies` (1/mm) of an image of `disc`. 0 throughout if it shows no edge."""
    outward = distances(len(image), pixel_mm, disc) - disc.radius
    reach = REACH * disc.radius
    near = abs(outward) < reach
    _, bins = np.unique(np.floor(outward[near] * BINS_PER_PIXEL / pixel_mm), return_inverse=True)
    at, edge = (np.bincount(bins, v[near]) / np.bincount(bins) for v in (outward, image))
    if len(at) < 2:
        return np.zeros(len(frequencies))
    # Coarse pixels leave uneven gaps between the radii, which straight lines would alias.
    even = np.linspace(at[0], at[-1], round(2 * reach * BINS_PER_PIXEL / pixel_mm))
    between = (even[1:] + even[:-1]) / 2
    # The outer half fades, or the few pixels at each end would set the contrast.
    taper = np.sin(np.pi * np.minimum(1 - abs(between) / reach, 0.5)) ** 2
    line = np.diff(PchipInterpolator(at, edge)(even)) * taper
    spectrum = abs(np.exp(-2j * np.pi * np.outer(frequencies, between)) @ line)
    return spectrum / abs(line.sum()) if line.sum() else np.zeros(len(frequencies))


def half_frequency(ttf: np.ndarray, frequencies: np.ndarray) -> float:
    """f50, where the TTF first falls to a half; the last of `frequencies` if it never does."""
    below = np.flatnonzero(ttf <= 0.5)
    if not below.size:
        return float(frequencies[-1])
    pair = [below[0], max(below[0] - 1, 0)]
    return float(np.interp(0.5, ttf[pair], frequencies[pair]))
