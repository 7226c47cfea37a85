"""Whether files that are only numbered, such as `farm_1.png`, are tiles of one scene."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from quietscan.data.scenes import tiled_scene

NUMBERED = re.compile(r"(.+)[_-](\d+)")
TRIED, SHARE = 9, 1 / 3  # the first files of a name, and the share of them that must continue
CONTINUES = 0.7  # a correlation that unrelated images stay under; see benchmarks/mosaics.py
SHORTEST, LONGEST = 64, 1024  # pixels of an edge; a short one agrees with others by chance


def _lines(image: np.ndarray) -> np.ndarray:
    """Each row's detail as a unit vector, with the same contrast all along it."""
    grey = image[:, :LONGEST].mean(axis=2, dtype=np.float32)
    detail = gaussian_filter1d(grey, 0.7) - gaussian_filter1d(grey, 3)
    detail /= np.sqrt(gaussian_filter1d(detail**2, 6) + 4)
    # The floor keeps a frame or a margin, which is flat but for a step or two, from matching.
    floor = np.sqrt(grey.shape[1]) / 3
    return detail / np.maximum(np.linalg.norm(detail, axis=1, keepdims=True), floor)


def continuation(first: np.ndarray, second: np.ndarray) -> float:
    """How well an edge of `second` (H, W, 3) matches a line of `first`: 1 where they overlap."""
    best = 0.0
    for ours, theirs in ((first, second), (first.swapaxes(0, 1), second.swapaxes(0, 1))):
        if ours.shape[1] == theirs.shape[1] >= SHORTEST:
            top, bottom = _lines(theirs[[0, -1]])
            lines = _lines(ours)  # the same edge of both is not compared: a frame would match
            skip = len(lines) // 8
            best = max(best, (lines[skip:] @ top).max(), (lines[: -skip or None] @ bottom).max())
    return float(best)


def mosaics(files: Iterable[Path], read: Callable[[Path], np.ndarray]) -> dict[Path, str]:
    """The scene of each file whose namesakes adjoin or overlap, in the order of their numbers."""
    families = defaultdict(list)
    for file in files:
        if not tiled_scene(file) and (name := NUMBERED.fullmatch(file.stem)):
            families[file.parent, name[1]].append((int(name[2]), file))
    scenes: dict[Path, str] = {}
    for (_, scene), numbered in families.items():
        if len(numbered) > 1:
            images = (read(file) for _, file in sorted(numbered)[:TRIED])
            if np.mean([continuation(*two) >= CONTINUES for two in pairwise(images)]) >= SHARE:
                scenes |= {file: scene for _, file in numbered}
    return scenes
