"""An image's samples with what they mean, and the way to a network's grey levels and back."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quietscan.errors import QuietscanError

MAX_PIXELS = 500_000_000  # DOTA's largest scenes have 20,000²
MAX_BYTES = 8 * 2**30
TOO_LARGE = f"it has more than {MAX_PIXELS:,} pixels or 8 GiB of them: cut it into tiles"
SENSOR_BITS = 14  # deeper data is taken to fill its 16-bit file
OUTLIERS = 0.001  # hot pixels and saturation flags do not set the range
ROWS = 64  # converted at a time, as float64


def require_size(height: int, width: int, pixel_bytes: int = 1) -> None:
    if height * width > min(MAX_PIXELS, MAX_BYTES / pixel_bytes):
        raise QuietscanError(TOO_LARGE)


def upright(samples: np.ndarray, orientation: object) -> np.ndarray:
    """Undo an EXIF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return samples[:, ::-1] if orientation in (2, 3, 6, 7) else samples


@dataclass(frozen=True, eq=False)
class Validity:
    """How a file marks missing samples, apart from alpha and NaN.

    `no_data` has a value for each band, or none. With `keyed`, a pixel is missing only where all
    bands have theirs. `mask` is (H, W, 1 or bands), and true where there is data.
    """

    no_data: tuple[float | None, ...] = ()
    keyed: bool = False
    mask: np.ndarray | None = None

    def is_no_data(self, values: np.ndarray, band: int) -> np.ndarray:
        if not self.no_data or (value := self.no_data[band]) is None:
            return np.zeros(values.shape, bool)
        if values.dtype.kind != "f":
            return values == value
        with np.errstate(all="ignore"):
            return np.isclose(values, value, rtol=2e-6, atol=0)  # GDAL allows a few last digits

    def of(self, samples: np.ndarray, bands: tuple[int, ...]) -> np.ndarray:
        """(H, W, len(bands)), true where there is data."""
        valid = np.empty((*samples.shape[:2], len(bands)), bool)
        for at, band in enumerate(bands):
            values = samples[..., band]
            valid[..., at] = np.isfinite(values) & (self.keyed | ~self.is_no_data(values, band))
            if self.mask is not None:
                valid[..., at] &= self.mask[..., band % self.mask.shape[2]]
        if self.keyed:
            keys = [self.is_no_data(samples[..., b], b) for b in range(len(self.no_data))]
            valid[np.all(keys, 0)] = False
        return valid


@dataclass(frozen=True, eq=False)
class Picture:
    """`samples` is (H, W, bands), in the file's type. `format` is Pillow's name for the file's.

    `bands` are the red, green and blue ones, or the grey one. `bits` is a declared depth.
    `converted` says that the file holds other bands: a palette's indices, say, or inks.
    """

    samples: np.ndarray
    format: str
    bands: tuple[int, ...]
    alpha: int | None = None
    validity: Validity = Validity()
    bits: int | None = None
    icc_profile: bytes | None = None
    converted: bool = False
    turned: bool = False

    @property
    def colour(self) -> np.ndarray:
        """(H, W, 1 or 3)."""
        return self._colour(self.samples)

    def _colour(self, samples: np.ndarray) -> np.ndarray:
        leading = self.bands == (0, 1, 2)[: len(self.bands)]  # a view, as scenes are large
        return samples[..., : len(self.bands)] if leading else samples[..., list(self.bands)]

    @property
    def grey(self) -> bool:
        return len(self.bands) == 1

    @property
    def further_bands(self) -> list[int]:
        return [b for b in range(self.samples.shape[2]) if b not in (*self.bands, self.alpha)]

    @cached_property
    def valid(self) -> np.ndarray | None:
        """True where `colour` is data, or None if all of it is."""
        valid = self.validity.of(self.samples, self.bands)
        if self.alpha is not None:
            valid &= self.samples[..., [self.alpha]] != 0
        return None if valid.all() else valid

    def _data(self) -> np.ndarray:
        data = self.colour if self.valid is None else self.colour[self.valid]
        return data if data.size else np.zeros(1, data.dtype)

    @property
    def _largest(self) -> float:
        if self.samples.dtype.kind == "f":
            return math.inf
        return 2**self.bits - 1 if self.bits else np.iinfo(self.samples.dtype).max

    @cached_property
    def range(self) -> tuple[float, float]:
        """Black and white. Few files declare that only 11 or 12 of their 16 bits are in use."""
        dtype = self.samples.dtype
        if dtype.kind == "u" and self._largest < 2**SENSOR_BITS:
            return 0, self._largest
        ends = np.quantile(self._data(), [OUTLIERS, 1 - OUTLIERS], method="nearest")
        low, high = map(float, ends)
        if dtype.kind == "f" and low > -0.5 and high < 1.5:  # fractions, with noise on them
            return 0, 1
        top = 2.0 ** max(math.ceil(max(-low, high)).bit_length(), 1 if dtype.kind == "f" else 8) - 1
        top = self._largest if dtype.itemsize < 4 and top > 2**SENSOR_BITS else top
        top = min(top, self._largest)
        if low > -top / 4:  # reflectances and heights dip a little below zero
            return 0, top
        return -top, top if high > top / 4 else 0

    def _levels(self, colour: np.ndarray, black: float, white: float) -> np.ndarray:
        with np.errstate(all="ignore"):
            # A hot pixel would ring through a network; `with_levels` keeps what is cut off here.
            return ((colour.astype(float) - black) / ((white - black) / 255)).clip(-255, 510)

    def _all_levels(self, range_: tuple[float, float]) -> np.ndarray:
        levels = np.empty((*self.samples.shape[:2], len(self.bands)), np.float32)
        for rows in self._rows():
            levels[rows] = self._levels(self._colour(self.samples[rows]), *range_)
        return levels

    def levels(self) -> np.ndarray:
        """`colour` as new float32, with black at 0, white at 255 and NaN where there is no data."""
        levels = self._all_levels(self.range)
        if self.valid is not None:
            levels[~self.valid] = np.nan
        return levels

    @property
    def in_levels(self) -> bool:
        """Whether `colour` needs no scaling."""
        return self.samples.dtype == np.uint8 and self.range == (0, 255)

    def rgb8_over(self, range_: tuple[float, float]) -> np.ndarray:
        """(H, W, 3) uint8, read-only, with no-data as the colour that it is stored as."""
        if self.in_levels and range_ == self.range:
            values = self.colour
        else:
            values = np.nan_to_num(self._all_levels(range_), copy=False)
            values = np.rint(values.clip(0, 255, out=values), out=values).astype(np.uint8)
        return np.broadcast_to(values, (*values.shape[:2], 3))

    @property
    def rgb8(self) -> np.ndarray:
        return self.rgb8_over(self.range)

    def _rows(self) -> list[slice]:
        return [slice(top, top + ROWS) for top in range(0, len(self.samples), ROWS)]

    def with_levels(self, levels: np.ndarray) -> np.ndarray:
        """`samples` with these colours. No-data stays so, and nothing else becomes no-data."""
        (black, white), data, samples = self.range, self._data(), self.samples.copy()
        limits = min(black, float(data.min())), max(white, float(data.max()))
        floats = samples.dtype.kind == "f"
        for rows in self._rows():
            for at, band in enumerate(self.bands):
                old = self.samples[rows, :, band]
                seen = self._levels(old, black, white).astype(np.float32)
                change = (levels[rows, :, at].astype(float) - seen) * ((white - black) / 255)
                changed = (change != 0) & (self.valid is None or self.valid[rows, :, at])
                old = old[changed]
                new = (old + change[changed]).clip(*limits)
                new = (new if floats else np.rint(new)).astype(samples.dtype)
                if (hit := self.validity.is_no_data(new, band)).any():
                    step = 1e-5 * max(abs(new[hit]).max(), white - black) if floats else 1
                    new[hit] = new[hit] + step * np.sign(old[hit] - new[hit].astype(float))
                samples[rows, :, band][changed] = new
        return samples
