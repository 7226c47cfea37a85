"""Slices before and after, and their difference, as lossless pictures to embed in a page."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from quietscan.data.anatomy import anatomy_of
from quietscan.data.splits import spread
from quietscan.evaluation.inspection.series import Inspection, Read
from quietscan.evaluation.inspection.structures import Spot

# By anatomy: each window's name, level and width in HU.
SOFT, BONE = ("Soft tissue", 40, 400), ("Bone", 400, 1800)
WINDOWS = {
    "abdomen": (SOFT, BONE),
    "chest": (SOFT, ("Lung", -600, 1500)),
    "head": (("Brain", 40, 80), BONE),
}
DIFFERENCE_HU = 10, 25, 50, 100, 200, 400
LONGEST_SIDE = 768  # larger slices are averaged down, which hides some of their noise
BODY_HU, MARGIN = -400, 12
MOST_MARKS = 8


@dataclass(frozen=True)
class Row:
    """`images` are data addresses: before, after, and the difference within ±`difference_hu`."""

    window: tuple[str, int, int]
    difference_hu: int
    images: tuple[str, str, str]


@dataclass(frozen=True)
class Shown:
    """One slice. `view` is the left, top, width and height of the pixels that are shown."""

    number: int
    view: tuple[int, int, int, int]
    reduction: int
    marks: list[Spot]
    spots: int
    rows: list[Row]


def choose(inspection: Inspection, most: int) -> list[int]:
    """Up to half are the slices whose structures changed most; the rest are evenly spread."""
    evidence = {n: max(s.evidence for s in spots) for n, spots in inspection.spots.items() if spots}
    worst = sorted(evidence, key=evidence.__getitem__, reverse=True)[: (most + 1) // 2]
    for finding in inspection.findings:
        if region := finding.figures.get("region"):
            worst = list(dict.fromkeys([region["slice"], *worst]))[:most]
    rest = [number for number in inspection.spots if number not in worst]
    return sorted(worst + [rest[i] for i in spread(min(most - len(worst), len(rest)), len(rest))])


def _address(hu: np.ndarray, level: float, width: float, reduction: int) -> str:
    grey = np.rint(((hu - level) / width + 0.5).clip(0, 1) * 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(grey).reduce(reduction).save(file, "PNG", compress_level=3)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _span(holds_tissue: np.ndarray) -> slice:
    at = np.flatnonzero(holds_tissue) if holds_tissue.any() else (0, len(holds_tissue))
    return slice(max(int(at[0]) - MARGIN, 0), min(int(at[-1]) + MARGIN, len(holds_tissue)))


def show(read: Read, number: int, spots: list[Spot]) -> Shown:
    before, after = read(number - 1)
    tissue = before.hu > BODY_HU
    rows, columns = (_span(np.asarray(tissue.any(axis=axis))) for axis in (1, 0))
    removed = np.where(before.padding, 0, before.hu - after.hu)
    usual = 5 * np.median(np.abs(removed[tissue])) if tissue.any() else 0
    narrow = next((hu for hu in DIFFERENCE_HU if hu >= usual), DIFFERENCE_HU[-1])
    was, now, removed = (image[rows, columns] for image in (before.hu, after.hu, removed))
    reduction = -(-max(was.shape) // LONGEST_SIDE)
    windows = WINDOWS[anatomy_of(lambda _: before.hu, 1)]
    shown = [
        Row(
            window,
            reach,
            (
                _address(was, *window[1:], reduction),
                _address(now, *window[1:], reduction),
                _address(removed, 0, 2 * reach, reduction),
            ),
        )
        for window, reach in zip(windows, (narrow, 4 * narrow), strict=True)
    ]
    marks = sorted(spots, key=lambda spot: -spot.evidence)[:MOST_MARKS]
    view = columns.start, rows.start, was.shape[1], was.shape[0]
    return Shown(number, view, reduction, marks, len(spots), shown)
