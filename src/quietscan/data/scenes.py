"""Which scene an image file shows, and cutting scenes down to size."""

import math
import re
from itertools import pairwise, product
from pathlib import PurePath

import numpy as np

from quietscan.io.picture import Picture

DOTA = re.compile(r"(?<![A-Za-z0-9])P\d{4,5}(?!\d)")
# `a__1__0___824`, as DOTA's own tools name tiles; `a_0_512`, `a-r1-c2`; `a_tile_7`, `a_s007`.
TILE = re.compile(
    r"(.*?)(?:__[\d.]+__\d+___\d+"
    r"|(?:(?:^|[_-])(?:tile|patch|chip|crop))?(?:(?:^|[_-])(?:row|col|[rcxy])?\d{1,5}){2,4}"
    r"|(?:^|[_-])(?:tile|patch|chip|crop)[_-]?\d+|_s\d{3})",
    re.IGNORECASE,
)
DATE = re.compile(r"(?<!\d)(?:19|20)\d\d[_-][01]\d[_-][0-3]\d(?:[_-]\d\d){0,3}(?!\d)")


def _stem(file: PurePath) -> str:
    """With the parts of a date run together, so that they are not taken for coordinates."""
    return DATE.sub(lambda date: re.sub("[_-]", "", date[0]), file.stem)


def tiled_scene(file: PurePath) -> str | None:
    """The scene that a path, from its set's folder, says that the file is or is cut from."""
    if numbers := DOTA.findall(file.as_posix()):
        return numbers[-1]
    if tile := TILE.fullmatch(_stem(file)):
        return tile[1] or file.parent.as_posix()
    return None


def scene_of(file: PurePath) -> str:
    """Files that differ only in folder or extension count as one scene, which errs on safety."""
    return tiled_scene(file) or _stem(file)


def centre(image: np.ndarray, side: int | None) -> np.ndarray:
    """The middle of the image, at most `side` each way."""
    if side is None:
        return image
    top, left = (max(length - side, 0) // 2 for length in image.shape[:2])
    return image[top : top + side, left : left + side]


def largest_box(valid: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of the largest rectangle in which a mask (H, W) is all true."""
    width = valid.shape[1]
    columns = np.arange(width)
    # For each column: the run of true that ends in this row, and how far it can be widened.
    heights, lefts, rights = np.zeros(width, int), np.zeros(width, int), np.full(width, width)
    most, box = 0, (slice(0, 0), slice(0, 0))
    for bottom, row in enumerate(valid, 1):
        starts = np.maximum.accumulate(np.where(row, 0, columns + 1))
        stops = np.minimum.accumulate(np.where(row, width, columns)[::-1])[::-1]
        heights = np.where(row, heights + 1, 0)
        lefts = np.where(row, np.maximum(lefts, starts), 0)
        rights = np.where(row, np.minimum(rights, stops), width)
        areas = heights * (rights - lefts)
        if areas[at := areas.argmax()] > most:
            most, box = (
                areas[at],
                (slice(bottom - heights[at], bottom), slice(lefts[at], rights[at])),
            )
    return box


def data_box(picture: Picture) -> tuple[slice, slice]:
    """The part of a picture that the study uses, which has data in every colour."""
    return np.s_[:, :] if picture.valid is None else largest_box(picture.valid.min(axis=2))


def tiles(image: np.ndarray, side: int | None) -> list[np.ndarray]:
    """The fewest equal tiles of at most `side` each way: no overlap, and no sliver at an edge."""
    spans = []
    for length in image.shape[:2]:
        count = math.ceil(length / (side or length))
        spans.append([slice(*ends) for ends in pairwise(np.arange(count + 1) * length // count)])
    return [image[rows, columns] for rows, columns in product(*spans)]
