"""The noise that a slice already has, measured in flat patches against simulated noise."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

SOFT_TISSUE_HU = (-200, 300)
ABOVE_AIR_HU = -990
# In wider pixels anatomy passes for noise, and averaging has removed most of the scan's own.
MEASURABLE_MM = 1.5
PATCH_MM = 9.0
SIDES = (8, 64)  # of a patch, in pixels
# A patch is flat if its relief is at most twice that of the flattest fiftieth.
FLATTEST, TOLERANCE = 0.02, 2.0
FEWEST_PATCHES, MOST_PATCHES = 24, 600
# The level is corrected over this many patch widths, as if so many more patches said it was right.
REACH, PRIOR_PATCHES = 2, 3
# Under this many cycles in a patch, anatomy outweighs noise.
LOWEST_RING = 2
# An image with less noise than rounding to whole HU gives was drawn, not scanned.
ROUNDING_HU = 12**-0.5


@dataclass(frozen=True)
class OwnNoise:
    """`power` (patches, rings) is a slice's in its patches, whose corners are `rows`, `columns`."""

    side: int
    rows: np.ndarray
    columns: np.ndarray
    power: np.ndarray

    def _power_of(self, image: np.ndarray) -> np.ndarray:
        patches = sliding_window_view(image, (self.side, self.side))[self.rows, self.columns]
        return _ring_power(patches)

    def gains(self, simulated: np.ndarray) -> np.ndarray:
        """(rings,): the slice's noise over `simulated` noise (H, W), from low frequency to high.

        The median passes over the patches that hold an edge.
        """
        ratios = np.log(self.power / self._power_of(simulated))[:, LOWEST_RING:]
        return np.pad(np.exp(np.median(ratios, axis=0) / 2), (LOWEST_RING, 0), "edge")

    def level(self, simulated: np.ndarray) -> float:
        """The factor that gives `simulated` noise the slice's variance, whatever its spectrum."""
        power = self._power_of(simulated).mean(axis=0)
        return float(np.sqrt(np.average(self.gains(simulated) ** 2, weights=power)))

    def imitated(self, simulated: np.ndarray) -> np.ndarray:
        """`simulated` noise, filtered to the level and spectrum of the slice's."""
        spectrum = fft.rfft2(simulated)
        radii = self.side * _frequencies(*simulated.shape)
        for _ in range(2):  # small patches blur a steep spectrum, which a second pass corrects
            gains = np.log(self.gains(simulated))
            spectrum *= np.exp(np.interp(radii, np.arange(len(gains)), gains), dtype=np.float32)
            simulated = fft.irfft2(spectrum, simulated.shape)
        return simulated * self._local_gains(simulated)

    def _local_gains(self, simulated: np.ndarray) -> np.ndarray:
        """(H, W): a smooth correction for the scan's own bowtie, and for tissue out of view."""
        ratios = np.log(self.power / self._power_of(simulated))[:, LOWEST_RING:]
        ratios = np.median(ratios, axis=1) / 2
        down, across = (
            np.exp(-0.5 * ((np.arange(n)[:, None] - at - self.side / 2) / (REACH * self.side)) ** 2)
            for n, at in zip(simulated.shape, (self.rows, self.columns), strict=True)
        )
        return np.exp((down * ratios) @ across.T / (down @ across.T + PRIOR_PATCHES))

    def level_before_kernel(self, ramp_noise: np.ndarray, cell: float) -> float:
        """`level` for a sinogram's noise, whose plain FBP is `ramp_noise`, from cells `cell` pixels
        wide. A sharp kernel is no sign of few photons, so the nearest kernel is applied first.
        """
        from quietscan.physics.ramp import WINDOWS  # imports torch, which measuring does not need

        spectrum = fft.rfft2(ramp_noise)
        shares = np.minimum(2 * cell * _frequencies(*ramp_noise.shape), 1)
        images = [fft.irfft2(spectrum * w(shares), ramp_noise.shape) for w in WINDOWS.values()]
        power = np.median(self.power, axis=0)
        return self.level(min(images, key=lambda x: np.cov(np.log(self.gains(x)), aweights=power)))


def own_noise(hu: np.ndarray, pixel_mm: float) -> OwnNoise | None:
    """Of a slice (H, W), or None if it has no noise or too little that is flat to tell.

    Where soft tissue is scarce, smaller patches of any kind serve, though less exactly.
    """
    side = int(np.clip(2 * round(PATCH_MM / pixel_mm / 2), *SIDES))
    smooth = _smooth(hu, side)
    tissue = (smooth > SOFT_TISSUE_HU[0]) & (smooth < SOFT_TISSUE_HU[1])
    own = _in_flat_patches(hu, smooth, tissue, side, step=side // 3)
    if own or pixel_mm > MEASURABLE_MM or not has_noise(hu):
        return own
    side = max(SIDES[0], 2 * (side // 4))
    # Padding and values cut off at the scale's end would pass for quiet.
    live = (hu > hu.min()) & (maximum_filter(hu, 3) > minimum_filter(hu, 3))
    return _in_flat_patches(hu, _smooth(hu, side), live, side, step=side // 4)


def has_noise(hu: np.ndarray) -> bool:
    """Whether most of what is denser than air has a grain, which a drawn slice lacks."""
    hu = hu[::2, ::2]  # after a smooth kernel, next neighbours hardly differ
    grain = np.abs(np.diff(np.diff(hu, axis=0), axis=1))[hu[1:, 1:] > ABOVE_AIR_HU]
    return bool(grain.size and np.median(grain) >= ROUNDING_HU)


def _smooth(hu: np.ndarray, side: int) -> np.ndarray:
    return gaussian_filter(hu, side / 8, truncate=2.5)


def _in_flat_patches(
    hu: np.ndarray, smooth: np.ndarray, usable: np.ndarray, side: int, step: int
) -> OwnNoise | None:
    if min(hu.shape) < side:
        return None
    covered = sliding_window_view(usable, (side, side))[::step, ::step].all(axis=(2, 3))
    rows, columns = (step * index for index in np.nonzero(covered))
    if len(rows) < FEWEST_PATCHES:
        return None
    relief = sliding_window_view(smooth, (side, side))[rows, columns].std(axis=(1, 2))
    count = (relief <= TOLERANCE * np.quantile(relief, FLATTEST)).sum()
    flat = np.argsort(relief, kind="stable")[: max(count, FEWEST_PATCHES)]
    flat = flat[:: 1 + len(flat) // MOST_PATCHES]  # only the very flattest would be too quiet
    patches = sliding_window_view(hu, (side, side))[rows[flat], columns[flat]]
    if np.median(patches.std(axis=(1, 2))) < ROUNDING_HU:
        return None
    return OwnNoise(side, rows[flat], columns[flat], _ring_power(patches))


def _frequencies(height: int, width: int) -> np.ndarray:
    """Of each value of a real FFT, in cycles per pixel."""
    return np.hypot(fft.fftfreq(height)[:, None], fft.rfftfreq(width))


def _ring_power(patches: np.ndarray) -> np.ndarray:
    """(patches, rings): the power at about 0, 1, 2... cycles in a patch."""
    side = patches.shape[-1]
    bell = np.hanning(side + 2)[1:-1]
    taper = np.outer(bell, bell)
    means = np.average(patches, axis=(1, 2), weights=taper, keepdims=True)
    power = np.abs(fft.rfft2((patches - means) * taper)) ** 2
    power[..., 1:-1] *= 2  # for the half that a real FFT leaves out
    rings = np.rint(side * _frequencies(side, side)).clip(max=round(0.6 * side)).ravel()
    members = rings[:, None] == np.arange(rings.max() + 1)
    return np.maximum(power.reshape(len(power), -1) @ members, np.finfo(np.float32).tiny)
