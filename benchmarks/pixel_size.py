"""What another pixel size than the weights' costs, and what resampling wins back.

Each patient's first slice gets quarter dose, and both versions are interpolated to other grids
without smoothing, as a reconstruction with the same kernel would be. PSNR is in the soft-tissue
window, over the central 130 mm.
"""

# Measured with the demo's DenoMamba, trained at 0.8 mm, on 8 TCGA-LUSC patients. PSNR in dB:
#
#     Pixel, mm          0.3   0.4   0.5   0.6   0.8   1.0   1.2   1.6   2.4
#     Noisy input        27.1  27.1  27.1  27.1  27.1  27.1  27.1  27.1  27.0
#     Denoised as it is  28.3  28.8  29.1  29.3  29.4  29.2  28.8  28.0  26.4
#     Noise resampled    29.4  29.4  29.4  29.4  29.4  29.3  29.2  28.9  28.1

import argparse
from functools import partial

import numpy as np
import torch

from quietscan import load_model, read_ct
from quietscan.evaluation.metrics import SOFT_TISSUE, psnr, windowed
from quietscan.evaluation.networks import run_network
from quietscan.evaluation.user_scans import denoised_at
from quietscan.models.context import Context
from quietscan.physics.dose import Scanner, lower_dose

CENTRE_MM = 130


def regridded(hu: np.ndarray, own_mm: float, pixel_mm: float) -> np.ndarray:
    side = round(len(hu) * own_mm / pixel_mm)
    grid = torch.nn.functional.interpolate(torch.from_numpy(hu)[None, None], side, mode="bicubic")
    rim = max(0, side - round(CENTRE_MM / pixel_mm)) // 2
    return grid[0, 0, rim : side - rim, rim : side - rim].numpy().copy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    parser.add_argument("scans")
    parser.add_argument("--patients", type=int, default=8)
    given = parser.parse_args()
    model = load_model(given.weights)
    denoise = partial(run_network, model, context=Context(), device=torch.device("cpu"))
    usual = [s for s in read_ct(given.scans) if s.plane == "axial" and 0.65 < s.pixel_mm[0] < 0.9]
    cases = []
    for series in [*{s.patient: s for s in usual}.values()][: given.patients]:
        full, own_mm = series.read(0), series.pixel_mm[0]
        cases.append((own_mm, full, lower_dose(full[None], own_mm, 0.25, Scanner(), [0])[0]))
    print(f"{len(cases)} patients. Pixel size, then PSNR of: input, as it is, noise resampled")
    for pixel_mm in (0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.2, 1.6, 2.4):
        rows = []
        for own_mm, *pair in cases:
            full, low = (regridded(hu, own_mm, pixel_mm) for hu in pair)
            side = round(len(low) * pixel_mm / model.card.pixel_mm)
            results = low, denoise(low), denoised_at((side, side), denoise, low)
            rows.append([psnr(*(windowed(x, SOFT_TISSUE) for x in (full, r))) for r in results])
        print(pixel_mm, *np.mean(rows, 0).round(1))


if __name__ == "__main__":
    main()
