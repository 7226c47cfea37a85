"""The shift of CT numbers: in each tissue, and in any one region of soft tissue."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from quietscan.evaluation.inspection.findings import Estimate, Finding, judged, listed, overall
from quietscan.evaluation.inspection.slice_pair import TISSUES, SlicePair

CHECK = "shift", "CT numbers"
LIMIT_HU = 4.0
UNEVEN_NOISE = 1.5  # more is cut off than if a tissue and its noise were the same throughout
REGION_MM, REGION_DEVIATIONS = 30.0, 5.0


@dataclass(frozen=True)
class Shifts:
    """Of one slice. By tissue, (4, tiles): sums of the shift, of the pixels, of those that are cut
    off at the scale's lower end, and of how far below their tissue that end lies.
    """

    tissues: dict[str, np.ndarray]
    region: Estimate | None


def measure(pair: SlicePair) -> Shifts:
    tissues = {}
    floor = pair.before.min(where=pair.body, initial=0)
    for name, mask in pair.tissues.items():
        shift, cut = -pair.removed[mask], pair.before[mask] <= floor
        depth = cut * (pair.guide[mask] - floor)
        tissues[name] = pair.tile_sums(mask, shift, np.ones_like(shift), cut, depth)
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
    """Noise that is cut off raises the mean before, so the margin grows by what that may add."""
    shift = Estimate.ratio([one[:2] for one in tiles])
    _, pixels, cut, depth = np.concatenate(tiles, axis=1).sum(axis=1)
    if shift is None or not cut:
        return shift
    share = min(cut / pixels, 0.45)
    deviations = -NormalDist().inv_cdf(share)
    raised = depth / cut / deviations * (NormalDist().pdf(deviations) - deviations * share)
    return replace(shift, margin=shift.margin + UNEVEN_NOISE * max(float(raised), 0))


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
