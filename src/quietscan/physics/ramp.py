"""The ramp filter of filtered back-projection, and the kernels that shape it."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from quietscan.errors import QuietscanError, nearest

# Gain against frequency, where 1 is the detector's Nyquist frequency.
# Each one's noise has a mean frequency, in cycles/mm, like that in flat patches of public scans:
#   smooth 0.29   Siemens B20f 0.20-0.24
#   body   0.36   Siemens B30f and B31f 0.33-0.37, GE STANDARD 0.32-0.46
#   sharp  0.61   Siemens B60f and GE BONE 0.57-0.63
# The ramp's is 0.51. Four slices far below their kernel's others, put down to anatomy, are omitted.
WINDOWS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ramp": np.ones_like,
    "sharp": lambda f: 1 + 3 * f**2,
    "body": lambda f: np.cos(np.pi / 2 * f),
    "smooth": lambda f: np.cos(np.pi / 2 * f) ** 2,
}


@lru_cache(maxsize=16)
def _response(length: int, kernel: str) -> np.ndarray:
    if kernel not in WINDOWS:
        raise QuietscanError(f"no reconstruction kernel {kernel!r}; {nearest(kernel, WINDOWS)}")
    # Sampled in space: a ramp sampled in frequency would shift the image's mean.
    lag = np.minimum(np.arange(length), length - np.arange(length))
    taps = np.zeros(length)
    taps[0], taps[1::2] = 1 / 4, -1 / (np.pi * lag[1::2]) ** 2
    return np.fft.rfft(taps).real * WINDOWS[kernel](2 * np.fft.rfftfreq(length))


def ramp_filter(rows: Tensor, kernel: str) -> Tensor:
    """Filter along the last axis, whose samples are taken to be one unit apart."""
    cells = rows.shape[-1]
    power = 1 << (2 * cells - 1).bit_length()
    length = power // 4 * 3 if power >= 8 and power // 4 * 3 >= 2 * cells else power
    response = torch.tensor(_response(length, kernel), dtype=rows.dtype, device=rows.device)
    return torch.fft.irfft(torch.fft.rfft(rows, length) * response, length)[..., :cells]
