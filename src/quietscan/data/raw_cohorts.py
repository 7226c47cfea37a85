"""Patients whose scanner's projections are at hand, split by patient and rebinned to slices."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from quietscan.data.cohort_settings import Cohort
from quietscan.data.layout import Layout
from quietscan.data.own import own_scans
from quietscan.data.projecting import FROM_SCANNER, Pairs, Protocol, relabelled
from quietscan.data.sources.catalogue import (
    CATALOGUE,
    OWN_SCANS,
    REAL_LOW_DOSE,
)
from quietscan.data.sources.folders import require_fetched
from quietscan.data.sources.parts import Lowering, Part
from quietscan.data.sources.rebinned import lowered, read_rebinned
from quietscan.data.splits import share_out, split_patients, spread
from quietscan.data.stack import Anatomy, Slice, Split
from quietscan.errors import QuietscanError
from quietscan.io.ct import PLACEHOLDER, list_files
from quietscan.io.ctpd import read_series
from quietscan.io.ctpd_header import Common, Unhandled, read_header
from quietscan.io.series import LeftOut, ScanFile
from quietscan.physics.geometry import Geometry
from quietscan.physics.scanner import Scanner

log = logging.getLogger(__name__)
LOW_DOSE = re.compile(r"(?<![a-z])(low|quarter|qd)(dose|(?![a-z]))", re.IGNORECASE)
AIR_INTEGRAL = 0.2  # 10 mm of water


@dataclass(frozen=True)
class Slices:
    """A patient's levels, and the reader of each one's (low, full) sinograms."""

    levels: list[int]
    read: Callable[[int], Sequence[np.ndarray]]
    has_low_dose: bool


@dataclass(frozen=True, repr=False)
class Patient:
    """`name` goes into manifests and `label` into messages. Neither is a user's id for them."""

    folder: Path
    label: str
    source: str = OWN_SCANS
    name: str = ""
    split: Split = "train"
    clues: frozenset[str] = frozenset()  # ids that would show the same person in another folder
    kept: Slices | None = None  # of a published patient, who was rebinned on arrival

    def series(self) -> Iterator[tuple[bool, Common, list[ScanFile]]]:
        """Each folder of projections: whether it is of a low dose, what it is, and its files."""
        try:
            listed = list_files(self.folder, private=True)
        except QuietscanError:
            raise QuietscanError(f"cannot list all of {self.label}; check it") from None
        folders = defaultdict(list)
        for number, file in enumerate(listed, 1):
            folders[file.path.parent].append(replace(file, label=f"file {number} of {self.label}"))
        for folder, files in folders.items():
            if common := _first_header(files):
                words = f"{folder.relative_to(self.folder)} {common.description}"
                yield bool(LOW_DOSE.search(words)), common, files


def _first_header(files: Iterable[ScanFile]) -> Common | None:
    for file in files:
        try:
            return read_header(file).common
        except Unhandled:
            raise
        except (LeftOut, QuietscanError):
            continue
    return None


def find_patients(
    layout: Layout,
    anatomy: Anatomy,
    protocol: Protocol,
    cohort: Cohort,
    seed: int,
    published: Mapping[str, Split],
    parts: list[Part],
) -> list[Patient]:
    """The `published` ones, whose slices `parts` hold, or else those in the user's folder."""
    if published:
        require_fetched(parts)
        return [_published(name, split, parts) for name, split in published.items()]
    key = f"sinograms.{layout.study}.anatomies.{anatomy}.projections"
    try:
        root = own_scans(f"projections/{anatomy}", protocol.projections, layout)
    except QuietscanError as fault:
        raise QuietscanError(str(fault).replace(f"scans.projections/{anatomy}", key)) from None
    if not root:
        log.warning("No projections of the %s, so its test set is empty", anatomy)
        return []
    folders = sorted(p for p in root.glob("[!.]*") if p.is_dir())
    found = [Patient(p, f"folder {n} in {root}") for n, p in enumerate(folders, 1)]
    if not (usable := {p.folder.name: p for p in map(_inspected, found) if p.clues}):
        raise QuietscanError(
            f"{key}: no folder in {root} holds DICOM-CT-PD files; give each patient one, unpacked"
        )
    sides = split_patients(usable, cohort.shares, seed + cohort.seed_offset)
    return [
        replace(usable[own], split=split, name=f"{anatomy}-{n:03}")
        for n, (own, split) in enumerate(sides.items(), 1)
    ]


def _published(name: str, split: Split, parts: list[Part]) -> Patient:
    own = [part for part in parts if part.name.startswith(f"{name}/")]  # the full dose is first
    series, title = [read_rebinned(part.folder) for part in own], CATALOGUE[own[0].set].title
    label, advice = f"{title} {name}", f"list it in sources.{own[0].set}.leave_out"
    kept = Slices(
        _shared_levels(series, label, advice),
        lambda level: [sinogram for one in reversed(series) for sinogram in one[level]],
        has_low_dose=len(series) > 1,
    )
    clues = frozenset({name.casefold(), *(part.copies[0].remote for part in own)})
    return Patient(own[0].folder.parent, label, title, name, split, clues, kept)


def _inspected(patient: Patient) -> Patient:
    """With its clues, of which it has none if it holds no projections."""
    series = [(low, common) for low, common, _ in patient.series()]
    lows = sum(low for low, _ in series)
    if not series:
        log.warning("Left out %s: it holds no projections that can be read", patient.label)
        return patient
    if len(series) - lows != 1 or lows > 1:
        raise QuietscanError(
            f"{patient.label} holds {len(series) - lows} full-dose and {lows} low-dose series; "
            "give each patient one of full dose, and at most one with `low` in its folder's name"
        )
    ids = {text for _, common in series for text in (common.patient, common.series[0])}
    real = {i.casefold() for i in ids if not PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", i).lower())}
    return replace(patient, clues=frozenset({str(patient.folder.resolve()), *real}))


def check_patients(patients: Sequence[Patient]) -> None:
    """Over all anatomies, since one network learns from them all."""
    if not patients:
        raise QuietscanError(
            "the source is projections, but there are none: put them in the folders that "
            "`anatomies` names, or list the LDCT sets under `sources` (docs/physics.md)"
        )
    seen: dict[str, Patient] = {}
    for patient in patients:
        for clue in sorted(patient.clues):
            if (first := seen.setdefault(clue, patient)).split != patient.split:
                raise QuietscanError(
                    f"{first.label} ({first.split}) and {patient.label} ({patient.split}) have the "
                    "same patient or series; keep one scan of each person"
                )


def rebinned(
    patients: Sequence[Patient],
    split: Split,
    limit: int | None,
    anatomy: Anatomy,
    protocol: Protocol,
    scanner: Scanner,
    geometry: Geometry,
    seed: int,
) -> Pairs:
    """The sinograms of `limit` slices, shared equally between the split's patients."""
    chosen = [patient for patient in patients if patient.split == split]
    # How many slices the user's own have is known only once their headers are read, one by one.
    sizes = [len(patient.kept.levels) if patient.kept else limit or 0 for patient in chosen]
    counts = share_out(limit, sizes) if limit else [None] * len(chosen)
    lowering = Lowering(protocol.dose, scanner.electronic_variance, seed)
    for patient, count in zip(chosen, counts, strict=True):
        if count == 0:
            continue
        slices = patient.kept or _own_slices(patient, protocol.thickness_mm, geometry, lowering)
        levels, title = slices.levels, patient.source + REAL_LOW_DOSE * slices.has_low_dose
        for index in spread(min(count or len(levels), len(levels)), len(levels)):
            pair = slices.read(levels[index])
            row = Slice(
                split=split,
                origin="real",
                source=title,
                anatomy=anatomy,
                patient=patient.name,
                slice=index,
                height=geometry.size,
                width=geometry.size,
                pixel_mm=protocol.field_mm / geometry.size,
            )
            # A slice of air has no range to score in.
            if pair[1].max() > AIR_INTEGRAL:
                yield relabelled(row, anatomy, protocol, geometry, FROM_SCANNER), pair


def _own_slices(
    patient: Patient, thickness_mm: float, geometry: Geometry, lowering: Lowering
) -> Slices:
    scans = {low: read_series(files, patient.label) for low, _, files in patient.series()}
    full, low = scans[False], scans.get(True)

    def read(level: int) -> Sequence[np.ndarray]:
        where = level, thickness_mm, geometry
        if low:
            return [low.sinogram(*where), full.sinogram(*where)]
        return list(lowered(full, patient.name, where, lowering))

    offered = [scan.levels(thickness_mm) for scan in (full, low) if scan]
    levels = _shared_levels(offered, patient.label, "replace it or move it out of the folder")
    return Slices(levels, read, has_low_dose=low is not None)


def _shared_levels(series: Sequence[Collection[int]], label: str, advice: str) -> list[int]:
    """The levels that the full dose, which is first, has in common with the low dose."""
    if not (levels := sorted(set(series[0]).intersection(*series))):
        raise QuietscanError(
            f"{label} has no slice that each of its series sees for a whole turn; {advice}"
        )
    if lost := len(series[0]) - len(levels):
        log.warning("Left out %d slices of %s, which its low dose lacks", lost, label)
    return levels
