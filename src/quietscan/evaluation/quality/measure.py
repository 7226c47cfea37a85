"""Every measure of one method, from its images of the phantom."""

import numpy as np
from numpy.typing import ArrayLike

from quietscan.evaluation.quality import phantom
from quietscan.evaluation.quality.detection import observe
from quietscan.evaluation.quality.noise import fluctuations, mean_frequency, power_spectrum, radial
from quietscan.evaluation.quality.schema import DECIMALS, Measured
from quietscan.evaluation.quality.transfer import distances, half_frequency, transfer

RINGS = 24


def frequencies(pixel_mm: float) -> np.ndarray:
    """Where the curves are sampled: from 0 to the Nyquist frequency, in 1/mm."""
    return np.linspace(0, 0.5 / pixel_mm, RINGS + 1)


def stored(values: ArrayLike) -> list[float]:
    return (np.round(np.asarray(values, np.float64), DECIMALS) + 0.0).tolist()


def measure(plain: np.ndarray, filled: np.ndarray, pixel_mm: float) -> Measured:
    """From (scans, size, size) in HU of water alone, and of the same noise with the inserts."""
    size, rings = plain.shape[-1], frequencies(pixel_mm)
    water = phantom.measured(plain, pixel_mm)
    noise = fluctuations(water)
    nps = [radial(power_spectrum(image, pixel_mm), pixel_mm, rings) for image in noise]

    # A round edge is sampled finer than the pixels, so f50 may lie beyond Nyquist.
    fine = np.arange(8 * RINGS + 1) * rings[1] / 4
    f50, ttf, bias = {}, {}, {"water": stored(water.mean(axis=(1, 2)))}
    for name, disc in phantom.INSERTS.items():
        curves = np.array([transfer(edge, pixel_mm, disc, fine) for edge in filled - plain])
        f50[name] = stored([half_frequency(curve, fine) for curve in curves])
        ttf[name] = stored(np.interp(rings, fine, curves.mean(axis=0)))
        away = distances(size, pixel_mm, disc)
        core = away <= max(disc.radius / 2, away.min())
        bias[name] = stored(filled[:, core].mean(axis=1, dtype=np.float64) - disc.contrast)

    half = int(phantom.SPACING / 2 / pixel_mm)
    rows, columns = np.array(phantom.lesion_pixels(size, pixel_mm)).T[..., None, None]
    square = np.arange(-half, half + 1)
    absent, present = (i[:, rows + square[:, None], columns + square] for i in (plain, filled))
    signal, variance = observe(absent, present, phantom.LESION.radius / pixel_mm)
    return Measured(
        variance=stored((noise**2).mean(axis=(1, 2))),
        mean_frequency=stored([mean_frequency(profile, rings) for profile in nps]),
        f50=f50,
        bias_hu=bias,
        signal=stored(signal),
        signal_variance=stored(variance),
        nps=stored(np.mean(nps, axis=0)),
        ttf=ttf,
    )
