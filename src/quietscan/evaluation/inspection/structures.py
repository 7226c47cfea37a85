"""Anatomy in the removed part: whatever stands out of it by more than the scan's noise could."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np
from scipy import ndimage

from quietscan.evaluation.inspection.findings import Estimate, Finding, judged, listed
from quietscan.evaluation.inspection.slice_pair import SlicePair

CHECK = "anatomy", "Anatomy"
SCALES_MM = 0.8, 1.6  # Gaussians that match vessels of about 2 and 4 mm
SURROUND = 1.6
GRAIN_MM = 0.5
NEIGHBOURHOOD_MM = 12.0
QUIET_SHARE = 0.1  # of soft tissue, where the texture is taken to be noise
LEAST_SOFT_MM2 = 500.0
LEAST_NOISE_HU = 0.2
OUTLINE_DEVIATIONS, CLEAR_DEVIATIONS = 3.0, 4.0
LEAST_EVIDENCE = 100.0
LEAST_LOSS = 0.4  # of a structure's contrast
MOST_LISTED = 10
# Noise is as often dark as bright, but lung vessels are bright. So many small ones, none of which
# stands out alone, show in the removed part's mean cube. This one is half a deviation, cubed.
LUNG_CUBE, CUBED_UP_TO = 0.125, 6.0


@dataclass(frozen=True)
class Spot:
    """A structure that went or came. Its box is in pixels, and `evidence` ranks it."""

    added: bool
    top: int
    left: int
    height: int
    width: int
    evidence: float


@dataclass(frozen=True)
class Structures:
    """Of one slice: the removed part's `power`, and how much of that is `clear` of the noise.

    `lung` (2, tiles) sums the removed part's cubes, in deviations of the noise, and the pixels.
    """

    spots: list[Spot]
    power: float
    clear: float
    lung: np.ndarray


def _loudness(pair: SlicePair) -> np.ndarray:
    """(H, W): how much stronger noise is than usual, as it is between the shoulders or hips.

    The finest grain of the removed part shows it. The opening takes out what vessels add to that.
    """
    grains = [
        pair.box_mean(abs(grain), 4.0) for grain in pair.filtered(1 - pair.gaussian(GRAIN_MM))
    ]
    for pick in (np.minimum, np.maximum):
        grains = [pair.extreme(pick, grain, NEIGHBOURHOOD_MM) for grain in grains]
    before, removed = grains
    usual = max(LEAST_NOISE_HU, float(np.median(before[pair.soft][::7])))
    return np.maximum(pair.box_mean(removed, NEIGHBOURHOOD_MM) / usual, 1)


def _noise_hu(pair: SlicePair, image: np.ndarray) -> float:
    """The deviation of a filtered slice where its soft tissue has the least texture."""
    sizes = pair.box_mean(np.abs(image), NEIGHBOURHOOD_MM)[pair.soft][::7]
    return max(LEAST_NOISE_HU, 1.25 * float(np.quantile(sizes, QUIET_SHARE)))


def measure(pair: SlicePair) -> Structures | None:
    if pair.soft.sum() * pair.step**2 < LEAST_SOFT_MM2:
        return None
    louder = _loudness(pair)
    evidence = np.zeros_like(pair.before)
    went = np.zeros_like(pair.before)
    power = clear = 0.0
    for sigma in SCALES_MM:
        before, removed = pair.filtered(pair.gaussian(sigma) - pair.gaussian(SURROUND * sigma))
        size = np.abs(removed) * pair.body
        evened = size / louder
        usual = 1.48 * float(np.median(evened[pair.soft][::7]))
        deviations = evened / max(usual, _noise_hu(pair, before))
        power += float(np.sum(size**2))
        clear += float(np.sum(size[deviations > CLEAR_DEVIATIONS] ** 2))
        if sigma == SCALES_MM[0]:
            lung = pair.tissues["lung"]
            cubes = np.copysign(np.minimum(deviations[lung], CUBED_UP_TO) ** 3, removed[lung])
        was, now = np.abs(before), np.abs(before - removed)
        changed = (deviations > OUTLINE_DEVIATIONS) & (size > LEAST_LOSS * np.maximum(was, now))
        own = changed * (deviations**2 - OUTLINE_DEVIATIONS**2) * (pair.step / sigma) ** 2 / np.pi
        evidence = np.maximum(evidence, own)
        went += own * (was - now)
    return Structures(_spots(evidence, went), power, clear, pair.tile_sums(lung, cubes, cubes**0))


def _spots(evidence: np.ndarray, went: np.ndarray) -> list[Spot]:
    labels, _ = ndimage.label(held := evidence > 0, np.ones((3, 3)))
    totals, gone = (np.bincount(labels[held], values[held])[1:] for values in (evidence, went))
    return [
        Spot(bool(net < 0), y.start, x.start, y.stop - y.start, x.stop - x.start, float(total))
        for (y, x), total, net in zip(ndimage.find_objects(labels), totals, gone, strict=True)
        if total > LEAST_EVIDENCE
    ]


def finding(slices: Mapping[int, Structures | None]) -> Finding:
    """`slices` goes by each slice's number."""
    measured = {number: one for number, one in slices.items() if one}
    if not measured:
        why = "Anatomy cannot be told from noise: there is too little soft tissue to measure it in."
        return Finding(*CHECK, "not measured", why, {})
    power, clear = np.sum([(one.power, one.clear) for one in measured.values()], axis=0)
    share = float(clear / power) if power else 0.0
    spots = [(number, spot) for number, one in measured.items() for spot in one.spots]
    spots.sort(key=lambda found: -found[1].evidence)
    added = sum(spot.added for _, spot in spots)
    counts = {"lost much of their contrast": len(spots) - added, "appeared or grew": added}
    cube = Estimate.ratio([one.lung for one in measured.values()])
    faded = cube is not None and cube.value > 0 and judged(cube, LUNG_CUBE) == "flagged"
    harm = ["Small lung vessels faded: the removed part shows their pattern."] * faded
    if spots:
        told = listed(f"{what} in {n:,} place{'s' * (n > 1)}" for what, n in counts.items() if n)
        harm.insert(0, f"Structures {told}, most clearly in slice {spots[0][0]}.")
    text = " ".join(harm) or "No structure was seen to go or come."
    text += f" Of the removed part's power, {share:.0%} stands out of the noise."
    if skipped := len(slices) - len(measured):
        text += f" {skipped} of the slices had too little soft tissue to be checked."
    figures = {
        "structure_share": share,
        "lung_vessels_faded": faded,
        "lung_mean_cube": cube.value if cube else None,
        "removed": len(spots) - added,
        "added": added,
        "clearest": [{"slice": number} | asdict(spot) for number, spot in spots[:MOST_LISTED]],
    }
    return Finding(*CHECK, "flagged" if harm else "passed", text, figures)
