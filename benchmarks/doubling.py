"""Whether simulated quarter dose doubles the noise of real scans; prints the figures as JSON.

Noise is measured as a physicist does, by its SD in small regions of even soft tissue, and with none
of the simulation's code. FOLDER holds `<collection>/<patient>/` folders of scans.
"""

# Measured on 84 public series of 51 patients, with own noise of 3 to 59 HU and kernels from B20f to
# LUNG. The simulation's patch size and smoothing were chosen on these same scans.
#
#     Factor on                         Least  Median  Most  Series within 15% of 2
#     The SD about a quadratic surface  1.84   2.04    2.27  84
#     The SD of the finest grain        1.79   2.00    2.33  83
#
# On 12 phantoms of 512² the factor was 1.96 to 2.12, but for one very quiet chest at 2.7.

import argparse
import json
from pathlib import Path

import numpy as np
from scipy import ndimage

from quietscan import read_ct
from quietscan.physics.dose import Scanner, lower_dose

REGIONS, REGION_MM, EDGE_MM = 15, 8.0, 1.5
TISSUE_HU = (-150, 300)  # from fat to blood with contrast
Region = tuple[slice, slice]


def even_regions(hu: np.ndarray, pixel_mm: float) -> list[Region]:
    """The squares of soft tissue whose strongest edge is weakest. They do not overlap."""
    half = round(REGION_MM / 2 / pixel_mm)
    smooth = ndimage.gaussian_filter(hu, EDGE_MM / pixel_mm)
    tissue = (smooth > TISSUE_HU[0]) & (smooth < TISSUE_HU[1])
    edges = ndimage.gaussian_gradient_magnitude(hu, EDGE_MM / pixel_mm)
    edges = ndimage.maximum_filter(edges, 2 * half + 1)
    edges[~ndimage.minimum_filter(tissue, 2 * half + 3, mode="constant")] = np.inf
    regions: list[Region] = []
    while len(regions) < REGIONS and np.isfinite(edges.min()):
        y, x = np.unravel_index(edges.argmin(), edges.shape)
        regions.append(np.s_[y - half : y + half + 1, x - half : x + half + 1])
        edges[max(y - 2 * half, 0) : y + 2 * half + 1, max(x - 2 * half, 0) : x + 2 * half + 1] = (
            np.inf
        )
    return regions


def deviations(hu: np.ndarray, regions: list[Region]) -> np.ndarray:
    """(2, regions): the SD about a fitted quadratic surface, and that of the finest grain."""
    squares = np.array([hu[region] for region in regions], float)
    y, x = np.indices(squares.shape[1:]).reshape(2, -1)
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    values = squares.reshape(len(squares), -1).T
    rest = values - terms @ np.linalg.lstsq(terms, values)[0]
    return np.stack([rest.std(axis=0), np.diff(np.diff(squares, axis=1), axis=2).std(axis=(1, 2))])


def factors(full: np.ndarray, low: np.ndarray, pixel_mm: float) -> dict[str, float]:
    """By how much the noise and its finest grain are stronger in `low`: medians over regions."""
    regions = even_regions(full, pixel_mm)
    before, after = deviations(full, regions), deviations(low, regions)
    noise, grain = np.median(after / before, axis=1).round(2).tolist()
    return {"own_hu": round(float(np.median(before[0])), 1), "noise": noise, "grain": grain}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    rows = {}
    for patient in sorted(parser.parse_args().folder.glob("*/*/")):
        for number, series in enumerate(read_ct(patient), 1):
            full, pixel_mm = series.read(len(series) // 2), series.pixel_mm[0]
            low = lower_dose(full[None], pixel_mm, 0.25, Scanner(), [1000 + len(rows)])[0]
            rows[f"{patient.name} {number}"] = factors(full, low, pixel_mm)
    summary = {
        name: {
            "least, median, most": np.quantile(
                [r[name] for r in rows.values()], [0, 0.5, 1]
            ).tolist(),
            "off by over 15%": {k: r[name] for k, r in rows.items() if not 1.7 <= r[name] <= 2.3},
        }
        for name in ("noise", "grain")
    }
    print(json.dumps({"series": rows, **summary}, indent=2))


if __name__ == "__main__":
    main()
