"""Patients whose scanner's projections are at hand, split by patient and rebinned to slices."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from quietscan.data.cohort_settings import Cohort
from quietscan.data.layout import Layout
from quietscan.data.own import own_scans
from quietscan.data.projecting import FROM_SCANNER, Pairs, Protocol, relabelled
from quietscan.data.sources.catalogue import (
    CATALOGUE,
    LDCT_DOSES,
    OF_COHORT,
    OWN_SCANS,
    REAL_LOW_DOSE,
)
from quietscan.data.sources.folders import folder_of
from quietscan.data.sources.parts import parts
from quietscan.data.sources.settings import Source
from quietscan.data.splits import share_out, split_patients, spread
from quietscan.data.stack import Anatomy, Slice, Split
from quietscan.errors import QuietscanError
from quietscan.io.ct import PLACEHOLDER, list_files
from quietscan.io.ctpd import ProjectionSeries, read_series
from quietscan.io.ctpd_header import Common, Unhandled, read_header
from quietscan.io.series import LeftOut, ScanFile
from quietscan.physics.geometry import Geometry
from quietscan.physics.scanner import Scanner
from quietscan.seeds import derive_seed

log = logging.getLogger(__name__)
LOW_DOSE = re.compile(r"(?<![a-z])(low|quarter|qd)(dose|(?![a-z]))", re.IGNORECASE)
AIR_INTEGRAL = 0.2  # 10 mm of water


@dataclass(frozen=True, repr=False)
class Patient:
    """`name` goes into manifests and `label` into messages. Neither is a user's id for them."""

    folder: Path
    label: str
    private: bool
    source: str = OWN_SCANS
    name: str = ""
    split: Split = "train"
    clues: frozenset[str] = frozenset()  # ids that would show the same person in another folder

    def series(self) -> Iterator[tuple[bool, Common, list[ScanFile]]]:
        """Each folder of projections: whether it is of a low dose, what it is, and its files."""
        try:
            listed = list_files(self.folder, self.private)
        except QuietscanError:
            raise QuietscanError(f"cannot list all of {self.label}; check it") from None
        folders = defaultdict(list)
        for number, file in enumerate(listed, 1):
            label = f"file {number} of {self.label}" if self.private else file.label
            folders[file.path.parent].append(replace(file, label=label))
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
    source: Source | None,
) -> list[Patient]:
    """Those in the user's folder, or else those of the published `source` that have projections."""
    key, name = f"sinograms.{layout.study}.anatomies.{anatomy}.projections", OF_COHORT[anatomy]
    try:
        root = own_scans(f"projections/{anatomy}", protocol.projections, layout)
    except QuietscanError as fault:
        raise QuietscanError(str(fault).replace(f"scans.projections/{anatomy}", key)) from None
    if root:
        folders = sorted(p for p in root.glob("[!.]*") if p.is_dir())
        found = [Patient(p, f"folder {n} in {root}", True) for n, p in enumerate(folders, 1)]
    elif source and (published := folder_of(name, None, source)):
        # More may be on the disk, from a run that asked for more.
        wanted = parts(name, source)
        folders = sorted(published / p.name for p in wanted if p.name.endswith("full-projections"))
        found = [Patient(p.parent, str(p.parent), False, CATALOGUE[name].title) for p in folders]
    else:
        found = []
    usable = {p.folder.name: p for p in map(_inspected, found) if p.clues}
    if root and not usable:
        raise QuietscanError(
            f"{key}: no folder in {root} holds DICOM-CT-PD files; give each patient one, unpacked"
        )
    if not usable:
        log.warning("No projections of the %s, so its test set is empty", anatomy)
        return []
    sides = split_patients(usable, cohort.shares, seed + cohort.seed_offset)
    return [
        replace(usable[own], split=split, name=f"{anatomy}-{n:03}" if root else own)
        for n, (own, split) in enumerate(sides.items(), 1)
    ]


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
            "`anatomies` names, or ask for them under `sources` (docs/projections.md)"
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
    counts = share_out(limit, [limit] * len(chosen)) if limit else [None] * len(chosen)
    thickness_mm = protocol.thickness_mm
    for patient, count in zip(chosen, counts, strict=True):
        if count == 0:
            continue
        at_its_dose = patient.private or protocol.dose == LDCT_DOSES[OF_COHORT[anatomy]]
        full, low, levels = _scans(patient, thickness_mm, at_its_dose)
        title = patient.source + (REAL_LOW_DOSE if low else "")
        for index in spread(min(count or len(levels), len(levels)), len(levels)):
            where = levels[index], thickness_mm, geometry
            if low:
                pair = [low.sinogram(*where), full.sinogram(*where)]
            else:
                own = derive_seed(seed, "projection noise", patient.name, levels[index])
                pair = list(full.lowered(*where, protocol.dose, scanner.electronic_variance, own))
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


def _scans(
    patient: Patient, thickness_mm: float, with_low: bool
) -> tuple[ProjectionSeries, ProjectionSeries | None, list[int]]:
    """The full dose, the low dose if there is one, and the levels that they have in common."""
    wanted = ((low, files) for low, _, files in patient.series() if with_low or not low)
    scans = {low: read_series(files, patient.label) for low, files in wanted}
    levels = set.intersection(*(set(scan.levels(thickness_mm)) for scan in scans.values()))
    if not levels:
        raise QuietscanError(
            f"{patient.label} has no slice of {thickness_mm:g} mm that each of its series sees for "
            "a whole turn; replace it or move it out of the folder"
        )
    if lost := len(scans[False].levels(thickness_mm)) - len(levels):
        log.warning("Left out %d slices of %s, which its low dose lacks", lost, patient.label)
    return scans[False], scans.get(True), sorted(levels)
