"""The last checks that nothing is on two sides of a split, within a cohort and between cohorts."""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quietscan.data.copies import people_among
from quietscan.data.fingerprints import MOST_SAMPLES, STEP_MM, fingerprints_of, read_fingerprints
from quietscan.data.folds import folds_of
from quietscan.data.stack import Slice, Split, Stack, like_batches
from quietscan.errors import QuietscanError
from quietscan.io.series import Series


class Member(NamedTuple):
    patient: str
    cohort: Path
    split: Split

    def __str__(self) -> str:
        return f"{self.patient} ({self.cohort.name}, {self.split})"


def without_leaks(slices: Iterable[tuple[Slice, np.ndarray]]) -> Iterator[tuple[Slice, np.ndarray]]:
    """Pass slices on, but stop at a patient or an image that is on two sides of the split."""
    seen: dict[str, Slice] = {}
    for row, image in slices:
        content = [hashlib.sha256(image.tobytes()).hexdigest()] if np.ptp(image) else []
        for key in (row.patient, *content):
            first = seen.setdefault(key, row)
            if first.split != row.split:
                raise QuietscanError(
                    f"{first.patient} ({first.split}) and {row.patient} ({row.split}) are the same "
                    "patient or share an image; remove the scan that is stored twice"
                )
        yield row, image


def _stored_series(cohort: Stack) -> Iterator[tuple[Slice, Series]]:
    """The real slices of a prepared cohort, as a series for each patient and size."""
    real = ((row, index) for index, row in enumerate(cohort.slices) if row.origin == "real")
    for _, own in groupby(real, lambda pair: pair[0].patient):
        for alike in like_batches(own, MOST_SAMPLES):
            row, count = alike[0][0], len(alike)
            series = Series(
                row.patient,
                pixel_mm=(row.pixel_mm, row.pixel_mm),
                thickness_mm=None,
                plane="axial",
                anatomy=row.anatomy,
                files=(),
                shape=(count, row.height, row.width),
                loaders=[functools.partial(cohort.image, "full", index) for _, index in alike],
                positions=tuple(STEP_MM * n for n in range(count)),  # so that each is compared
                corners=((),) * count,
            )
            yield row, series


def _same_people(cohorts: Iterable[Stack]) -> Iterator[tuple[Member, Member]]:
    """Patients of two cohorts who are one person, by the content of their scans."""
    real = [cohort for cohort in cohorts if any(row.origin == "real" for row in cohort.slices)]
    if len(real) < 2:
        return
    patients, members = {}, {}
    for cohort in real:
        chosen = defaultdict(list)
        for row, series in _stored_series(cohort):
            chosen[row.patient].append(series)
        # The chosen slices add to the fingerprints, which are of all scans before any limit.
        scans, more = read_fingerprints(cohort.folder), fingerprints_of(chosen)
        for patient, split in {*scans, *((row.patient, row.split) for row in cohort.slices)}:
            member = Member(patient, cohort.folder, split)
            patients[str(member)] = [*scans.get((patient, split), ()), *more.get(patient, ())]
            members[str(member)] = member
    for group in people_among(patients):
        pairs = combinations((members[name] for name in group), 2)
        yield from ((ours, theirs) for ours, theirs in pairs if ours.cohort != theirs.cohort)


def refuse_shared_scans(cohorts: Iterable[Stack]) -> None:
    """Stop at a scan that is on one side of the split in one cohort, and on another in the next."""
    cohorts = list(cohorts)
    # Each patient of a cross-validation is on every side in turn.
    rotating = {cohort.folder for cohort in cohorts if len(folds_of(cohort.folder)) > 1}
    for ours, theirs in _same_people(cohorts):
        if ours.split != theirs.split or rotating & {ours.cohort, theirs.cohort}:
            raise QuietscanError(
                f"{ours} and {theirs} share an image or a scan; give it for one cohort only"
            )


def also_in(cohort: Stack, other: Stack) -> set[str]:
    """The cohort's patients who are in `other` too, on any side and under any name."""
    members = (member for pair in _same_people([cohort, other]) for member in pair)
    return {member.patient for member in members if member.cohort == cohort.folder}
