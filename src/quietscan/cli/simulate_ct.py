"""The CT side of `quietscan simulate`. It imports PyTorch, which photographs do not wait for."""

import logging
from collections.abc import Iterator
from itertools import groupby, islice
from typing import cast

import numpy as np
import torch

from quietscan.cli.pairing import Member
from quietscan.errors import QuietscanError
from quietscan.io.scan import Scan, Slice
from quietscan.physics.dose import BATCH, lower_dose
from quietscan.physics.own_noise import has_noise, own_noise
from quietscan.physics.scanner import Kernel, Scanner

log = logging.getLogger(__name__)

USUAL_PIXEL_MM = 0.7
BATCH_PIXELS = BATCH * 1024**2


def _pixel_mm(one: Slice) -> float:
    return one.place.pixel_mm[0] if one.place.pixel_mm else USUAL_PIXEL_MM


def _noise_model(one: Slice, member: Member, members: list[Member]) -> np.ndarray:
    """The slice, or the nearest of its series if its noise cannot be measured in itself."""
    if not has_noise(one.hu) or own_noise(one.hu, _pixel_mm(one)):
        return one.hu
    distances = {
        other: (other.phase != member.phase, abs(place.position - one.place.position))
        for other in members
        if other.series == member.series
        and (place := other.place)
        and (place.shape, place.pixel_mm) == (one.place.shape, one.place.pixel_mm)
    }
    for other in sorted(distances, key=distances.__getitem__):
        hu = cast(Scan, other.source).read(other.index).hu
        if own_noise(hu, _pixel_mm(one)):
            log.warning(f"{member} shows too little of its own noise; it gets that of {other}")
            return hu
    raise QuietscanError(
        f"{member} has too little flat tissue to measure its noise in, as has the rest of its "
        "series: simulate the dose before you crop or shrink the slices"
    )


def lowered(
    members: list[Member],
    stream: Iterator[Slice],
    dose: float,
    kernel: Kernel | None,
    seed: int,
    threads: int | None,
) -> Iterator[np.ndarray]:
    """`members` says where each slice of `stream` comes from."""
    if any(member.place and member.place.pixel_mm is None for member in members):
        log.warning(f"Pixels in .npy files are taken to be {USUAL_PIXEL_MM} mm; see --pixel-mm")
    torch.set_num_threads(threads or torch.get_num_threads())
    coming = iter(members)
    scanner = Scanner(kernel=kernel) if kernel else Scanner()
    for (shape, _), alike in groupby(stream, lambda s: (s.place.shape, s.place.pixel_mm)):
        size = min(BATCH, max(1, BATCH_PIXELS // max(shape) ** 2))
        while batch := list(islice(alike, size)):
            hu, seeds = np.stack([s.hu for s in batch]), [s.seed(seed) for s in batch]
            models = hu
            if dose < 1:
                models = np.stack([_noise_model(s, next(coming), members) for s in batch])
            low = lower_dose(
                models, _pixel_mm(batch[0]), dose, scanner, seeds, own_kernel=not kernel
            )
            low += hu - models
            yield from map(Slice.replaced, batch, low)
