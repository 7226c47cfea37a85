"""Which patients are one person, since a scan is stored under both.

They share a slice's values in any order, the pattern of its tissue on a grid of 2.5 mm, or a study
UID. The pattern finds another kernel, dose, thickness or field of view, and slices up to about 5 mm
away. Each series is sampled every 16 mm, and more closely where another is like it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from quietscan.data.fingerprints import Fingerprint, Sample, fingerprints_of, values_of
from quietscan.data.likeness import likeness, pattern_of
from quietscan.io.series import Series

CANDIDATES = 2  # series that each series is compared with closely, for each kind of sketch
PROMISING = 0.6  # a likeness at which the slices between two samples are worth reading
# An id of a study that more patients share was made up by an anonymiser.
MOST_SHARING = 3
Found = tuple[Fingerprint, Sample]


def _candidates(people: Mapping[Fingerprint, str]) -> Iterator[tuple[Found, Found]]:
    """For each series, the nearest pairs of slices that it makes with series of other people."""
    found = [(scan, sample) for scan in people for sample in scan.samples]
    owners = np.unique([people[scan] for scan, _ in found], return_inverse=True)[1]
    starts = [0, *accumulate(len(scan.samples) for scan in people if scan.samples)]
    spans = [slice(*ends) for ends in pairwise(starts)]
    pairs = set()
    for kind in range(2):
        sketches = np.array([sample.pattern.sketches[kind] for _, sample in found], np.float32)
        for span in spans:
            scores = np.where(owners == owners[span.start], -1, sketches[span] @ sketches.T)
            best = np.maximum.reduceat(scores.max(axis=0), starts[:-1])
            for other in (spans[n] for n in np.argsort(-best)[:CANDIDATES] if best[n] > 0):
                block = scores[:, other]
                row, column = np.unravel_index(block.argmax(), block.shape)
                pairs.add(tuple(sorted((span.start + row, other.start + column))))
    return ((found[a], found[b]) for a, b in sorted(pairs))


def _climb(score: Callable[[int], float], start: Sample) -> bool:
    """Whether a score of 1 is reached between the samples beside `start`, in halving steps."""
    best, step = start.index, max(start.index - start.before, start.after - start.index)
    while PROMISING <= score(best) < 1 and step > 1:
        step = (step + 1) // 2
        near = (i for i in (best, best - step, best + step) if start.before <= i <= start.after)
        best = max(near, key=score)
    return score(best) >= 1


def _same_scan(ours: Sample, theirs: Sample, series: Series | None) -> bool:
    """`series` is the one that `theirs` is of."""

    @cache
    def score(index: int) -> float:
        if series is None or index == theirs.index:
            return likeness(ours.pattern, theirs.pattern)
        pattern = pattern_of(series.read(index), series.pixel_mm[0], series.corners[index])
        return likeness(ours.pattern, pattern) if pattern else 0.0

    return _climb(score, theirs)


def _at_the_ends_of_others(scans: Iterable[Fingerprint]) -> Iterator[tuple[Fingerprint, int]]:
    """The slices that lie where a series ends. Of two that overlap, one ends inside the other."""

    def place(series: Series, index: int) -> tuple[float, ...]:
        where = *series.pixel_mm, series.positions[index], *series.corners[index]
        return *series.shape[1:], *(round(mm, 2) for mm in where)

    readable = {scan: scan.series for scan in scans if scan.series}
    ends = {place(series, end) for series in readable.values() for end in (0, -1)}
    for scan, series in readable.items():
        yield from ((scan, i) for i in range(1, len(series) - 1) if place(series, i) in ends)


def people_among(patients: Mapping[str, Sequence[Fingerprint]]) -> list[list[str]]:
    """All patients, in sorted groups that share a study, an image or their anatomy."""
    people = DisjointSet(sorted(patients))
    owners = {scan: patient for patient in sorted(patients) for scan in patients[patient]}
    studies: dict[str, set[str]] = defaultdict(set)
    images: dict[str, str] = {}

    def note(scan: Fingerprint, values: str) -> None:
        if values:
            people.merge(owners[scan], images.setdefault(values, owners[scan]))

    @cache
    def read(scan: Fingerprint, index: int) -> None:
        assert scan.series
        note(scan, values_of(scan.series.read(index)))

    for scan, patient in owners.items():
        if scan.study:
            studies[scan.study].add(patient)
        for values in scan.values:
            note(scan, values)
    for scan, index in _at_the_ends_of_others(owners):
        read(scan, index)
    for sharing in studies.values():
        if len(sharing) <= min(MOST_SHARING, len(patients) - 1):
            for patient in sharing:
                people.merge(patient, min(sharing))
    for pair in _candidates({scan: people[patient] for scan, patient in owners.items()}):
        (short, ours), (long, theirs) = sorted(pair, key=lambda found: len(found[0].series or ()))
        if people.connected(owners[short], owners[long]):
            continue
        if _same_scan(ours, theirs, long.series):
            people.merge(owners[short], owners[long])
        elif short.series and long.series and len(short.series) < theirs.after - theirs.before:
            for index in range(len(long.series)):  # it fits between samples, and may resemble none
                read(long, index)
    return sorted(map(sorted, people.subsets()))


def same_people(patients: Mapping[str, Sequence[Series]]) -> list[list[str]]:
    return people_among(fingerprints_of(patients))
