"""The sharpness of the scan's own edges: how much of their fine detail is left.

Edges are found in the guide and measured at frequencies that it lacks. So no noise that helped to
place an edge is counted as its detail, which would make every denoiser seem to blur.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from quietscan.evaluation.inspection.findings import Estimate, Finding, judged, overall
from quietscan.evaluation.inspection.slice_pair import GUIDE_PER_MM, SlicePair

CHECK = "sharpness", "Sharpness"
BAND_PER_MM = GUIDE_PER_MM, 0.45
MIDDLE_PER_MM = 0.3  # where an edge has most of its detail within the band
# How far the guide needs to settle beside a sharp edge, and how far it must then stay level.
SIDES_MM, MOST_UNEVEN = (4.0, 6.5), 0.1
LEAST_STEEPNESS_PER_MM = 0.1  # of the contrast; a sharp edge has twice that in the guide
# The contrast in HU, the share of the detail that may go or come, and what such edges are.
KINDS = {
    "strong": ((500, np.inf), 0.10, "skin, lung, bone"),
    "faint": ((60, 250), 0.20, "fat against muscle or organs"),
}


def _steps(pair: SlicePair) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels (H, W) at edges between two level tissues; each one's contrast in HU, and its
    distance from its edge in mm. Thin structures would be misplaced, and cancel the rest.
    """
    least = LEAST_STEEPNESS_PER_MM * min(contrasts[0] for contrasts, *_ in KINDS.values())
    where = (pair.gradient > least) & pair.shrunk(pair.usable, 3.0)
    at, gradient = np.array(np.nonzero(where)), pair.gradient[where]
    uphill = pair.slopes[:, where] / gradient / pair.step

    def sides(centres: np.ndarray, mm: float) -> np.ndarray:
        points = np.stack([centres - mm * uphill, centres + mm * uphill], axis=1)
        return ndimage.map_coordinates(pair.guide, points, order=1, mode="nearest")

    own = pair.guide[where]
    centres = at - (own - sides(at, float(np.mean(SIDES_MM))).mean(axis=0)) / gradient * uphill
    near, far = (sides(centres, mm) for mm in SIDES_MM)
    contrast, distance = near[1] - near[0], (own - near.mean(axis=0)) / gradient
    good = (np.abs(far - near) < MOST_UNEVEN * contrast).all(axis=0)
    good &= (gradient > LEAST_STEEPNESS_PER_MM * contrast) & (abs(distance) < 0.5 / MIDDLE_PER_MM)
    where[where] = good
    return where, contrast[good], distance[good]


def measure(pair: SlicePair) -> dict[str, np.ndarray]:
    """By kind of edge, (2, tiles): the detail that was removed, and that which was there."""
    where, contrast, distance = _steps(pair)
    phase = np.interp(pair.frequencies, BAND_PER_MM, (0, np.pi)).astype(np.float32)
    wave = np.sin(2 * np.pi * MIDDLE_PER_MM * distance)
    before, removed = wave * pair.filtered(np.sin(phase))[:, where]
    sums = {}
    for kind, ((least, most), *_) in KINDS.items():
        own = (contrast >= least) & (contrast < most)
        if kind == "faint":
            own &= pair.soft[where]
        pixels = np.zeros_like(where)
        pixels[where] = own
        sums[kind] = pair.tile_sums(pixels, removed[own], before[own])
    return sums


def finding(slices: Sequence[dict[str, np.ndarray]], stretch: float) -> Finding:
    frequency = MIDDLE_PER_MM / stretch
    figures: dict = {"frequency_per_mm": frequency, "edges": {}}
    sentences = []
    for kind, (_, limit, examples) in KINDS.items():
        tiles = [one[kind] for one in slices]
        lost = Estimate.ratio(tiles) if _stands_out(tiles) else None
        outcome, edges = judged(lost, limit), f"{kind.capitalize()} edges ({examples})"
        if lost is None or outcome == "not measured":
            sentences.append(f"{edges} are too few or too noisy to be measured.")
            continue
        kept = 1 - lost.value
        own = {"kept": kept, "margin": lost.margin, "limit": limit, "outcome": outcome}
        figures["edges"][kind] = own
        if outcome == "passed":
            sentences.append(f"{edges} keep {kept:.0%} of their fine detail.")
        elif kept > 1:
            sentences.append(f"{edges} were sharpened, to {kept:.0%} of their fine detail.")
        else:
            sentences.append(
                f"{edges} are blurred: they keep {max(kept, 0):.0%} of their fine detail."
            )
    outcome = overall(own["outcome"] for own in figures["edges"].values())
    return Finding(*CHECK, outcome, " ".join(sentences), figures)


def _stands_out(tiles: list[np.ndarray]) -> bool:
    """Whether the edges have detail. Those that noise drew have none, yet give a steady ratio."""
    mean = Estimate.ratio([np.stack([one[1], np.ones_like(one[1])]) for one in tiles])
    return bool(mean and mean.value > mean.margin)
