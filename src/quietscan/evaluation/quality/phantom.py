"""A water cylinder with faint discs on a lattice and two large round inserts. Lengths in mm."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np


class Disc(NamedTuple):
    """`contrast` is in HU above what lies round it."""

    x: float
    y: float
    radius: float
    contrast: float


WATER = Disc(0, 0, 150, 1000)
LESION = Disc(0, 0, 4, 10)
SPACING, PER_SIDE = 24, 8
SIDE = SPACING * PER_SIDE  # of the square that is measured
# Each takes the place of 3 × 3 faint discs, and lies as far from the axis as the other.
INSERTS = {"soft": Disc(-36, -36, 18, 50), "bone": Disc(36, 36, 18, 900)}


def positions(size: int, pixel_mm: float) -> np.ndarray:
    """The centres of a row's pixels, from the image's centre."""
    return (np.arange(size) - (size - 1) / 2) * pixel_mm


def measured(images: np.ndarray, pixel_mm: float) -> np.ndarray:
    """The central square of (..., size, size) that holds the inserts, as float64."""
    inside = np.flatnonzero(abs(positions(images.shape[-1], pixel_mm)) < SIDE / 2)
    return images[..., inside[:, None], inside].astype(np.float64)


def lesion_pixels(size: int, pixel_mm: float) -> list[tuple[int, int]]:
    """The row and column at the centre of each faint disc, so that one template fits them all."""
    centres = positions(size, pixel_mm)
    return [
        (int(abs(centres - y).argmin()), int(abs(centres - x).argmin()))
        for y, x in product(positions(PER_SIDE, SPACING), repeat=2)
        if all(max(abs(x - d.x), abs(y - d.y)) > SPACING for d in INSERTS.values())
    ]


def filled(size: int, pixel_mm: float) -> list[Disc]:
    """The phantom with everything in it, for an image of this size."""
    centres = positions(size, pixel_mm)
    lesions = [
        LESION._replace(x=centres[c], y=centres[r]) for r, c in lesion_pixels(size, pixel_mm)
    ]
    return [WATER, *INSERTS.values(), *lesions]


def water_paths(
    discs: Sequence[Disc], views: int, cells_mm: np.ndarray, source_mm: float, detector_mm: float
) -> np.ndarray:
    """(views, cells): the length of water that weakens each ray as the discs do, exactly.

    The rays are `FanBeam`'s.
    """
    fan = np.arctan(cells_mm / detector_mm)
    normal = 2 * np.pi * np.arange(views)[:, None] / views - fan
    sine, cosine, offset = np.sin(normal), np.cos(normal), source_mm * np.sin(fan)
    paths = np.zeros(normal.shape)
    for disc in discs:
        miss = disc.y * cosine - disc.x * sine - offset
        hit = abs(miss) < disc.radius
        paths[hit] += np.sqrt(disc.radius**2 - miss[hit] ** 2) * (2 * disc.contrast / 1000)
    return paths
