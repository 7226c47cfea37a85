"""What is kept of a series to know it again. It holds no id and no header text."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quietscan.data.likeness import Pattern, pattern_of
from quietscan.data.stack import TISSUE_HU, Split
from quietscan.io.series import Series
from quietscan.progress import progress

STEP_MM, MOST_SAMPLES = 16, 32
FILE = "fingerprints.npz"


@dataclass(frozen=True)
class Sample:
    """A slice that was read. `before` and `after` are the indices of the samples beside it."""

    pattern: Pattern
    index: int = 0
    before: int = 0
    after: int = 0


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """`study` and `values` are hashes. A stored one has no `series` to read more of."""

    study: str
    values: list[str]
    samples: list[Sample]
    series: Series | None = None


Fingerprints = Mapping[tuple[str, Split], Sequence[Fingerprint]]  # by patient and split


def values_of(hu: np.ndarray) -> str:
    """A hash of the tissue's values in any order, so that a flipped or turned copy has the same."""
    counts = np.bincount(np.rint(hu[hu > TISSUE_HU] - TISSUE_HU).clip(max=2**15).astype(np.intp))
    # Drawn images of a few values can share them by chance.
    return hashlib.sha256(counts.data).hexdigest() if np.count_nonzero(counts) > 16 else ""


def _sampled(series: Series) -> list[int]:
    """With both ends, where one part of a scan meets the next."""
    count = min(2 + int(np.ptp(series.positions) / STEP_MM), MOST_SAMPLES, len(series))
    return np.linspace(0, len(series) - 1, count).round().astype(int).tolist()


def _fingerprint(series: Series) -> Fingerprint:
    values, samples, indices = [], [], _sampled(series)
    beside = [indices[0], *indices, indices[-1]]
    for before, index, after in zip(beside, indices, beside[2:], strict=False):
        values.append(values_of(hu := series.read(index)))
        if pattern := pattern_of(hu, series.pixel_mm[0], series.corners[index]):
            samples.append(Sample(pattern, index, before, after))
    study = series.study and hashlib.sha256(series.study.encode()).hexdigest()
    return Fingerprint(study, values, samples, series)


def fingerprints_of(patients: Mapping[str, Sequence[Series]]) -> dict[str, list[Fingerprint]]:
    names = progress(sorted(patients), "comparing scans", len(patients))
    return {patient: [*map(_fingerprint, patients[patient])] for patient in names}


def write_fingerprints(cohort: Path, patients: Fingerprints) -> None:
    """Stand-ins have none, and get no file."""
    scans = [(*place, scan) for place, own in patients.items() for scan in own]
    if not scans:
        (cohort / FILE).unlink(missing_ok=True)
        return
    arrays = {"scans": np.array([(patient, split, scan.study) for patient, split, scan in scans])}
    for n, (*_, scan) in enumerate(scans):
        patterns = [sample.pattern for sample in scan.samples]
        arrays[f"{n}/values"] = np.array(scan.values)
        arrays[f"{n}/sketches"] = np.array([pattern.sketches for pattern in patterns])
        arrays[f"{n}/weights"] = np.array([pattern.weight for pattern in patterns])
        arrays |= {f"{n}/{k}": pattern.detail for k, pattern in enumerate(patterns)}
    np.savez(cohort / FILE, allow_pickle=False, **arrays)


def read_fingerprints(cohort: Path) -> Fingerprints:
    patients = defaultdict(list)
    if (cohort / FILE).exists():
        with np.load(cohort / FILE) as arrays:
            for n, (patient, split, study) in enumerate(arrays["scans"].tolist()):
                rest = zip(arrays[f"{n}/sketches"], arrays[f"{n}/weights"], strict=True)
                samples = [Sample(Pattern(arrays[f"{n}/{k}"], *r)) for k, r in enumerate(rest)]
                values = arrays[f"{n}/values"].tolist()
                patients[patient, split].append(Fingerprint(study, values, samples))
    return patients
