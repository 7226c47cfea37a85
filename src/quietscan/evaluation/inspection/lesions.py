"""The contrast that small lesions keep, when they are inserted into a slice before a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from quietscan.evaluation.inspection.findings import Estimate, Finding, judged, listed, overall
from quietscan.evaluation.inspection.slice_pair import SlicePair
from quietscan.io.scan import Slice

CHECK = "lesions", "Small lesions"
SLICES = 4
APART_MM, MOST_OF_A_KIND = 20.0, 16  # in one slice
RIM_SIGMA_MM = 0.4  # a scanner's own blur
LIMIT = 0.30
# Rounding to whole HU leaves 0.3 HU, and another device or number of threads far less.
SAME_OUTPUT_HU = 0.6

Network = Callable[[Slice], np.ndarray]  # to what would be stored, in HU


@dataclass(frozen=True)
class Lesion:
    place: str
    tissues: tuple[str, ...]
    width_mm: float
    contrast_hu: float


ORGANS = "soft tissue", "enhanced tissue or marrow"
LESIONS = (
    Lesion("lung", ("lung",), 3, 100),
    Lesion("soft tissue", ORGANS, 3, 100),
    Lesion("soft tissue", ORGANS, 6, -30),
)


@dataclass(frozen=True)
class Trial:
    """Of one slice. By lesion, (2, sites): the contrast that was lost, and that inserted."""

    contrasts: dict[Lesion, np.ndarray]
    apart_hu: float  # the RMS difference between the network's output and the scan after


def _sites(pair: SlicePair) -> dict[Lesion, np.ndarray]:
    """(sites, 2): for each lesion, pixels in its tissue, with room between any two."""
    masks, rng, reach = pair.tissues, np.random.default_rng(0), pair.pixels(APART_MM)
    free = pair.shrunk(pair.usable, 2.0)
    candidates = {}
    for lesion in LESIONS:
        tissue = np.any([masks[name] for name in lesion.tissues], axis=0)
        candidates[lesion] = rng.permutation(np.argwhere(pair.shrunk(tissue, 1.5)))
    sites: dict[Lesion, list] = {lesion: [] for lesion in LESIONS}
    for lesion in LESIONS * MOST_OF_A_KIND:  # in turns, or the first would take all the room
        for row, column in candidates[lesion][free[*candidates[lesion].T]][:1]:
            sites[lesion].append((row, column))
            free[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach] = False
    return {lesion: np.array(own, int).reshape(-1, 2) for lesion, own in sites.items()}


def measure(before: Slice, after: Slice, pixel_mm: float, network: Network) -> Trial:
    """The network runs on the slice with and without the lesions, so the noise cancels."""
    pair = SlicePair(before, after, pixel_mm)
    inserted, cores = np.zeros_like(before.hu), {}
    for lesion, sites in _sites(pair).items():
        side = pair.pixels(lesion.width_mm + 2)  # within the usable pixels' rim
        offsets = np.mgrid[:side, :side].reshape(2, -1) - side // 2
        inside_mm = lesion.width_mm / 2 - np.hypot(*offsets) * pair.step
        rows, columns = sites.T[..., None] + offsets[:, None]
        inserted[rows, columns] += lesion.contrast_hu * special.ndtr(inside_mm / RIM_SIGMA_MM)
        cores[lesion] = rows[:, inside_mm >= 0], columns[:, inside_mm >= 0]
    plain = network(before)
    filled = network(replace(before, stored=before.stored + inserted, hu=before.hu + inserted))
    lost = inserted - (filled - plain)
    contrasts = {
        lesion: np.stack([lost[core], inserted[core]]).mean(axis=2) / lesion.contrast_hu
        for lesion, core in cores.items()
    }
    apart = (Slice.of(before.place, plain).hu - after.hu)[pair.body]
    return Trial(contrasts, float(np.sqrt(np.mean(apart**2))) if apart.size else 0.0)


def finding(trials: Sequence[Trial], stretch: float) -> Finding:
    rows, told, unmeasured, in_doubt = [], [], [], False
    for lesion in LESIONS:
        contrasts = [trial.contrasts[lesion] for trial in trials]
        lost = Estimate.ratio(contrasts)
        width_mm = lesion.width_mm * stretch
        name = f"{width_mm:.2g} mm and {lesion.contrast_hu:+g} HU in {lesion.place}"
        if lost is None or (outcome := judged(lost, LIMIT)) == "not measured":
            unmeasured.append(name)
            in_doubt |= lost is not None and abs(lost.value) > LIMIT
            continue
        kept = 1 - lost.value
        rows.append(
            {
                "tissue": lesion.place,
                "width_mm": width_mm,
                "contrast_hu": lesion.contrast_hu,
                "sites": sum(one.shape[1] for one in contrasts),
                "kept": kept,
                "margin": lost.margin,
                "outcome": outcome,
            }
        )
        told.append(f"{kept:z.0%} at {name}")
    outcome = overall(row["outcome"] for row in rows)  # type: ignore[misc]
    text = "Lesions cannot be measured: too few fit into the scan, or their results vary too much."
    if rows:
        text = f"Lesions inserted into this scan keep this much contrast: {listed(told)}."
        text += f" Those of {listed(unmeasured)} cannot be measured." if unmeasured else ""
    if in_doubt and outcome != "flagged":
        outcome = "not measured"
        text += f" Some seem to change by over {LIMIT:.0%}, but not surely."
    if outcome == "flagged":
        text += f" The limit is a change of {LIMIT:.0%}."
    apart_hu = max(trial.apart_hu for trial in trials)
    if apart_hu > SAME_OUTPUT_HU:
        outcome = "not measured"
        text = (
            f"The scan after is not this network's output: they differ by {apart_hu:.1f} HU (RMS). "
            "Give the weights and options that made it. What follows holds for the network alone. "
            + text
        )
    figures = {"limit": LIMIT, "after_is_its_output": apart_hu <= SAME_OUTPUT_HU, "lesions": rows}
    return Finding(*CHECK, outcome, text, figures | {"not_measured": unmeasured})
