"""The model card's tables: `python benchmarks/denoiser.py TABLES SCANS [--split val]`.

SCANS holds the slices that the built-in denoiser's list names. Gains are in PSNR over the noisy
input, in -160...240 HU against the full-dose slice, and are averaged within each patient first.
"""

# Measured on the 32 test slices, beyond what docs/model-card.md gives. One patient has two kernels.
#
#     Gain in dB, at a dose of         Patients  5%   10%  25%  50%   75%
#     Smooth kernels (B20)             3         6.0  5.2  3.6  1.6   -0.9
#     Standard kernels                 6         6.8  6.0  4.2  1.9   -1.2
#     Sharp kernels (B50, B60, BONE)   3         6.6  6.1  4.5  1.7   -1.8
#     Abdomen                          4         7.1  6.3  4.4  2.0   -1.1
#     Chest                            6         6.3  5.6  4.0  1.7   -1.4
#     Head                             1         6.5  5.4  3.5  1.9   0.0
#     Worst slice, without the window            5.0  4.3  2.4  -0.6  -4.2
#
# At pixels of 0.3, 0.5, 0.7 and 1.0 mm, quarter-dose slices gain 3.6, 3.8, 3.8 and 3.7 dB. BM3D
# 4.0.3 is slow, so it is compared on the central 256² pixels of one slice of each patient. Install
# the `bm3d` extra for it; its licence is non-commercial.
#
# With --weights of the demo's quarter-dose DenoMamba, as mean (worst slice):
#
#                                 Gain at 25%, dB  Gain at 50%, dB  Contrast of lung nodules
#     The whole correction        3.0 (-0.6)       0.0 (-4.7)       76% (69%)
#     Scaled down, as by denoise  2.7 (0.1)        1.3 (0.1)        92% (72%)
#
# A full-dose scan with a sharp kernel can be as noisy as the training slices. It then gets the
# whole correction, and its nodules lose the most.

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from pixel_size import regridded
from scipy import ndimage
from skimage.morphology import convex_hull_image

from quietscan import build_model, load_model
from quietscan.data.anatomy import anatomy_of
from quietscan.data.listed_slices import Found, find_slices
from quietscan.evaluation.metrics import SOFT_TISSUE, psnr, rmse, windowed
from quietscan.evaluation.user_scans import denoise_slice
from quietscan.io.series import FLOOR_HU
from quietscan.models.weights import SHIPPED
from quietscan.ops.compute import keep_freed_memory
from quietscan.physics.dose import Scanner, lower_dose
from quietscan.seeds import derive_seed

Denoise = Callable[[np.ndarray, float], np.ndarray]  # of a slice and its pixel size
DOSES, COMPARED_AT = (0.05, 0.1, 0.25, 0.5, 0.75), (0.1, 0.25, 0.5)
TISSUES = {"lung": (-950, -600), "fat": (-150, -40), "soft": (0, 100), "dense": (200, 3000)}
NODULE_MM, NODULE_HU, APART = 3.0, 100, 32
CENTRE = np.s_[128:384, 128:384]


def at_dose(one: Found, dose: float) -> np.ndarray:
    seed = derive_seed(0, "model card", one.row.instance, dose)
    low = lower_dose(one.hu[None], one.pixel_mm, dose, Scanner(), [seed])[0]
    return np.where(one.padding, one.hu, np.maximum(low, FLOOR_HU))


def gain(full: np.ndarray, low: np.ndarray, result: np.ndarray) -> float:
    full, low, result = (windowed(x, SOFT_TISSUE) for x in (full, low, result))
    return psnr(full, result) - psnr(full, low)


def labels(one: Found) -> dict[str, str]:
    anatomy = anatomy_of(lambda _: one.hu, 1)
    return {"patient": one.row.patient, "kernel": one.row.kernel, "anatomy": anatomy}


def one_each(slices: list[Found]) -> list[Found]:
    return [*{one.row.patient: one for one in slices}.values()]


def doses(slices: list[Found], denoise: Denoise) -> None:
    rows = []
    for one in slices:
        for dose in DOSES:
            result = denoise(low := at_dose(one, dose), one.pixel_mm)
            whole = 20 * np.log10(rmse(one.hu, low) / rmse(one.hu, result))
            rows.append(
                labels(one) | {"dose": dose, "gain": gain(one.hu, low, result), "all HU": whole}
            )
    table = pd.DataFrame(rows)
    print(table.groupby(["dose", "patient"]).gain.mean().groupby("dose").mean().round(2))
    print("Worst slice", table.groupby("dose")[["gain", "all HU"]].min().round(2), sep="\n")
    for group in ("kernel", "anatomy"):
        patients = table.groupby([group, "dose", "patient"]).gain.mean()
        means = patients.groupby([group, "dose"]).mean().unstack().round(2)
        print(means.assign(patients=table.groupby(group).patient.nunique()))


def _nodules_kept(one: Found, denoise: Denoise, plain: np.ndarray, where: np.ndarray) -> float:
    """The mean contrast of sharp discs on a grid, wherever they fit into the tissue."""
    centres = np.zeros_like(where)
    centres[::APART, ::APART] = ndimage.binary_erosion(where, iterations=3)[::APART, ::APART]
    if centres.sum() < 3:
        return np.nan
    discs = ndimage.distance_transform_edt(~centres) * one.pixel_mm <= NODULE_MM / 2
    with_them = denoise(one.hu + np.float32(NODULE_HU) * discs, one.pixel_mm)
    return 100 * float((with_them - plain)[discs].mean()) / NODULE_HU


def _tissues(one: Found) -> dict[str, np.ndarray]:
    smooth = ndimage.gaussian_filter(one.hu, 2)
    parts, _ = ndimage.label(smooth > -400)
    body = convex_hull_image(parts == 1 + np.bincount(parts.ravel())[1:].argmax())
    return {k: body & (smooth > low) & (smooth < high) for k, (low, high) in TISSUES.items()}


def nodules(slices: list[Found], denoise: Denoise) -> None:
    """Their contrast in % at lower doses."""
    rows = []
    for one in slices:
        masks = _tissues(one)
        for dose in COMPARED_AT:
            low = replace(one, hu=at_dose(one, dose))
            result = denoise(low.hu, one.pixel_mm)
            kept = {k: _nodules_kept(low, denoise, result, masks[k]) for k in ("lung", "soft")}
            rows.append({"patient": one.row.patient, "dose": dose} | kept)
    table = pd.DataFrame(rows)
    print(table.groupby(["dose", "patient"]).mean().groupby("dose").mean().round())
    print("Worst slice", table.groupby("dose")[["lung", "soft"]].min().round(), sep="\n")


def clean(slices: list[Found], denoise: Denoise) -> None:
    """At the scans' own dose: nodules' contrast in %, and each tissue's shift in HU."""
    rows = []
    for one in slices:
        result, masks = denoise(one.hu, one.pixel_mm), _tissues(one)
        row = {k: (result - one.hu)[m].mean() for k, m in masks.items() if m.sum() >= 500}
        row |= {
            f"{k} nodule": _nodules_kept(one, denoise, result, masks[k]) for k in ("lung", "soft")
        }
        rows.append(labels(one) | row | {"removed": (result - one.hu)[masks["soft"]].std()})
    table = pd.DataFrame(rows)
    patients = table.groupby("patient").mean(numeric_only=True)
    ends = table[patients.columns].agg(["min", "max", "count"])
    print(pd.concat([patients.agg(["mean"]), ends]).round(1).to_string())
    by_kernel = table.groupby(["kernel", "patient"]).mean(numeric_only=True).groupby("kernel")
    print(by_kernel.mean().round(1).to_string())


def pixels(slices: list[Found], denoise: Denoise) -> None:
    """Quarter-dose slices, interpolated to other pixel sizes."""
    cases = [(one, at_dose(one, 0.25)) for one in one_each(slices)]
    for pixel_mm in (0.3, 0.5, 0.7, 1.0):
        pairs = [
            [regridded(x, one.pixel_mm, pixel_mm) for x in (one.hu, low)] for one, low in cases
        ]
        gains = [gain(full, low, denoise(low, pixel_mm)) for full, low in pairs]
        print(f"{pixel_mm} mm: mean {np.mean(gains):.2f} dB, worst {min(gains):.2f}")


def _centres(slices: list[Found], dose: float) -> list[tuple[np.ndarray, np.ndarray, float]]:
    return [(s.hu[CENTRE], at_dose(s, dose)[CENTRE].copy(), s.pixel_mm) for s in one_each(slices)]


def centres(slices: list[Found], denoise: Denoise) -> None:
    """On the images that BM3D, which is slow, is given: the middle of one slice a patient."""
    for dose in COMPARED_AT:
        gains = [gain(full, low, denoise(low, mm)) for full, low, mm in _centres(slices, dose)]
        print(f"dose {dose}: {np.mean(gains):.2f} dB")


def _best_bm3d(cases: list[tuple[np.ndarray, np.ndarray, float]]) -> tuple[float, float]:
    from bm3d import bm3d  # no dependency, as its licence is non-commercial

    usual = float(np.median([np.std(low - full) for full, low, _ in cases]))

    @cache
    def mean_gain(step: int) -> float:
        sigma = usual * 2 ** (step / 2) / 1000
        return np.mean([gain(a, b, 1000 * bm3d(b / 1000, sigma)) for a, b, _ in cases])

    step = 0
    while (best := max(step - 1, step, step + 1, key=mean_gain)) != step:
        step = best
    return usual * 2 ** (step / 2), mean_gain(step)


def bm3d(slices: list[Found], _: Denoise) -> None:
    """Its one best sigma for each dose, in steps of √2, is sought on these very images."""
    for dose in COMPARED_AT:
        sigma, best = _best_bm3d(_centres(slices, dose))
        print(f"dose {dose}: {best:.2f} dB at sigma {sigma:.0f} HU", flush=True)


def speed(slices: list[Found], denoise: Denoise) -> None:
    one, redcnn = slices[0], build_model("redcnn").to(memory_format=torch.channels_last).eval()
    image = torch.from_numpy(one.hu / 500)[None, None].to(memory_format=torch.channels_last)
    runs = {
        "these weights": lambda: denoise(one.hu, one.pixel_mm),
        "RED-CNN": lambda: redcnn(image),
    }
    for name, run in runs.items():
        ends = []
        for _ in range(4):
            with torch.inference_mode():
                run()
            ends.append(time.process_time())
        print(f"{name}: {np.median(np.diff(ends)):.3f} s of CPU time a slice")


def main() -> None:
    tables = {f.__name__: f for f in (doses, clean, nodules, pixels, centres, bm3d, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--weights")
    given = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    slices = find_slices(SHIPPED.with_name("slices.csv"), given.scans, given.split)
    model = load_model(given.weights)
    print(f"{len(slices)} slices of {len(one_each(slices))} patients")
    for name in given.tables:
        print(f"\n{name}")
        tables[name](slices, lambda hu, mm: denoise_slice(model, hu, (mm, mm)).hu)


if __name__ == "__main__":
    main()
