"""Which of a user's series serve as full-dose references, and which as their low doses."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from skimage.measure import block_reduce

from quietscan.data.real_pairs import PairedSeries, paired, unmoved
from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct
from quietscan.io.series import Series

log = logging.getLogger(__name__)
BLOCK = 8
LOW = re.compile(r"low([ _-]?dose)?(\.(nii(\.gz)?|nrrd|nhdr|mh[ad]|zip))?", re.IGNORECASE)


def _differ_by_noise(a: np.ndarray, b: np.ndarray) -> bool:
    """Averaging over blocks shrinks noise several times over, and anatomy hardly at all."""
    difference = a - b
    return bool(
        4 * np.square(block_reduce(difference, BLOCK, np.mean)).mean() ** 0.5 <= difference.std()
    )


def _least_noisy(scans: list[Series]) -> list[Series]:
    """Of one patient's series, those that are not another's picture with more noise."""
    if len(scans) == 1:
        return scans
    middles = {series: series.read(len(series) // 2) for series in scans}
    kept: list[Series] = []
    for series in sorted(scans, key=lambda s: np.abs(np.diff(middles[s], 2)).mean()):
        alike = (k for k in kept if (k.shape, k.pixel_mm) == (series.shape, series.pixel_mm))
        if not any(_differ_by_noise(middles[series], middles[k]) for k in alike):
            kept.append(series)
    return [series for series in scans if series in kept]


def references(found: Iterable[Series]) -> dict[str, list[Series]]:
    """Usable series by patient. The log counts what is left out, and names nothing."""
    usable, left_out = defaultdict(list), Counter[str]()
    for series in found:
        square = math.isclose(*series.pixel_mm, rel_tol=0.01)
        if series.plane == "axial" and square and min(series.shape[1:]) >= 16:
            usable[series.patient].append(series)
        else:
            left_out["not axial, not square pixels, or under 16 pixels"] += 1
    kept = {patient: _least_noisy(scans) for patient, scans in usable.items()}
    for patient, scans in kept.items():
        left_out["noisier versions of other series, such as lower doses"] += len(
            usable[patient]
        ) - len(scans)
    for reason, count in (+left_out).items():
        log.warning("Left out %d series: %s", count, reason)
    return kept


def _is_low(series: Series, folder: Path) -> bool:
    below = (file.relative_to(folder).parts[1:] for file in series.files)
    marks = {any(map(LOW.fullmatch, parts)) for parts in below}
    if len(marks) > 1:
        raise QuietscanError(
            f"a series in {folder} has files both inside and outside a `low` folder: give each "
            "dose a SeriesInstanceUID of its own"
        )
    return marks.pop()


def own_patients(folder: Path, low_dose: float | None, skip: bool) -> dict[str, list[PairedSeries]]:
    """A user's scans by patient. With `low_dose`, what is in `<patient>/low` was scanned at it."""
    found = read_ct(folder, private=True)
    marked = {series: _is_low(series, folder) for series in found}
    fulls = references(series for series in found if not marked[series])
    if low_dose is None:
        if count := sum(marked.values()):
            log.warning("Left out %d series named `low`: as pairs, they need low_dose set", count)
        return {patient: [*map(PairedSeries.of, own)] for patient, own in fulls.items()}
    lows = references(series for series in found if marked[series])
    if not lows:
        raise QuietscanError(
            f"low_dose is set, but {folder} has no scans in <patient>/low: lay it out as "
            "docs/data.md shows, or remove low_dose"
        )
    tops = sorted({series.files[0].relative_to(folder).parts[0] for series in found})
    scans = {}
    for patient in sorted(fulls.keys() | lows.keys()):
        full, low = fulls.get(patient, []), lows.get(patient, [])
        number = tops.index((full + low)[0].files[0].relative_to(folder).parts[0]) + 1
        who = f"patient folder {number} of {len(tops)} in {folder}"
        scans[patient] = unmoved(paired(full, {low_dose: low}, who, skip), who, skip)
    return {patient: own for patient, own in scans.items() if any(scan.usable for scan in own)}
