"""Single-slice rebinning (Noo et al., 1999) of a clinical scan to the flat fan beam of `FanBeam`.

A ray is known by its direction and its distance from the axis. Each view gives one ray for each of
our cells, from wherever its focal spot was, tilted so that it crosses the slice about where it is
nearest to the axis. It then counts towards those of our views that look in nearly its direction.
"""

import math
from collections.abc import Callable

import numpy as np
from numba import njit

from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import beam_of
from quietscan.physics.trajectory import Detector, Trajectory

CHUNK = 64  # views in memory at once
# The weight of a ray that misses the detector and takes the last row's value instead.
LAST_RESORT = 1e-3
# Views and detector rows to their line integrals, (versions, views, channels, rows) in float32.
Reader = Callable[[slice, slice], np.ndarray]


def rebin(
    path: Trajectory, read: Reader, z_mm: float, thickness_mm: float, geometry: Geometry
) -> np.ndarray:
    """The slice's sinogram (versions, views, detectors) for each version that `read` gives."""
    beam = beam_of(geometry, 1 / geometry.size)  # no image is made, so any pixel will do
    offsets_mm = beam.offsets_mm.numpy()
    fan = np.arcsin(offsets_mm / geometry.source_mm)
    step = math.tau / geometry.views
    # A whole number of one focal spot's steps: then every direction gets the same weight.
    stride = path.spots * path.step
    reach = stride * max(1, round(step / stride)) / step
    weights = path.weights(z_mm)
    start, stop = np.flatnonzero(weights)[[0, -1]] + (0, 1)
    slope = path.mean_slope(z_mm)
    sums, totals = None, np.zeros((geometry.views, geometry.detectors), np.float32)
    for first in range(start, stop, CHUNK):
        chunk = slice(first, min(first + CHUNK, stop))
        views = path.views[chunk]
        spots, spot = np.unique(
            views[["radius", "d_angle", "d_radius", "channel"]], return_inverse=True
        )
        channel, width, to_axis, to_detector, heading = (
            table[spot] for table in cell_rays(spots, path.detector, offsets_mm)
        )
        direction = views["angle"][:, None] + heading
        rise = (z_mm - views["z"] - views["d_z"])[:, None] + lift_mm(slope, direction, offsets_mm)
        rows_per_mm = to_detector / to_axis / path.detector.row_mm
        row = (views["row"] - views["d_z"] / path.detector.row_mm)[:, None] - rise * rows_per_mm
        height = np.maximum(thickness_mm * rows_per_mm, 1)
        low = int(np.clip((row - height / 2).min() + 0.5, 0, path.detector.rows - 1))
        high = int(np.clip((row + height / 2).max() + 1.5, low + 1, path.detector.rows))
        measured = read(chunk, slice(low, high))
        if sums is None:
            sums = np.zeros((len(measured), *totals.shape), np.float32)
        place = (direction + fan) / step
        cosine = 1 / np.sqrt(1 + (rise / to_axis) ** 2)
        boxes = channel, width, row - low, height
        _add_rays(measured, *boxes, cosine, place, weights[chunk], reach, sums, totals)
    assert sums is not None
    # Above a pitch of about 0.8 some rays miss the detector, and the opposite ray stands in.
    lacking = np.clip(1 - totals / (0.5 * reach * step / path.step), 0, 1)
    if lacking.any():
        opposite = (math.pi - 2 * fan) / step
        sums += lacking * _opposite(sums, opposite)
        totals += lacking * _opposite(totals, opposite)
    return sums / totals


def lift_mm(slope: complex, direction: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
    """How far above the slice to aim each ray, so that the slice comes out more nearly level.

    Over a turn, this slope across the rays cancels half of their mean `slope` along themselves.
    Cancelling all of it would add more in streaks than it takes away.
    """
    return abs(slope) * offsets_mm * np.sin(np.angle(slope) - direction)


def cell_rays(
    spots: np.ndarray, detector: Detector, offsets_mm: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For each focal spot and each offset from the axis, all (spots, offsets), in the plane:

    the channel that the ray meets, the width of our cell in channels, the distances from the source
    to the axis and to the detector, and the ray's direction against the view's central ray.
    """
    radius, shift = spots["radius"][:, None], spots["d_angle"][:, None]
    source_mm = radius + spots["d_radius"][:, None]
    fan = np.arcsin(np.clip(offsets_mm / source_mm, -0.99, 0.99))
    # The focal centre is the origin, and x points from there to the axis.
    x, y = radius - source_mm * np.cos(shift), source_mm * np.sin(shift)
    dx, dy = np.cos(fan - shift), np.sin(fan - shift)
    along = x * dx + y * dy
    to_detector = np.sqrt(along**2 + detector.distance_mm**2 - x**2 - y**2) - along
    arc_mm = detector.distance_mm * np.arctan2(y + to_detector * dy, x + to_detector * dx)
    channel = spots["channel"][:, None] + arc_mm / detector.channel_mm
    width = np.maximum(np.gradient(channel, axis=1), 1)
    return channel, width, source_mm * np.cos(fan), to_detector, shift - fan


def _opposite(table: np.ndarray, views_on: np.ndarray) -> np.ndarray:
    """For each ray of (..., views, cells), the value of the same line run the other way."""
    views, cells = table.shape[-2:]
    below, share = np.divmod(np.arange(views)[:, None] + views_on, 1)
    view, cell = below.astype(np.intp), np.arange(cells)[::-1]
    return (
        table[..., view % views, cell] * (1 - share) + table[..., (view + 1) % views, cell] * share
    )


@njit(cache=True, fastmath={"contract", "nnan", "ninf", "nsz"}, error_model="numpy")
def _add_rays(
    measured: np.ndarray,
    channel: np.ndarray,
    width: np.ndarray,
    row: np.ndarray,
    height: np.ndarray,
    cosine: np.ndarray,
    place: np.ndarray,
    weights: np.ndarray,
    reach: float,
    sums: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Average each ray's box of elements, and add it to our views within `reach` of `place`.

    A box one element wide is linear interpolation. A wider one uses all the photons measured.
    """
    versions, views, channels, rows = measured.shape
    for view in range(views):
        for cell in range(channel.shape[1]):
            left = max(channel[view, cell] + 0.5 - width[view, cell] / 2, 0.0)
            right = min(channel[view, cell] + 0.5 + width[view, cell] / 2, channels)
            top = min(max(row[view, cell] + 0.5 - height[view, cell] / 2, 0.0), rows - 1e-3)
            bottom = max(min(row[view, cell] + 0.5 + height[view, cell] / 2, rows), 1e-3)
            weight = weights[view] * max((bottom - top) / height[view, cell], LAST_RESORT)
            centre = place[view, cell]
            for version in range(versions):
                value = 0.0  # beside the detector there is air
                if right > left:
                    for c in range(int(left), math.ceil(right)):
                        column = 0.0
                        for r in range(int(top), math.ceil(bottom)):
                            share = min(r + 1, bottom) - max(r, top)
                            column += share * measured[version, view, c, r]
                        value += (min(c + 1, right) - max(c, left)) * column
                    value *= cosine[view, cell] / ((right - left) * (bottom - top))
                for ours in range(math.ceil(centre - reach), math.floor(centre + reach) + 1):
                    share = weight * (1 - abs(ours - centre) / reach)
                    sums[version, ours % len(totals), cell] += share * value
                    if version == 0:
                        totals[ours % len(totals), cell] += share
