"""Every check on one series, read a slice at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from quietscan.data.splits import spread
from quietscan.errors import QuietscanError
from quietscan.evaluation.inspection import edges, lesions, noise, shift, structures
from quietscan.evaluation.inspection.findings import Finding, Outcome, listed, worst
from quietscan.evaluation.inspection.slice_pair import SlicePair
from quietscan.io.scan import Slice
from quietscan.progress import progress

SLICES = 32
SHAPES_MM = 2.0, 6.0  # Gaussians between which lie organs and bones, but no noise or brightness
FAINTEST_SHAPES_HU, LEAST_LIKENESS = 10.0, 0.6
SAME_HU = 0.01

Read = Callable[[int], tuple[Slice, Slice]]  # a slice before and after, by its index


class Unfit(QuietscanError):
    """Two scans that are not one before and after denoising. The message follows their names."""


@dataclass(frozen=True)
class Inspection:
    """Slices are numbered from 1. `spots` has an entry for each one that was examined."""

    count: int
    pixel_mm: float
    findings: list[Finding]
    spots: dict[int, list[structures.Spot]]
    notes: list[str]

    def _checks(self, outcome: str) -> list[str]:
        return [finding.title for finding in self.findings if finding.outcome == outcome]

    @property
    def outcome(self) -> Outcome:
        return worst(finding.outcome for finding in self.findings)

    @property
    def summary(self) -> str:
        if self.outcome == "passed":
            return "No check found harm. Detail that is fainter than the noise cannot be checked."
        checks = listed(self._checks(self.outcome))
        if self.outcome == "flagged":
            return f"More changed than the loss of noise: see {checks}."
        return f"The result cannot be judged in full: see {checks}."


def _likeness(pair: SlicePair) -> float | None:
    """The correlation of the shapes before and after; None if there were none."""
    before, removed = pair.filtered(pair.gaussian(SHAPES_MM[0]) - pair.gaussian(SHAPES_MM[1]))
    before, after = before[pair.usable], (before - removed)[pair.usable]
    if not before.size or before.std() < FAINTEST_SHAPES_HU:
        return None
    return float(before @ after / max(np.linalg.norm(before) * np.linalg.norm(after), SAME_HU))


def inspect_series(
    read: Read,
    count: int,
    pixel_mm: float,
    most: int = SLICES,
    network: lesions.Network | None = None,
) -> Inspection:
    """Up to `most` of a series' `count` slices are examined, evenly spread."""
    numbers = [index + 1 for index in spread(min(most, count), count)]
    noises, details, shifts, found, soft, likenesses = [], [], {}, {}, {}, []
    changed = metal = False
    for number in progress(numbers, "slices", len(numbers)):
        before, after = read(number - 1)
        pair = SlicePair(before, after, pixel_mm)
        changed |= bool(np.abs(before.hu - after.hu).max() > SAME_HU)
        metal |= pair.has_metal
        soft[number] = int(pair.soft.sum())
        likenesses.append(_likeness(pair))
        noises.append(noise.measure(pair))
        details.append(edges.measure(pair))
        shifts[number], found[number] = shift.measure(pair), structures.measure(pair)
    if not changed:
        sample = f" in the {len(numbers)} slices examined" * (len(numbers) < count)
        raise Unfit(f"are identical{sample}: give a scan and what a denoiser made of it")
    known = [likeness for likeness in likenesses if likeness is not None]
    if known and np.median(known) < LEAST_LIKENESS:
        raise Unfit(
            "do not show the same anatomy at the same place: give the same patient and slices, "
            "in the same order and orientation, and not clipped to a window"
        )
    findings = [
        noise.finding(noises, pixel_mm),
        shift.finding(shifts),
        edges.finding(details, pair.stretch),
        structures.finding(found),
    ]
    if network:
        fit = [number for number in numbers if soft[number] >= max(soft.values()) / 4]
        chosen = [fit[i] for i in spread(min(lesions.SLICES, len(fit)), len(fit))]
        trials = [lesions.measure(*read(number - 1), pixel_mm, network) for number in chosen]
        findings.append(lesions.finding(trials, pair.stretch))
    notes = []
    if len(numbers) < count:
        notes.append(
            f"{len(numbers):,} of {count:,} slices were examined, evenly spread. Harm to the "
            f"others would go unseen; --slices {count} examines all."
        )
    if metal:
        notes.append("Metal and the tissue next to it were left out.")
    spots = {number: one.spots if one else [] for number, one in found.items()}
    return Inspection(count, pixel_mm, findings, spots, notes)
