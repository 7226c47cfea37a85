"""How noisy the images are that a network trains on."""

from statistics import median

from quietscan.data.splits import spread
from quietscan.data.stack import Stack
from quietscan.physics.noise_level import noise_level

SLICES = 32


def training_noise(pairs: Stack) -> float | None:
    """The median `noise_level` of the low-dose slices, in HU; None for photographs."""
    if pairs.units != "HU":
        return None
    chosen = spread(min(SLICES, len(pairs)), len(pairs))
    return round(median(noise_level(pairs.pair(index)[0]) for index in chosen), 2)
