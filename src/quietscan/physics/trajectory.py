"""Where a clinical scanner's source and detector were in each view, and the slices they cover."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# `angle` is FanBeam's β of the detector's focal centre, and the shifts lead from there to the
# source. `channel` and `row`, counted from 0, are where the line through the axis lands.
VIEW = np.dtype(
    [
        (name, np.float64)
        for name in ("angle", "z", "radius", "d_angle", "d_z", "d_radius", "channel", "row")
    ]
)
# The share of a turn over which its end fades into its start. A sharp seam would leave a streak.
OVERLAP = 0.1
MOST_SPOTS = 4


@dataclass(frozen=True)
class Detector:
    """An arc around the focal centre. Channels rise like FanBeam's cells, and rows fall in z."""

    channels: int
    rows: int
    channel_mm: float
    row_mm: float
    distance_mm: float


def turned(angles: np.ndarray) -> np.ndarray:
    """The signed angle from each view to the next, the short way round."""
    return (np.diff(angles) + math.pi) % math.tau - math.pi


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Two or more views without a gap: a helix, or turns at one position of the table."""

    detector: Detector
    views: np.ndarray  # of VIEW
    helical: bool

    @cached_property
    def step(self) -> float:
        """Radians from view to view."""
        return abs(float(turned(self.views["angle"]).mean()))

    @property
    def turn(self) -> float:
        """Views in a turn."""
        return math.tau / self.step

    @cached_property
    def spots(self) -> int:
        """How many positions the focal spot flies between."""
        return min(len(np.unique(self.views[["d_angle", "d_z", "d_radius"]])), MOST_SPOTS)

    @property
    def collimation_mm(self) -> float:
        """The detector's height at the axis."""
        height_mm = self.detector.rows * self.detector.row_mm
        return height_mm * float(self.views["radius"][0]) / self.detector.distance_mm

    @property
    def pitch(self) -> float:
        feed_mm = float(np.ptp(self.views["z"])) / (len(self.views) - 1) * self.turn
        return feed_mm / self.collimation_mm

    def levels(self, thickness_mm: float) -> range:
        """Each n for which the slice at z = n * `thickness_mm` was seen from all round."""
        z = self.views["z"]
        if self.helical:
            margin = math.ceil((1 + OVERLAP) / 2 * self.turn)
            if len(z) <= 2 * margin:
                return range(0)
            low, high = sorted((z[margin], z[-1 - margin]))
        else:
            if len(z) < self.turn - 0.5:
                return range(0)
            reach = (self.collimation_mm - thickness_mm) / 2
            low, high = z[0] - reach, z[0] + reach
        return range(math.ceil(low / thickness_mm), math.floor(high / thickness_mm) + 1)

    def weights(self, z_mm: float) -> np.ndarray:
        """Each view's part in the slice: of a helix, the one turn that is centred on it."""
        if not self.helical:
            return np.ones(len(self.views))
        z, index = self.views["z"], np.arange(len(self.views))
        rising = math.copysign(1, z[-1] - z[0])
        turns = np.abs(index - np.interp(rising * z_mm, rising * z, index)) / self.turn
        return np.clip((0.5 - turns) / OVERLAP + 0.5, 0, 1)

    def mean_slope(self, z_mm: float) -> complex:
        """How steeply the slice's rays climb on average; its angle is that of the uphill view."""
        if not self.helical:
            return 0
        rise = z_mm - self.views["z"]
        measured = self.weights(z_mm) * (np.abs(rise) <= self.collimation_mm / 2)
        slopes = rise / self.views["radius"] * np.exp(1j * self.views["angle"])
        return complex(np.average(slopes, weights=measured))
