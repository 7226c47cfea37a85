"""How often `inspect` is right: `python benchmarks/inspection.py FOLDER [choosing]`.

FOLDER holds collections, each with one folder of CT for each patient. Every third patient was used
to choose the thresholds, and `choosing` runs on those; the default is the others. Up to three
slices of each patient's longest series get noise for a lower dose, and then one known change.
`python benchmarks/inspection.py FOLDER mayo` runs on real pairs instead; see mayo.py.
"""

# Measured on 34 patients, mostly of the chest, with smooth and sharp kernels:
#
#     The scan after                                            Flagged  Passed  Not measured
#     lost all or half of the added noise                       0        66      2
#     lost the noise added for a tenth of the dose              0        32      2
#     lost the added noise in a whole series of 12 or 16 slices 0        3       0
#     has a Gaussian blur with σ of 0.4 or 1 mm                 102      0       0
#     is shifted by 10 HU everywhere, in fat or in soft tissue  102      0       0
#     is shifted by 10 HU in the lung                           22       1       0
#     is shifted by 10 HU in 60 mm of one slice                 33       1       0
#     lost its own lung vessels in 60 mm of one slice           22       1       0
#     lost a drawn vessel tree of 150 HU, 2.5 mm wide           31       3       0
#     lost the same tree at 75 HU                               8        26      0
#
# Four real quarter-dose slices of Mayo's, with their full-dose twins as the scan after, each pass
# alone. As one scan they are flagged for a shift of 4.8 ± 2.6 HU in bone, which is in the data: a
# plain mean over the pixels above 500 HU gives 6.9 HU.

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.draw import line

from quietscan import read_ct
from quietscan.data.anatomy import anatomy_of
from quietscan.data.splits import spread
from quietscan.evaluation.inspection.series import inspect_series
from quietscan.io.scan import Place, Slice
from quietscan.physics.dose import Scanner, lower_dose

SLICES, LONG = 3, 8
MAYO_MM = 0.74  # the arrays do not say
# A case's name, the check that should flag it or None, and (slices, H, W) before and after.
Case = tuple[str, str | None, np.ndarray, np.ndarray]


def smooth(hu: np.ndarray, mm: float, sigma_mm: float) -> np.ndarray:
    """A sampled Gaussian narrower than a pixel would blur less than its width says."""
    spectrum = ndimage.fourier_gaussian(np.fft.fft2(hu), (0, sigma_mm / mm, sigma_mm / mm))
    return np.fft.ifft2(spectrum).real


def disc_in(mask: np.ndarray, mm: float, width_mm: float) -> np.ndarray:
    """(H, W): the part of `mask` within a disc, where that is fullest."""
    full = ndimage.uniform_filter(mask.astype(float), round(width_mm / mm), mode="constant")
    row, column = np.unravel_index(full.argmax(), mask.shape)
    rows, columns = np.indices(mask.shape)
    return mask & (np.hypot(rows - row, columns - column) * mm < width_mm / 2)


def tree(where: np.ndarray, mm: float) -> np.ndarray:
    """(H, W) from 0 to 1: a trunk and two branches, each 18 mm long and about 2.5 mm wide."""
    drawn, fork = np.zeros(where.shape, bool), np.array(ndimage.center_of_mass(where))
    for angle in (0, 2.6, 3.7):
        end = fork + 18 / mm * np.array([np.cos(angle), np.sin(angle)])
        drawn[line(*fork.astype(int), *end.astype(int).clip(0, len(where) - 1))] = True
    wide = ndimage.distance_transform_edt(~drawn) * mm
    return np.clip((1.25 - wide) / mm + 0.5, 0, 1)


def cases(full: np.ndarray, low: np.ndarray, mm: float) -> Iterator[Case]:
    """`low` is `full` at a quarter of the dose. Local changes are made to one slice alone."""
    yield "only noise: all of the added", None, low, full
    yield "only noise: half of the added", None, low, (low + full) / 2
    for sigma in (1.0, 0.4):
        yield f"blur of {sigma} mm, quarter dose", "sharpness", low, smooth(low, mm, sigma)
    yield "blur of 0.4 mm, own dose", "sharpness", full, smooth(full, mm, 0.4)
    yield "+10 HU everywhere", "shift", low, full + 10
    guide, first = smooth(full, mm, 1.5), (np.arange(len(full)) == 0)[:, None, None]
    soft = (guide > -30) & (guide < 200)
    yield "-10 HU in fat", "shift", low, full - 10 * ((guide > -200) & (guide <= -30))
    yield "+10 HU in soft tissue", "shift", low, full + 10 * soft
    organ = disc_in(soft[0], mm, 60)
    yield "+10 HU in 60 mm of one slice", "shift", low, full + 10 * organ * first
    for contrast in (150, 75):
        drawn = contrast * tree(organ, mm) * first
        yield f"drawn vessels of {contrast} HU erased", "anatomy", low + drawn, full
    if anatomy_of(full.__getitem__, 1) == "chest":
        lung = ndimage.binary_closing((guide[0] > -950) & (guide[0] < -600), iterations=5)
        lung &= ndimage.binary_fill_holes(ndimage.binary_opening(guide[0] > -400, iterations=4))
        lobe = disc_in(ndimage.binary_erosion(lung, iterations=5), mm, 60) & first
        yield "+10 HU in lung", "shift", low, full + 10 * (guide < -500)
        if lobe.any():
            level = np.median(full[lobe])
            erased = np.where(lobe & (smooth(full, mm, 0.7) > level + 50), level, full)
            yield "lung vessels erased in 60 mm of one slice", "anatomy", low, erased


def lower(full: np.ndarray, mm: float, dose: float, seeds: range) -> np.ndarray:
    """Padding, which reads as air, stays free of noise."""
    return np.where(full == -1000, full, lower_dose(full, mm, dose, Scanner(), seeds))


def simulated(folder: Path, choosing: bool) -> Iterator[tuple[float, Case]]:
    for number, patient in enumerate(sorted(folder.glob("*/*/"))):
        if (number % 3 == 0) != choosing:
            continue
        series = max(read_ct(patient), key=len)
        full = np.stack([series.read(i) for i in spread(min(SLICES, len(series)), len(series))])
        mm, seeds = series.pixel_mm[0], range(number * SLICES, number * SLICES + len(full))
        yield mm, ("only noise: from a tenth of the dose", None, lower(full, mm, 0.1, seeds), full)
        yield from ((mm, case) for case in cases(full, lower(full, mm, 0.25, seeds), mm))
        if len(series) >= LONG:
            low = lower(series.hu, mm, 0.25, range(len(series)))
            yield mm, ("only noise: a whole series", None, low, series.hu)


def mayo(folder: Path) -> Iterator[tuple[float, Case]]:
    from mayo import read_pairs

    low, full = np.swapaxes(read_pairs(folder), 0, 1)
    yield MAYO_MM, ("only noise: all pairs as one scan", None, low, full)
    for index in range(len(low)):
        yield from ((MAYO_MM, case) for case in cases(full[[index]], low[[index]], MAYO_MM))


def outcomes(before: np.ndarray, after: np.ndarray, mm: float) -> dict[str, str]:
    def read(index: int) -> tuple[Slice, Slice]:
        place = Place(index, before.shape[1:], (mm, mm))
        ours, theirs = (np.rint(hu[index]).clip(min=-1024) for hu in (before, after))
        return Slice.of(place, ours), Slice.of(place, theirs)

    return {one.check: one.outcome for one in inspect_series(read, len(before), mm).findings}


def main(folder: str, which: str = "others") -> None:
    tally: dict[str, Counter] = defaultdict(Counter)
    found = mayo(Path(folder)) if which == "mayo" else simulated(Path(folder), which == "choosing")
    for mm, (name, check, before, after) in found:
        own = outcomes(before, after, mm)
        objections = [f"{outcome} ({c})" for c, outcome in own.items() if outcome != "passed"]
        tally[name][own[check] if check else ", ".join(objections) or "passed"] += 1
    for name, counts in tally.items():
        print(f"{name}, of {counts.total()}:", "; ".join(f"{n} {o}" for o, n in counts.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
