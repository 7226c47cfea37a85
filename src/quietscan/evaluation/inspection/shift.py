"""The shift of CT numbers: in each tissue, and in any one region of soft tissue."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from quietscan.evaluation.inspection.findings import Estimate, Finding, judged, listed, overall
from quietscan.evaluation.inspection.slice_pair import TISSUES, SlicePair

CHECK = "shift", "CT numbers"
LIMIT_HU = 4.0
REGION_MM, REGION_DEVIATIONS = 30.0, 5.0


@dataclass(frozen=True)
class Shifts:
    """Of one slice. By tissue, (3, tiles): the sums of the shift, of pixels, and of its doubt."""

    tissues: dict[str, np.ndarray]
    region: Estimate | None


def measure(pair: SlicePair) -> Shifts:
    tissues = {}
    floor = pair.before.min(where=pair.body, initial=0)
    for name, mask in pair.tissues.items():
        shift = -pair.removed[mask]
        # Noise cut off at the scale's lower end raises the mean, by about this much.
        doubt = (pair.before[mask] <= floor) * np.abs(shift)
        tissues[name] = pair.tile_sums(mask, shift, np.ones_like(shift), doubt)
    return Shifts(tissues, _worst_region(pair))


def _worst_region(pair: SlicePair) -> Estimate | None:
    """One organ's shift is diluted in the mean of its tissue."""
    share = pair.box_mean(pair.soft, REGION_MM)[::3, ::3]
    share[share < 0.75] = np.nan
    shift = -pair.removed * pair.soft
    means, grain = (
        pair.box_mean(image, REGION_MM)[::3, ::3] / share
        for image in (shift, np.abs(shift - pair.box_mean(shift, 3.0)) * pair.soft)
    )
    apart = pair.pixels(REGION_MM) // 6 + 1  # regions that share half of their pixels
    steps = np.concatenate([(m[apart:] - m[:-apart]).ravel() for m in (means, means.T)])
    steps = steps[~np.isnan(steps)]
    if len(steps) * (3 * pair.step) ** 2 < 2 * REGION_MM**2:
        return None
    louder = np.maximum(grain / max(np.nanmedian(grain), 0.1), 1)
    margins = REGION_DEVIATIONS * 1.48 * np.median(np.abs(steps)) * louder
    worst = np.nanargmax(np.abs(means) - margins)
    return Estimate(float(means.flat[worst]), float(margins.flat[worst]))


def _pooled(tiles: list[np.ndarray]) -> Estimate | None:
    shift, doubt = (Estimate.ratio([one[rows] for one in tiles]) for rows in ([0, 1], [2, 1]))
    return replace(shift, margin=shift.margin + doubt.value) if shift and doubt else None


def finding(slices: Mapping[int, Shifts]) -> Finding:
    """`slices` goes by each slice's number."""
    pooled = {name: _pooled([one.tissues[name] for one in slices.values()]) for name in TISSUES}
    shifts = {name: shift for name, shift in pooled.items() if shift}
    outcomes = {name: judged(shift, LIMIT_HU) for name, shift in shifts.items()}
    outcome = overall(outcomes.values())
    figures: dict = {
        "limit_hu": LIMIT_HU,
        "tissues": {
            name: {"shift_hu": shift.value, "margin_hu": shift.margin, "outcome": outcomes[name]}
            for name, shift in shifts.items()
        },
    }
    told = {
        kind: [
            f"{name} ({_signed(shifts[name].value)})" for name in shifts if outcomes[name] == kind
        ]
        for kind in ("flagged", "passed")
    }
    sentences = []
    if told["flagged"]:
        sentences.append(f"CT numbers shifted in {listed(told['flagged'])}.")
    if told["passed"]:
        sentences.append(f"The mean stayed within {LIMIT_HU:g} HU in {listed(told['passed'])}.")
    if unsure := [name for name in shifts if outcomes[name] == "not measured"]:
        sentences.append(f"The shift in {listed(unsure)} cannot be measured closely enough.")
    regions = {number: one.region for number, one in slices.items() if one.region}
    beyond = {number: abs(region.value) - region.margin for number, region in regions.items()}
    if outcome != "flagged" and max(beyond.values(), default=0) > LIMIT_HU:
        outcome, number = "flagged", max(beyond, key=beyond.__getitem__)
        hu = regions[number].value
        figures["region"] = {"slice": number, "shift_hu": hu}
        sentences.insert(0, f"A region of soft tissue in slice {number} shifted by {_signed(hu)}.")
    text = " ".join(sentences) or "A shift cannot be measured: the scan shows too little tissue."
    return Finding(*CHECK, outcome, text, figures)


def _signed(hu: float) -> str:
    return f"{hu:+z.1f} HU"
