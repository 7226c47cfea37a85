"""DICOM frames stacked into series."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from quietscan.io.dicom import HINTS, ITK_ROOT, PHASES, Frame
from quietscan.io.hounsfield import OFFSET, doubt_about
from quietscan.io.series import LeftOutFiles, ScanFile, Series

SAME_PLACE_MM = 0.05
SLICES_JUDGED = 5


def _grouped(frames: Iterable[Frame], key: Callable[[Frame], Any]) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame)].append(frame)
    return [groups[value] for value in sorted(groups)]


def vetted(frames: list[Frame], left_out: LeftOutFiles) -> list[Frame]:
    """What only a series as a whole can tell: which slices belong to it, and its unit."""
    kept = []
    for group in _grouped(_rejoined(frames), lambda f: (f.file.path.parent, f.series, f.says_hu)):
        if reason := _doubt(group):
            left_out[reason] += dict.fromkeys(frame.file for frame in group)
        else:
            kept += group
    return kept


def _rejoined(frames: list[Frame]) -> list[Frame]:
    """Unless told otherwise, ITK gives each slice that it writes a study and series of its own."""
    sizes = Counter(name for frame in frames for name in {frame.study, frame.series})
    joined, loose = [], defaultdict(list)
    for frame in frames:
        if sizes[frame.study] == 1 and frame.study.startswith(ITK_ROOT):
            series = frame.series if sizes[frame.series] > 1 else None
            loose[frame.file.path.parent, frame.patient_id, series].append(frame)
        else:
            joined.append(frame)
    for group in loose.values():
        first = group[0]
        # A 2-D image has no height, so ITK puts each at 0, and only their numbers give the order.
        unplaced = len({f.number for f in group}) > 1 and not any(f.position for f in group)
        for frame in group:
            frame = replace(frame, study=first.study, series=first.series, space=first.space)
            joined.append(replace(frame, position=frame.number, corner=()) if unplaced else frame)
    return joined


def _doubt(frames: list[Frame]) -> str | None:
    says_hu, (_, intercept) = frames[0].says_hu, frames[0].rescale
    if says_hu and intercept < -500:
        return None
    picks = np.unique(np.linspace(0, len(frames) - 1, SLICES_JUDGED).round().astype(int))
    images = (frames[index].rescaled()[0] for index in picks)
    if not says_hu:
        return doubt_about(images)
    # Converters write an intercept of 0 over stored values. Only a plain case overrules a header.
    return OFFSET if doubt_about(images, least_tissue=0.1) == OFFSET else None


def stack(frames: list[Frame], patient: str) -> tuple[list[Series], list[ScanFile]]:
    """One patient's frames as series, and the files left out as copies of others."""
    found, copies = [], []
    for alike in _alike(frames):
        seen: dict[tuple, list[Frame]] = defaultdict(list)
        for frame in alike:
            twins = seen[frame.instance, frame.index, frame.position]
            if any(np.array_equal(frame.read(), twin.read()) for twin in twins):
                copies.append(frame.file)
            else:
                twins.append(frame)
        distinct = [frame for twins in seen.values() for frame in twins]
        found += [_series(run, patient) for run in _passes(distinct)]
    return found, list(dict.fromkeys(copies))


def _alike(frames: list[Frame]) -> list[list[Frame]]:
    """By series, size, spacing and orientation. Rounding would part what jitters at an edge."""
    found = []
    for same in _grouped(frames, lambda frame: (frame.series, frame.shape)):
        groups: list[list[Frame]] = []
        for exact in _grouped(same, lambda frame: (frame.pixel_mm, frame.orientation)):
            for group in groups:
                ours, theirs = exact[0], group[0]
                spaced = np.allclose(ours.pixel_mm, theirs.pixel_mm, rtol=2e-3)
                if spaced and np.allclose(ours.orientation, theirs.orientation, atol=0.01):
                    group += exact
                    break
            else:
                groups.append(exact)
        found += groups
    return found


def _same_place_mm(frame: Frame) -> float:
    return min(SAME_PLACE_MM, min(frame.pixel_mm) / 4)


def _places(frames: list[Frame]) -> list[list[Frame]]:
    """The frames at each position, up the patient."""
    places: list[list[Frame]] = []
    for frame in sorted(frames, key=lambda f: (f.position, f.number, f.index, f.instance)):
        if not places or frame.position - places[-1][0].position > _same_place_mm(frame):
            places.append([])
        places[-1].append(frame)
    return places


def _span(frames: list[Frame]) -> tuple[float, float]:
    positions, margin = [frame.position for frame in frames], _same_place_mm(frames[0]) / 2
    return min(positions) - margin, max(positions) + margin


def _passes(frames: list[Frame]) -> list[list[Frame]]:
    """Split frames into passes through the patient, none of which covers a place twice.

    The first rule that tells them apart decides: a phase, time point, energy, kernel or acquisition
    number; another header value or the folder; the order of instance numbers or times; the pixels.
    """
    places = _places(frames)
    if parts := _labelled_apart(frames, len(places)):
        return [run for part in parts for run in _passes(part)]
    if runs := _in_turn(places):
        return runs
    # A step-and-shoot scan numbers each rotation anew, so acquisitions that do not overlap join up.
    blocks = [
        (visit, block)
        for acquisition in _grouped(frames, lambda frame: frame.phase)
        for visit, block in enumerate(_visits(acquisition))
    ]
    passes: list[list[Frame]] = []
    for _, block in sorted(blocks, key=lambda both: both[0]):
        low, high = _span(block)
        margin = _same_place_mm(block[0]) / 2
        if passes and not any(low - margin <= f.position <= high + margin for f in passes[-1]):
            passes[-1] += block
        else:
            passes.append(block)
    return passes


def _labelled_apart(frames: list[Frame], places: int) -> list[list[Frame]]:
    """The parts that a header value tells apart, unless it just changes along the patient."""
    for label in range(len(PHASES)):
        parts = _grouped(frames, lambda frame: frame.phase[label])  # noqa: B023
        lows, highs = zip(*map(_span, parts), strict=True)
        if len(parts) > 1 and max(lows) <= min(highs):
            return parts
    hints: list[Callable[[Frame], Any]] = [
        *(lambda frame, label=label: frame.hints[label] for label in range(len(HINTS))),
        lambda frame: frame.file.path.parent,
        lambda frame: frame.file.path,
    ]
    for hint in hints if len(frames) > places else []:
        parts = _grouped(frames, hint)
        if len(parts) > 1 and all(len(_places(part)) == places for part in parts):
            return parts
    return []


def _in_turn(places: list[list[Frame]]) -> list[list[Frame]]:
    """Where each place is visited equally often in a known order, visit n is of pass n."""
    if len({*map(len, places)}) > 1 or len(places[0]) == 1:
        return []
    frames = [frame for place in places for frame in place]
    orders: list[Callable[[Frame], Any]] = []
    # Numbers that start again in each pass say nothing of the order between passes.
    if len({frame.turn for frame in frames}) == len(frames):
        orders.append(lambda frame: frame.turn)
    for order in (*orders, lambda frame: frame.time):
        if all(len({*map(order, place)}) == len(place) for place in places):
            return [*map(list, zip(*(sorted(place, key=order) for place in places), strict=True))]
    return []


def _visits(frames: list[Frame]) -> list[list[Frame]]:
    """The passes within one acquisition."""
    places = _places(frames)
    if len(places) == len(frames):
        return [frames]
    return _in_turn(places) or _sweeps(places) or _by_likeness(places)


def _sweeps(places: list[list[Frame]]) -> list[list[Frame]]:
    """Passes of unequal length that are numbered one after another, each in one direction."""
    ordered = sorted(
        (f.turn, at, n) for at, place in enumerate(places) for n, f in enumerate(place)
    )
    runs, direction = [[ordered[0]]], 0
    for last, this in pairwise(ordered):
        if last[0] == this[0]:
            return []
        step = int(np.sign(this[1] - last[1]))
        if step == 0 or step == -direction:
            runs.append([])
            step = 0
        runs[-1].append(this)
        direction = step
    if len(runs) > max(map(len, places)):
        return []
    return [[places[at][n] for _, at, n in run] for run in runs]


def _by_likeness(places: list[list[Frame]]) -> list[list[Frame]]:
    """Where headers do not tell, each slice continues the pass whose last slice is most like it."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed
    from scipy.spatial.distance import cdist

    runs: list[list[Frame]] = []
    lasts: list[np.ndarray] = []
    for place in places:
        looks = [_look(frame.read()) for frame in place]
        costs = cdist(looks, lasts, "sqeuclidean") if runs else np.empty((len(place), 0))
        chosen = dict(zip(*linear_sum_assignment(costs), strict=True))
        for n, (frame, look) in enumerate(zip(place, looks, strict=True)):
            if n in chosen:
                runs[chosen[n]].append(frame)
                lasts[chosen[n]] = look
            else:
                runs.append([frame])
                lasts.append(look)
    return runs


def _look(hu: np.ndarray) -> np.ndarray:
    """The anatomy without its noise, and the level of that noise, with equal weight."""
    from skimage.measure import block_reduce

    anatomy = block_reduce(hu, 4, np.mean).ravel()
    return np.append(anatomy / np.sqrt(anatomy.size), np.abs(np.diff(hu, 2)).sum() / hu.size)


def _series(frames: list[Frame], patient: str) -> Series:
    frames = sorted(frames, key=lambda frame: frame.position)
    first = frames[0]
    thicknesses = [frame.thickness_mm for frame in frames if frame.thickness_mm]
    return Series(
        patient,
        pixel_mm=first.pixel_mm,
        thickness_mm=statistics.median_low(thicknesses) if thicknesses else None,
        plane=first.plane,
        anatomy=first.anatomy,
        files=tuple(dict.fromkeys(frame.file.home for frame in frames)),
        shape=(len(frames), *first.shape),
        loaders=[frame.read for frame in frames],
        positions=tuple(frame.position for frame in frames),
        corners=tuple(frame.corner for frame in frames),
        description=first.description,
        study=first.study,
    )
