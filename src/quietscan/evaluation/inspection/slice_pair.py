"""One slice before and after denoising, and the regions of it that the checks measure in."""

from functools import cached_property

import numpy as np
from scipy import fft, ndimage
from skimage.morphology import convex_hull_image

from quietscan.data.anatomy import anatomy_of
from quietscan.io.scan import Slice
from quietscan.physics.own_noise import SOFT_TISSUE_HU

METAL_HU = 3000.0
RIM_MM, AROUND_METAL_MM = 4.0, 10.0
GUIDE_PER_MM = 0.2  # the guide holds no frequency above this
DENSER_THAN_LUNG_HU = -400.0
THINNEST_BODY_MM = 6.0  # the table and blankets are thinner
TISSUES = {
    "lung": (-950, -500),
    "fat": (-200, -30),
    "soft tissue": (-30, 100),
    "enhanced tissue or marrow": (100, 300),
    "bone or dense contrast": (300, np.inf),
}
RING_MM = 5.0, 9.0
STEEPEST_HU_PER_MM = 15.0  # a blur moves values across steeper edges, which is not a shift
TILE_MM = 20.0  # the errors of tiles this wide are taken to be independent


class SlicePair:
    """`before`, `after` and `removed`, their difference, are (H, W) in HU.

    The checks' lengths are meant for pixels of up to 1 mm, and grow by `stretch` with wider ones.
    """

    def __init__(self, before: Slice, after: Slice, pixel_mm: float) -> None:
        self.pixel_mm, self.stretch = pixel_mm, max(1.0, pixel_mm)
        self.step = pixel_mm / self.stretch  # a pixel, in the checks' lengths
        metal = before.hu >= METAL_HU
        self.has_metal = bool(metal.any())
        self.usable = self.shrunk(~before.padding & ~_blank_corners(before.hu), RIM_MM)
        if self.has_metal:
            self.usable &= ~self.extreme(np.maximum, metal, 2 * AROUND_METAL_MM)
        self.before = np.minimum(before.hu, METAL_HU)
        # Or the filters would carry what happened to padding and metal into the tissue.
        self.after = np.where(self.usable, np.minimum(after.hu, METAL_HU), self.before)
        self.removed = self.before - self.after

    def pixels(self, mm: float) -> int:
        """The odd number of pixels that is nearest to a length."""
        return 2 * int(mm / self.step / 2) + 1

    def extreme(self, pick: np.ufunc, image: np.ndarray, mm: float) -> np.ndarray:
        """The minimum or maximum in a square around each pixel, with zeros beyond the border.

        Doubling the reach in each step is five times as quick as SciPy's filters.
        """
        side = self.pixels(mm)
        image = np.pad(image, side // 2)
        for _ in range(2):
            reach = 1
            while step := min(reach, side - reach):
                image, reach = pick(image[step:], image[:-step]), reach + step
            image = image.T
        return image

    def shrunk(self, mask: np.ndarray, mm: float) -> np.ndarray:
        return self.extreme(np.minimum, mask, 2 * mm)

    def box_mean(self, image: np.ndarray, mm: float) -> np.ndarray:
        return ndimage.uniform_filter(image, self.pixels(mm), output=np.float32)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Of each value of a spectrum, in 1/mm before the stretch."""
        height, width = self.before.shape
        down, across = fft.fftfreq(height, self.step), fft.rfftfreq(width, self.step)
        return np.hypot(down[:, None], across).astype(np.float32)

    def gaussian(self, sigma_mm: float) -> np.ndarray:
        """The gains of a Gaussian filter."""
        return np.exp(-2 * (np.pi * sigma_mm * self.frequencies) ** 2)

    @cached_property
    def _spectra(self) -> np.ndarray:
        return fft.rfft2(np.stack([self.before, self.removed]))

    def filtered(self, gains: np.ndarray) -> np.ndarray:
        """(2, H, W): `before` and `removed` through a filter with `gains` at `frequencies`."""
        return fft.irfft2(self._spectra * gains, self.before.shape)

    @cached_property
    def guide(self) -> np.ndarray:
        """The slow part of `before`. Its noise is independent of that at higher frequencies."""
        gains = np.cos(np.pi / 2 * np.minimum(self.frequencies / GUIDE_PER_MM, 1)) ** 2
        return fft.irfft2(self._spectra[0] * gains, self.before.shape)

    @cached_property
    def slopes(self) -> np.ndarray:
        """(2, H, W): the guide's, down and across, in HU/mm."""
        taps = np.array([-0.5, 0, 0.5]) / self.step
        return np.stack([ndimage.correlate1d(self.guide, taps, axis) for axis in (0, 1)])

    @cached_property
    def gradient(self) -> np.ndarray:
        return np.sqrt(np.square(self.slopes).sum(axis=0))

    @cached_property
    def body(self) -> np.ndarray:
        """The usable pixels within the patient's outline, with the lungs."""
        stride = self.pixels(2.0)
        dense = self.guide[::stride, ::stride] > DENSER_THAN_LUNG_HU
        dense = ndimage.grey_opening(dense, 1 + round(THINNEST_BODY_MM / self.step / stride))
        if not dense.any():
            return np.zeros_like(self.usable)
        hull = convex_hull_image(dense).repeat(stride, 0).repeat(stride, 1)
        return self.usable & hull[: len(self.usable), : self.usable.shape[1]]

    @cached_property
    def soft(self) -> np.ndarray:
        """Fat, muscle and organs, clear of air and bone."""
        low, high = SOFT_TISSUE_HU
        return self.body & self.shrunk((self.guide > low) & (self.guide < high), 2.0)

    def _ring_and_middle(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means of a square ring around each pixel, and of what it encloses."""
        middle, whole = (self.box_mean(image, mm) for mm in RING_MM)
        share = (self.pixels(RING_MM[0]) / self.pixels(RING_MM[1])) ** 2
        return (whole - share * middle) / (1 - share), middle

    def _surroundings(self) -> np.ndarray:
        """What a pixel's tissue is told by. Told by its own value, its noise would choose the
        tissue, and the removal of that noise would pass for a shift.

        CT noise in a ring goes against that in its middle, so as much of the middle is mixed in as
        makes the two cancel in the removed part.
        """
        noise = self.removed - self.box_mean(self.removed, TILE_MM)
        against, along = (
            np.sum(noise * mean, where=self.soft) for mean in self._ring_and_middle(noise)
        )
        mixed = float(np.clip(-against / along, 0, 1)) if along > 0 else 0.0
        ring, middle = self._ring_and_middle(self.before)
        return (ring + mixed * middle) / (1 + mixed)

    @cached_property
    def tissues(self) -> dict[str, np.ndarray]:
        """A mask for each of `TISSUES`."""
        ring = self._surroundings()
        gentle = self.extreme(np.maximum, self.gradient, 2.0) < STEEPEST_HU_PER_MM
        places = dict.fromkeys(TISSUES, self.soft & gentle)
        places["lung"] = self.shrunk(self.body & (self.guide < DENSER_THAN_LUNG_HU), 4.0)
        places["lung"] &= anatomy_of(lambda _: self.before, 1) == "chest"
        places["bone or dense contrast"] = self.body & self.shrunk(
            self.guide > TISSUES["bone or dense contrast"][0], 1.0
        )
        return {
            name: places[name] & (ring > lo) & (ring <= hi) for name, (lo, hi) in TISSUES.items()
        }

    def tile_sums(self, where: np.ndarray, *values: np.ndarray) -> np.ndarray:
        """(len(values), tiles): `values`, one for each pixel of `where`, summed by tile."""
        rows, columns = (index // self.pixels(TILE_MM) for index in np.nonzero(where))
        tiles = rows * (columns.max(initial=0) + 1) + columns
        return np.stack([np.bincount(tiles, value) for value in values])[:, np.bincount(tiles) > 0]


def _blank_corners(hu: np.ndarray) -> np.ndarray:
    """Padding with the value of air, which the readers have no need to tell from it."""
    down, across = ((np.arange(side) + 0.5) / side - 0.5 for side in hu.shape)
    return (hu == hu[0, 0]) & (down[:, None] ** 2 + across**2 > 0.495**2)
