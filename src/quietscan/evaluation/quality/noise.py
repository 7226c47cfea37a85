"""The noise power spectrum (NPS)."""

import numpy as np


def fluctuations(repeats: np.ndarray) -> np.ndarray:
    """What differs between repeats (first axis), scaled to make up for the mean that is removed.

    Unlike fitting a polynomial to each image, this keeps the slow noise that denoisers leave.
    """
    return (repeats - repeats.mean(axis=0)) * (len(repeats) / (len(repeats) - 1)) ** 0.5


def power_spectrum(noise: np.ndarray, pixel_mm: float) -> np.ndarray:
    """The NPS in HU²mm² of (..., side, side) in HU. Its integral is the noise's mean square."""
    return abs(np.fft.fft2(noise)) ** 2 * (pixel_mm / noise.shape[-1]) ** 2


def _radii(side: int, pixel_mm: float) -> np.ndarray:
    along = np.fft.fftfreq(side, pixel_mm)
    return np.hypot(along[:, None], along)


def radial(spectrum: np.ndarray, pixel_mm: float, frequencies: np.ndarray) -> np.ndarray:
    """The mean of `spectrum` over a ring at each of `frequencies`, evenly spaced from 0."""
    rings = np.rint(_radii(len(spectrum), pixel_mm) / frequencies[1]).astype(int).ravel()
    sums, counts = np.bincount(rings, spectrum.ravel()), np.bincount(rings)
    held = np.flatnonzero(counts)
    return np.interp(frequencies, held * frequencies[1], sums[held] / counts[held])


def mean_frequency(profile: np.ndarray, frequencies: np.ndarray) -> float:
    """The centroid of a radial NPS: the lower, the blotchier the noise. 0 without any noise."""
    total = np.trapezoid(profile)
    return float(np.trapezoid(profile * frequencies) / total) if total else 0.0
