"""Full-dose series together with the same slices at lower doses, paired by position."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter

from quietscan.data.splits import spread
from quietscan.data.stack import TISSUE_HU
from quietscan.errors import QuietscanError
from quietscan.io.series import Series, shifted

log = logging.getLogger(__name__)
Loaders = dict[int, Callable[[], np.ndarray]]
TOLERANCE = 0.25  # of the distance between slices
# Once smoothed, noise stays far below MOVED_HU, and skin or lung that moved by 2 pixels does not.
SMOOTHING_PIXELS, MOVED_HU, MOVED_SHARE = 2, 250, 0.01
SLICES_CHECKED = 5


@dataclass(frozen=True)
class PairedSeries:
    """The slices `usable` of `full`. For each dose, `low` reads the partner of each of them."""

    full: Series
    usable: Sequence[int]
    low: Mapping[float, Loaders] = field(default_factory=dict)

    @classmethod
    def of(cls, full: Series) -> "PairedSeries":
        return cls(full, range(len(full)))


def _partners(full: Series, low: Series) -> Loaders:
    if low.shape[1:] != full.shape[1:] or not np.allclose(low.pixel_mm, full.pixel_mm, 1e-3):
        return {}
    here, there = np.array(full.positions), np.array(low.positions)
    gaps = [*np.diff(here), *np.diff(there)] or [full.thickness_mm or 1.0]
    nearest = np.searchsorted((there[1:] + there[:-1]) / 2, here)
    close = np.abs(there[nearest] - here) <= TOLERANCE * min(gaps)
    return {
        index: low.loaders[nearest[index]]
        for index in np.flatnonzero(close).tolist()
        if not shifted(full.corners[index], low.corners[nearest[index]], full.pixel_mm)
    }


def paired(
    fulls: Sequence[Series], lows: Mapping[float, Sequence[Series]], who: str, skip: bool = False
) -> list[PairedSeries]:
    """A slice without a partner stops the run; with `skip` it is counted and left out."""
    scans, faults = [], []
    for full in fulls:
        low = {
            dose: max((_partners(full, series) for series in some), key=len, default={})
            for dose, some in lows.items()
        }
        for dose, found in low.items():
            if alone := [index + 1 for index in range(len(full)) if index not in found]:
                faults.append(
                    f"the {dose:.0%} dose lacks {len(alone)} of {len(full)} slices, the first "
                    f"being number {alone[0]} from the feet"
                )
        usable = [i for i in range(len(full)) if all(i in found for found in low.values())]
        scans.append(PairedSeries(full, usable, low))
    for dose, some in lows.items():
        if (spare := sum(map(len, some)) - sum(len(scan.low[dose]) for scan in scans)) > 0:
            faults.append(f"the full dose lacks {spare} of the slices that the {dose:.0%} dose has")
    if faults and not skip:
        raise QuietscanError(
            f"{who}: {faults[0]}. Pairs need the same position, size, spacing and centre: add "
            "what is missing, or set `skip_unpaired: true` in the cohort's settings"
        )
    for fault in faults:
        log.warning("%s: %s; those are left out", who, fault)
    return scans


def _moved(scan: PairedSeries) -> bool:
    for number in spread(min(SLICES_CHECKED, len(scan.usable)), len(scan.usable)):
        full = scan.full.read(index := scan.usable[number])
        for partners in scan.low.values():
            change = gaussian_filter(partners[index]() - full, SMOOTHING_PIXELS)
            if (np.abs(change) > MOVED_HU).sum() > MOVED_SHARE * (full > TISSUE_HU).sum() > 0:
                return True
    return False


def unmoved(scans: Sequence[PairedSeries], who: str, skip: bool) -> list[PairedSeries]:
    """A patient who moved between the doses stops the run; with `skip` that scan is left out."""
    kept = [scan for scan in scans if not _moved(scan)]
    if len(kept) < len(scans):
        fault = f"{who}: the two doses differ by more than noise, as when a patient moves"
        if not skip:
            raise QuietscanError(
                f"{fault}. Register them, or set `skip_unpaired: true` in the cohort's settings"
            )
        log.warning("%s; that scan is left out", fault)
    return kept
