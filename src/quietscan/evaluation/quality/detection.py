"""Low-contrast detectability d′, by a channelised Hotelling observer."""

import numpy as np
from numpy.polynomial.laguerre import lagvander
from numpy.typing import ArrayLike

from quietscan.evaluation.quality.noise import fluctuations

CHANNELS = 5
WIDTH = 1.6  # of the channels, in the disc's radii: they then reach to about 2.5 radii


def channels(half: int, radius: float) -> np.ndarray:
    """Laguerre–Gauss channels (2 half + 1, 2 half + 1, CHANNELS) for a disc of `radius` pixels."""
    along = np.arange(-half, half + 1) / (WIDTH * radius)
    x = 2 * np.pi * (along[:, None] ** 2 + along**2)
    return np.exp(-x / 2)[..., None] * lagvander(x, CHANNELS - 1)


def observe(absent: np.ndarray, present: np.ndarray, radius: float) -> tuple[np.ndarray, ...]:
    """Each scan's mean response to the disc, and the variance of its responses.

    Both inputs are (scans, sites, side, side), centred on where a disc of `radius` pixels goes.
    The observer is fitted to these very images, which flatters it unless there are a few hundred.
    """
    bank = channels(absent.shape[-1] // 2, radius).reshape(-1, CHANNELS)
    # Coarse pixels cannot tell all the channels apart.
    basis, strength, _ = np.linalg.svd(bank, full_matrices=False)
    basis = basis[:, strength > 1e-3 * strength[0]]
    without, within = (rois.reshape(*rois.shape[:2], -1) @ basis for rois in (absent, present))
    noise = np.concatenate([fluctuations(without), fluctuations(within)], axis=1)
    samples, signal = noise.reshape(-1, basis.shape[1]), (within - without).mean(axis=1)
    template = np.linalg.pinv(samples.T @ samples / len(samples)) @ signal.mean(axis=0)
    return signal @ template, ((noise @ template) ** 2).mean(axis=1)


def detectability(signal: ArrayLike, variance: ArrayLike) -> np.ndarray:
    """A value for each scan (last axis), whose mean is d′ and whose spread gives its interval.

    d′ is mean(signal) / √mean(variance); each value is that, plus its scan's first-order pull.
    """
    signal, variance = np.asarray(signal), np.asarray(variance)
    mean_signal, mean_variance = (v.mean(axis=-1, keepdims=True) for v in (signal, variance))
    mean_variance = np.where(mean_variance > 0, mean_variance, np.inf)  # a constant image
    return (signal - mean_signal * (variance / mean_variance - 1) / 2) / np.sqrt(mean_variance)
