"""Noise and its power spectrum, in the same flat patches of soft tissue before and after."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quietscan.evaluation.inspection.findings import Finding
from quietscan.evaluation.inspection.slice_pair import SlicePair
from quietscan.evaluation.quality.measure import frequencies
from quietscan.evaluation.quality.noise import mean_frequency, power_spectrum, radial
from quietscan.physics.own_noise import own_noise

CHECK = "noise", "Noise"
FEWEST_PATCHES = 12
ROSE, SAME, OTHER_TEXTURE = 0.10, 0.03, 0.15


@dataclass(frozen=True)
class Noise:
    """Of one slice, before and after: `deviations` (2,) in HU and `spectra` (2, rings)."""

    deviations: np.ndarray
    spectra: np.ndarray


def measure(pair: SlicePair) -> Noise | None:
    # Patches chosen on one side alone would be those where its noise happens to be low.
    own = own_noise((pair.before + pair.after) / 2, pair.pixel_mm)
    if own is None:
        return None
    square = own.side, own.side
    good = sliding_window_view(pair.soft, square)[own.rows, own.columns].all(axis=(1, 2))
    if good.sum() < FEWEST_PATCHES:
        return None
    at = own.rows[good], own.columns[good]
    patches = np.stack([sliding_window_view(hu, square)[at] for hu in (pair.before, pair.after)])
    patches -= patches.mean(axis=(2, 3), keepdims=True)
    variances = np.mean(patches**2, axis=(2, 3))
    # The noisiest patches may hold an edge.
    flat = variances.sum(axis=0) <= 2 * np.median(variances.sum(axis=0))
    bell = np.hanning(own.side + 2)[1:-1]
    taper = np.outer(bell, bell) / np.mean(bell**2)
    # Zeros around each patch give the rings enough samples to be smooth.
    padded = np.pad(patches[:, flat][:, ::2] * taper, [(0, 0)] * 2 + [(own.side, own.side)] * 2)
    power = 9 * power_spectrum(padded, pair.pixel_mm).mean(axis=1)
    rings = frequencies(pair.pixel_mm)
    spectra = np.stack([radial(one, pair.pixel_mm, rings) for one in power])
    return Noise(np.sqrt(variances[:, flat].mean(axis=1)), spectra)


def finding(slices: Sequence[Noise | None], pixel_mm: float) -> Finding:
    measured = [one for one in slices if one and one.deviations[0] > 0]
    if not measured:
        why = "Noise cannot be measured: the scan has none, or too little flat soft tissue."
        return Finding(*CHECK, "not measured", why, {})
    before, after = np.sqrt(np.mean([one.deviations**2 for one in measured], axis=0)).tolist()
    rings, spectra = frequencies(pixel_mm), np.mean([one.spectra for one in measured], axis=0)
    was, now = (mean_frequency(spectrum, rings) for spectrum in spectra)
    change, levels = after / before - 1, f"from {before:.1f} to {after:.1f} HU"
    if change > ROSE:
        text = f"Noise in soft tissue rose by {change:.0%}, {levels}. Are the two scans swapped?"
    elif change > -SAME:
        text = f"Noise in soft tissue hardly changed, {levels}."
    else:
        text = f"Noise in soft tissue fell by {-change:.0%}, {levels}."
    grain = "coarser" if now < was else "finer"
    grain = "much the same" if abs(now - was) <= OTHER_TEXTURE * was else grain
    text += f" Its grain is {grain}: the mean frequency went from {was:.2f} to {now:.2f} per mm."
    figures = {
        "before_hu": before,
        "after_hu": after,
        "mean_frequency_before": was,
        "mean_frequency_after": now,
        "frequencies_per_mm": rings.tolist(),
        "nps_before": spectra[0].tolist(),
        "nps_after": spectra[1].tolist(),
    }
    return Finding(*CHECK, "flagged" if change > ROSE else "passed", text, figures)
