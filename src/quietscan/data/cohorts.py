"""A cohort's full-dose slices: from a folder of scans, or from phantoms and packaged scans."""

import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from quietscan.data.anatomy import anatomy_of
from quietscan.data.cohort_settings import Cohort, Phantoms
from quietscan.data.copies import people_among
from quietscan.data.fingerprints import (
    Fingerprint,
    Fingerprints,
    fingerprints_of,
    write_fingerprints,
)
from quietscan.data.folds import in_fold
from quietscan.data.leaks import without_leaks
from quietscan.data.pairs import low_dose_folder
from quietscan.data.real_pairs import PairedSeries
from quietscan.data.selection import own_patients
from quietscan.data.sources.catalogue import CATALOGUE, OF_COHORT, OWN_SCANS
from quietscan.data.sources.layouts import published
from quietscan.data.sources.settings import Source
from quietscan.data.splits import later_folds, share_out, split_patients, spread
from quietscan.data.stack import SPLITS, TISSUE_HU, Anatomy, Slice, Split, Stack, like_batches
from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct
from quietscan.io.series import Series
from quietscan.physics.dose import BATCH, lower_dose
from quietscan.physics.phantoms.patient import phantom
from quietscan.physics.scanner import Scanner
from quietscan.progress import progress
from quietscan.seeds import derive_seed

__all__ = ["Cohort", "folder_slices", "stand_in_slices", "write_cohort"]
log = logging.getLogger(__name__)
# Protocols differ: a phantom's full-dose noise is between these multiples of the scanner's.
NOISE_LEVELS = (0.75, 2.0)
Slices = Iterator[tuple[Slice, np.ndarray]]
# A full-dose slice, and by dose the readers of its partners in the data.
Pick = tuple[Slice, np.ndarray, dict[float, Callable[[], np.ndarray]]]
Picks = Iterator[Pick]


@dataclass(frozen=True)
class Choice:
    """The slices of a cohort, and the fingerprints of all the scans that they were chosen from.

    `later_folds` has the slices of each further fold of a cross-validation.
    """

    picks: Iterable[Pick]
    fingerprints: Fingerprints = field(default_factory=dict)
    later_folds: Sequence[Iterable[Pick]] = ()

    def __iter__(self) -> Picks:
        return iter(self.picks)


def _bodies(settings: Phantoms, seed: int) -> Slices:
    for split, group in settings.splits.items():
        for number in range(group.patients):
            kind = settings.anatomies[number % len(settings.anatomies)]
            patient = f"{kind}-{split}-{number + 1:02}"
            body = phantom(kind, derive_seed(seed, patient), group.slices, settings.size)
            for index, image in enumerate(body.hu):
                row = Slice(
                    split=split,
                    origin="synthetic",
                    source="piglet phantoms" if kind == "piglet" else "phantoms",
                    anatomy="abdomen" if kind == "piglet" else kind,
                    patient=patient,
                    slice=index,
                    height=settings.size,
                    width=settings.size,
                    # With a few standard pixel sizes, many slices can be scanned at once.
                    pixel_mm=max(round(body.pixel_mm, 1), 0.1),
                )
                yield row, image


def phantom_slices(settings: Phantoms, scanner: Scanner, seed: int) -> Slices:
    for batch in like_batches(_bodies(settings, seed), BATCH):
        rows, bodies = zip(*batch, strict=True)
        seeds = [derive_seed(seed, "full dose", row.patient, row.slice) for row in rows]
        draws = (np.random.default_rng(derive_seed(seed, "protocol", r.patient)) for r in rows)
        levels = np.exp([rng.uniform(*np.log(NOISE_LEVELS)) for rng in draws])
        doses = 1 / (1 + levels**2)  # the dose that adds `levels` times the scanner's own noise
        scanned = lower_dose(
            np.stack(bodies), rows[0].pixel_mm, doses, scanner, seeds, measure=False
        )
        yield from zip(rows, scanned, strict=True)


def _chosen(patients: Sequence[Sequence[PairedSeries]], limit: int | None) -> list[list[list[int]]]:
    """`limit` slices, shared equally between patients and their scans. None of them is air."""
    pools = [[list(scan.usable) for scan in scans] for scans in patients]
    if limit is None:
        return pools

    @functools.cache
    def is_air(series: Series, index: int) -> bool:
        return not _has_tissue(series.read(index))

    while True:  # only slices that get chosen are read, and those of air make room for others
        chosen, found_air = [], False
        counts = share_out(limit, [sum(map(len, own)) for own in pools])
        for scans, own, count in zip(patients, pools, counts, strict=True):
            shares = share_out(count, [*map(len, own)])
            chosen.append(
                [[p[i] for i in spread(n, len(p))] for p, n in zip(own, shares, strict=True)]
            )
            for scan, pool, picks in zip(scans, own, chosen[-1], strict=True):
                if air := {index for index in picks if is_air(scan.full, index)}:
                    pool[:], found_air = [index for index in pool if index not in air], True
        if not found_air:
            return chosen


def _has_tissue(image: np.ndarray) -> bool:
    """A slice of air has no range to score in."""
    return bool(image.max() > TISSUE_HU)


def _picks(
    patients: Mapping[str, Sequence[PairedSeries]],
    limit: int | None,
    split: Split,
    source: str,
    anatomy: Anatomy | None,
) -> Picks:
    chosen = _chosen(list(patients.values()), limit)
    if limit and (count := sum(len(picks) for own in chosen for picks in own)) < limit:
        log.warning("%s has %d slices for %s, below its limit of %d", source, count, split, limit)
    for (patient, scans), own in zip(patients.items(), chosen, strict=True):
        start = 0
        for scan, picks in zip(scans, own, strict=True):
            series = scan.full
            part = anatomy or (picks and anatomy_of(series.read, len(series)))
            for index in picks:
                row = Slice(
                    split=split,
                    origin="real",
                    source=source,
                    anatomy=cast(Anatomy, part),
                    patient=patient,
                    slice=start + index,
                    height=series.shape[1],
                    width=series.shape[2],
                    pixel_mm=round(series.pixel_mm[0], 6),
                )
                if _has_tissue(image := series.read(index)):
                    yield row, image, {dose: low[index] for dose, low in scan.low.items()}
            start += len(series)


def _stand_ins(cohort: Cohort, scanner: Scanner, seed: int, packaged: Path) -> Picks:
    for name, sample in cohort.packaged.items():
        scans = {sample.source: [*map(PairedSeries.of, read_ct(packaged / name))]}
        yield from _picks(scans, sample.slices, sample.split, sample.source, sample.anatomy)
    if cohort.phantoms:
        yield from ((*made, {}) for made in phantom_slices(cohort.phantoms, scanner, seed))


def stand_in_slices(cohort: Cohort, scanner: Scanner, seed: int, packaged: Path) -> Choice:
    if cohort.folds > 1:
        raise QuietscanError("`folds` needs scans, as the stand-ins' splits are fixed: remove it")
    return Choice(_stand_ins(cohort, scanner, seed, packaged))


def _people(patients: Mapping[str, list[Fingerprint]], splits: int) -> dict[str, list[str]]:
    """Patients who share a scan become one, so that it cannot lie on two sides of the split."""
    people = people_among(patients)
    if joined := [group for group in people if len(group) > 1]:
        cause = f"{sum(map(len, joined))} patients share an image or a scan with another"
        if len(people) < splits:
            raise QuietscanError(
                f"{cause}, so the scans are of {len(people)} people, too few for {splits} splits; "
                "add scans of other people"
            )
        log.warning("%s, and count as %d", cause, len(joined))
    return {group[0]: group for group in people}


def folder_slices(
    folder: Path, cohort: Cohort, seed: int, name: str, source: Source | None = None
) -> Choice:
    """A folder's scans, split by patient.

    With a `source`, it is the cohort's published set if it is laid out as that. Otherwise it is the
    user's own, whose patients are numbered and whose ids go no further.
    """
    scans = published(OF_COHORT[name], folder, source, cohort.skip_unpaired) if source else {}
    title = CATALOGUE[OF_COHORT[name]].title if scans else OWN_SCANS
    if not scans:
        scans = own_patients(folder, cohort.low_dose, cohort.skip_unpaired)
    if source:
        log.warning("Read %s as %s. Patients: %d", folder, title, len(scans))
    prints = fingerprints_of({p: [scan.full for scan in own] for p, own in scans.items()})
    people = _people(prints, sum(map(bool, cohort.shares.values())))
    scans = {p: [scan for one in group for scan in scans[one]] for p, group in people.items()}
    sides = split_patients(scans, cohort.shares, seed)
    names = {p: f"{name}-{n:03}" if title == OWN_SCANS else p for n, p in enumerate(sides, 1)}

    def picks(sides: Mapping[str, Split]) -> Picks:
        for split in (split for split in SPLITS if split in sides.values()):
            patients = {names[p]: scans[p] for p, side in sides.items() if side == split}
            yield from _picks(patients, cohort.limits.get(split), split, title, cohort.anatomy)

    kept = {(names[p], sides[p]): [f for one in people[p] for f in prints[one]] for p in sides}
    return Choice(picks(sides), kept, [*map(picks, later_folds(sides, cohort.folds))])


def _write_fold(folder: Path, picks: Iterable[Pick]) -> None:
    """The full dose as a stack, and inside it one more for each low dose that the data have."""
    lows: dict[float, list[tuple[Slice, Callable[[], np.ndarray]]]] = defaultdict(list)

    def fulls() -> Slices:
        for row, image, partners in progress(picks, f"preparing {folder.name}"):
            for dose, read in partners.items():
                lows[dose].append((row.model_copy(update={"dose": dose}), read))
            yield row, image

    Stack.write(folder, ["full"], ((row, [image]) for row, image in without_leaks(fulls())))
    for dose, partners in lows.items():
        Stack.write(low_dose_folder(folder, dose), ["low"], ((r, [read()]) for r, read in partners))


def write_cohort(folder: Path, choice: Choice) -> None:
    for fold, picks in enumerate([choice.picks, *choice.later_folds], 1):
        _write_fold(in_fold(folder, fold), picks)
    write_fingerprints(folder, choice.fingerprints)
