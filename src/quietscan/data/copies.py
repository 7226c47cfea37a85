"""Which patients are one person, since a scan is stored under both. docs/data.md has the rules."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from quietscan.data.likeness import Pattern, likeness, pattern_of
from quietscan.data.stack import TISSUE_HU
from quietscan.io.series import Series
from quietscan.progress import progress

STEP_MM, MOST_SAMPLES = 16, 32
CANDIDATES = 2  # series that each series is compared with closely, for each kind of sketch
PROMISING = 0.6  # a likeness at which the slices between two samples are worth reading
# An id of a study that more patients share was made up by an anonymiser.
MOST_SHARING = 3


@dataclass(frozen=True)
class Sample:
    """A slice that was read. `before` and `after` are the indices of the samples beside it."""

    series: Series
    index: int
    before: int
    after: int
    pattern: Pattern


def _pattern(series: Series, index: int, hu: np.ndarray) -> Pattern | None:
    return pattern_of(hu, series.pixel_mm[0], series.corners[index])


def _sampled(series: Series) -> list[int]:
    """With both ends, where one part of a scan meets the next."""
    count = min(2 + int(np.ptp(series.positions) / STEP_MM), MOST_SAMPLES, len(series))
    return np.linspace(0, len(series) - 1, count).round().astype(int).tolist()


def _values(hu: np.ndarray) -> bytes | None:
    """A hash of the tissue's values in any order, so that a flipped or turned copy has the same."""
    counts = np.bincount(np.rint(hu[hu > TISSUE_HU] - TISSUE_HU).clip(max=2**15).astype(np.intp))
    # Drawn images of a few values can share them by chance.
    return hashlib.sha256(counts.data).digest() if np.count_nonzero(counts) > 16 else None


def _candidates(samples: list[Sample], owners: np.ndarray) -> Iterator[tuple[Sample, Sample]]:
    """For each series, the nearest pairs of slices that it makes with series of other patients."""
    starts = [n for n, s in enumerate(samples) if n == 0 or s.series is not samples[n - 1].series]
    spans = [*map(slice, starts, [*starts[1:], len(samples)])]
    pairs = set()
    for kind in range(2):
        sketches = np.array([sample.pattern.sketches[kind] for sample in samples], np.float32)
        for span in spans:
            scores = np.where(owners == owners[span.start], -1, sketches[span] @ sketches.T)
            best = np.maximum.reduceat(scores.max(axis=0), starts)
            for other in (spans[n] for n in np.argsort(-best)[:CANDIDATES] if best[n] > 0):
                block = scores[:, other]
                row, column = np.unravel_index(block.argmax(), block.shape)
                pairs.add(tuple(sorted((span.start + row, other.start + column))))
    return ((samples[a], samples[b]) for a, b in sorted(pairs))


def _climb(score: Callable[[int], float], start: Sample) -> bool:
    """Whether a score of 1 is reached between the samples beside `start`, in halving steps."""
    best, step = start.index, max(start.index - start.before, start.after - start.index)
    while PROMISING <= score(best) < 1 and step > 1:
        step = (step + 1) // 2
        near = (i for i in (best, best - step, best + step) if start.before <= i <= start.after)
        best = max(near, key=score)
    return score(best) >= 1


def _same_scan(ours: Sample, theirs: Sample) -> bool:
    if len(theirs.series) < len(ours.series):
        ours, theirs = theirs, ours

    @cache
    def score(index: int) -> float:
        series = theirs.series
        known = index == theirs.index
        pattern = theirs.pattern if known else _pattern(series, index, series.read(index))
        return likeness(ours.pattern, pattern) if pattern else 0.0

    return _climb(score, theirs)


def same_people(patients: Mapping[str, Sequence[Series]]) -> list[list[str]]:
    """All patients, in sorted groups that share a study, an image or their anatomy."""
    people = DisjointSet(sorted(patients))
    studies: dict[str, set[str]] = defaultdict(set)
    images: dict[bytes, str] = {}
    samples, owners = [], {}
    for patient in progress(sorted(patients), "comparing scans", len(patients)):
        for series in patients[patient]:
            owners[series] = patient
            if series.study:
                studies[series.study].add(patient)
            indices = _sampled(series)
            beside = [indices[0], *indices, indices[-1]]
            for before, index, after in zip(beside, indices, beside[2:], strict=False):
                if values := _values(hu := series.read(index)):
                    people.merge(patient, images.setdefault(values, patient))
                if pattern := _pattern(series, index, hu):
                    samples.append(Sample(series, index, before, after, pattern))
    for sharing in studies.values():
        if len(sharing) <= min(MOST_SHARING, len(patients) - 1):
            for patient in sharing:
                people.merge(patient, min(sharing))
    if samples:
        groups = np.unique([people[owners[s.series]] for s in samples], return_inverse=True)[1]
        for ours, theirs in _candidates(samples, groups):
            pair = owners[ours.series], owners[theirs.series]
            if not people.connected(*pair) and _same_scan(ours, theirs):
                people.merge(*pair)
    return sorted(map(sorted, people.subsets()))
