"""Check simulated quarter dose on a water disc and against real pairs; print the figures as JSON.

Run it as `python -m benchmarks.dose FOLDER`.
The folder holds `<name>_input.npy` (quarter dose) and `<name>_target.npy` (full dose), stored as
(HU + 1024) / 4096. They are for measuring only: no setting of the simulation comes from them.
"""

# Measured: quarter dose moves the mean of a 230 mm water disc by under 0.01 HU, and raises its
# noise from 9.3 to 18.1 HU. On Mayo's patient L506, whose pixels we take to be 0.74 mm, added noise
# is the SD of quarter dose minus full dose in soft tissue, and the factors are as in doubling.py:
#
#     Slice  Added by Mayo  Added by us  Mayo's factor  Our factor
#     18     20.8 HU        20.8 HU      2.28           2.23
#     88     23.0 HU        22.2 HU      1.96           1.99
#     167    30.7 HU        26.3 HU      2.30           2.11
#     176    36.5 HU        31.1 HU      2.21           2.07
#
#     Share of variance from, cycles/mm  0   0.1  0.2  0.3  0.4  0.5  0.6  0.7  Mean frequency
#     Mayo                               3%  14%  28%  27%  17%  8%   2%   0%   0.33
#     Simulated                          3%  14%  31%  27%  16%  7%   2%   0%   0.32
#
# Through sinograms of the `paper` size, the added noise is 0.94 to 1.10 of Mayo's, and the
# reference's mean in soft tissue is within 1.3 HU of the slice's.

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

from benchmarks.doubling import factors
from quietscan.data.projecting import Protocol, Sampling
from quietscan.physics.dose import covering_beam, lower_dose
from quietscan.physics.photons import incident_photons
from quietscan.physics.projections import Projections
from quietscan.physics.rescan import rescan
from quietscan.physics.scanner import WATER_PER_MM, Scanner

DOSE = 0.25
PAPER = Sampling(size=512, views=1152, detectors=768).geometry(
    [Protocol(dose=0.25, field_mm=400, projections=Path())]
)
SOFT_TISSUE_HU = (-160, 240)
PATCH = 32
BAND_EDGES = np.arange(0, 0.71, 0.1)  # cycles/mm


def water_disc(
    scanner: Scanner, size: int = 256, pixel_mm: float = 1.0, slices: int = 8
) -> dict[str, float]:
    """Scan a disc at full dose by counting photons along exact chords, then lower its dose."""
    radius_mm = 0.45 * size * pixel_mm
    beam = covering_beam(size, pixel_mm, scanner)
    offsets_mm = beam.offsets_mm.numpy()
    chords = 2 * np.sqrt(np.maximum(radius_mm**2 - offsets_mm**2, 0))
    exact = np.tile(WATER_PER_MM * chords, (beam.views, 1))
    sent = incident_photons(exact, offsets_mm, scanner)
    rng = np.random.default_rng(0)
    counts = rng.poisson(sent * np.exp(-exact), (slices, *exact.shape))
    readings = rng.normal(counts, np.sqrt(scanner.electronic_variance))
    sinograms = torch.tensor(np.concatenate([[exact], np.log(sent / readings)])).float()
    images = 1000 * (beam.fbp(sinograms, scanner.kernel).numpy() / WATER_PER_MM - 1)
    clean, full = images[0], images[1:]
    low = lower_dose(full, pixel_mm, DOSE, scanner, range(1, slices + 1))
    axis = (np.arange(size) - (size - 1) / 2) * pixel_mm
    inside = np.hypot(axis, axis[:, None]) < 0.8 * radius_mm
    before, after = (float((scan - clean)[:, inside].std()) for scan in (full, low))
    return {
        "mean_shift_hu": float((low - full)[:, inside].mean()),
        "full_dose_noise_hu": before,
        "quarter_dose_noise_hu": after,
        "noise_ratio": after / before,
    }


def spectrum(noise: np.ndarray, tissue: np.ndarray, pixel_mm: float) -> dict[str, object]:
    """Where the power of `noise` (slices, H, W) lies, over patches that are wholly `tissue`."""
    patches, covered = (
        sliding_window_view(array, (PATCH, PATCH), axis=(1, 2))[:, :: PATCH // 2, :: PATCH // 2]
        for array in (noise, tissue)
    )
    taper = np.outer(np.hanning(PATCH), np.hanning(PATCH))
    power = (np.abs(np.fft.fft2(patches[covered.all((3, 4))] * taper)) ** 2).mean(0)
    axis = np.fft.fftfreq(PATCH, pixel_mm)
    frequency = np.hypot(axis, axis[:, None])
    shares, _ = np.histogram(frequency, [*BAND_EDGES, np.inf], weights=power / power.sum())
    return {
        "mean_frequency_per_mm": round(float(np.average(frequency, weights=power)), 3),
        "variance_share_from": {
            f"{edge:.1f}": round(share, 3) for edge, share in zip(BAND_EDGES, shares, strict=True)
        },
    }


def real_pairs(inputs: list[Path], pixel_mm: float, scanner: Scanner) -> dict[str, object]:
    """The noise that the real quarter dose adds in soft tissue, beside ours on the same slices."""
    targets = [path.with_name(path.name.replace("_input", "_target")) for path in inputs]
    low, full = (np.stack([*map(np.load, paths)]) * 4096 - 1024 for paths in (inputs, targets))
    real = low - full
    simulated = lower_dose(full, pixel_mm, DOSE, scanner, range(len(full))) - full
    unmeasured = lower_dose(full, pixel_mm, DOSE, scanner, range(len(full)), measure=False) - full
    sinograms = rescan(full, pixel_mm, PAPER, DOSE, scanner, range(len(full)))
    stacked = torch.from_numpy(np.stack(sinograms, 1).astype(np.float32))
    images = Projections(stacked, PAPER, (pixel_mm,) * len(full)).reconstruct(stacked).numpy()
    smooth = gaussian_filter(full, 1.5, axes=(1, 2))
    tissue = (smooth > SOFT_TISSUE_HU[0]) & (smooth < SOFT_TISSUE_HU[1])
    levels = {}
    for path, theirs, ours, plain, (noisy, reference), clean, mask in zip(
        inputs, real, simulated, unmeasured, images, full, tissue, strict=True
    ):
        levels[path.name.removesuffix("_input.npy")] = {
            "real_hu": round(theirs[mask].std(), 1),
            "simulated_hu": round(ours[mask].std(), 1),
            "unmeasured_hu": round(plain[mask].std(), 1),
            "ratio": round(ours[mask].std() / theirs[mask].std(), 3),
            "real_factor": factors(clean, clean + theirs, pixel_mm)["noise"],
            "simulated_factor": factors(clean, clean + ours, pixel_mm)["noise"],
            "sinogram_ratio": round(float((noisy - reference)[mask].std() / theirs[mask].std()), 3),
            "sinogram_bias_hu": round(float((reference - clean)[mask].mean()), 2),
        }
    return {
        "pixel_mm": pixel_mm,
        "added_noise": levels,
        "real_spectrum": spectrum(real, tissue, pixel_mm),
        "simulated_spectrum": spectrum(simulated, tissue, pixel_mm),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="folder of quarter-dose and full-dose pairs")
    parser.add_argument("--pixel-mm", type=float, default=0.74, help="the arrays do not record it")
    args = parser.parse_args()
    inputs = sorted(args.pairs.rglob("*_input.npy"))
    if not inputs:
        parser.error(f"no *_input.npy under {args.pairs}")
    disc = {name: round(value, 3) for name, value in water_disc(Scanner()).items()}
    pairs = real_pairs(inputs, args.pixel_mm, Scanner())
    print(json.dumps({"water_disc": disc, "pairs": pairs}, indent=2))


if __name__ == "__main__":
    main()
