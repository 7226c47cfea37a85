"""`quietscan simulate`: lower-dose copies of scans, and noisy copies of photographs."""

import hashlib
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import cast

import numpy as np
import torch

from quietscan.cli.converting import check_dose, check_sigma, convert
from quietscan.cli.pairing import Member, members_of
from quietscan.errors import QuietscanError
from quietscan.io.inputs import check_arrays, find_inputs
from quietscan.io.outputs import plan, tidy_ending
from quietscan.io.photo_files import Photo
from quietscan.io.picture import Picture
from quietscan.io.scan import Derivation, Scan, Slice
from quietscan.physics.dose import BATCH, lower_dose
from quietscan.physics.own_noise import has_noise, own_noise
from quietscan.physics.scanner import Kernel, Scanner
from quietscan.seeds import derive_seed

log = logging.getLogger(__name__)

USUAL_PIXEL_MM = 0.7
WIDEST_MM = 3000  # the simulated detector, and its memory, grow with the field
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


@dataclass(frozen=True)
class Simulation:
    dose: float | None = None
    sigma: float | None = None
    kernel: Kernel | None = None
    pixel_mm: float | None = None
    threads: int | None = None
    seed: int = 0
    all_bands: bool = False

    def __post_init__(self) -> None:
        if self.dose is None and self.sigma is None:
            raise QuietscanError("give --dose for CT, as 0.25, or --sigma for photographs, as 25")
        check_dose(self.dose)
        check_sigma(self.sigma)

    def objection(self, found: Scan | Photo) -> str | None:
        if isinstance(found, Photo):
            return "photographs need --sigma" if self.sigma is None else None
        if self.dose is None:
            return "CT scans need --dose"
        if any(place.plane not in ("axial", None) for place in found.places):
            return "dose is simulated only in axial slices"
        if any(p.pixel_mm and not math.isclose(*p.pixel_mm, rel_tol=0.01) for p in found.places):
            return "dose is simulated only in square pixels"
        if any(p.pixel_mm and max(p.shape) * p.pixel_mm[0] > WIDEST_MM for p in found.places):
            return f"slices over {WIDEST_MM:,} mm wide, so the pixel size must be wrong"
        return None

    def slices(self, members: list[Member], stream: Iterator[Slice]) -> Iterator[np.ndarray]:
        """`members` says where each slice of `stream` comes from."""
        dose, coming = self.dose or 1, iter(members)
        scanner = Scanner(kernel=self.kernel) if self.kernel else Scanner()
        for (shape, _), alike in groupby(stream, lambda s: (s.place.shape, s.place.pixel_mm)):
            size = min(BATCH, max(1, BATCH_PIXELS // max(shape) ** 2))
            while batch := list(islice(alike, size)):
                hu, seeds = np.stack([s.hu for s in batch]), [s.seed(self.seed) for s in batch]
                models = hu
                if dose < 1:
                    models = np.stack([_noise_model(s, next(coming), members) for s in batch])
                low = lower_dose(
                    models, _pixel_mm(batch[0]), dose, scanner, seeds, own_kernel=not self.kernel
                )
                low += hu - models
                yield from map(Slice.replaced, batch, low)

    def photo(self, picture: Picture) -> np.ndarray:
        data = picture.colour if picture.valid is None else picture.colour[picture.valid]
        content = hashlib.sha256(data.tobytes()).hexdigest()
        rng = np.random.default_rng(derive_seed(self.seed, content))
        levels = picture.levels()
        for row in levels:
            row += np.float32(self.sigma) * rng.standard_normal(row.shape, np.float32)
        return levels


@tidy_ending()
def simulate_files(source: Path, target: Path, settings: Simulation, overwrite: bool) -> str:
    inputs = find_inputs(source, settings.pixel_mm)
    inputs.leave_out(settings.objection)
    check_arrays(inputs)
    inputs.settle("simulate")
    outputs = plan(inputs, target, overwrite)
    if any(scan.places[0].pixel_mm is None for scan in inputs.scans.values()):
        log.warning(f"Pixels in .npy files are taken to be {USUAL_PIXEL_MM} mm; see --pixel-mm")
    torch.set_num_threads(settings.threads or torch.get_num_threads())
    share = f"{100 * (settings.dose or 1):.3g}%"
    how = Derivation(
        f"simulated {share} dose",
        f"Noise added by Quietscan to simulate {share} of the dose, with seed {settings.seed}.",
        ("113042", "Pixel by pixel addition"),
        recipe=repr(("simulate", settings.dose, settings.kernel, settings.seed)),
        dose=settings.dose or 1,
    )
    slices = partial(settings.slices, members_of(inputs))
    written = convert(inputs, outputs, overwrite, how, slices, settings.photo, settings.all_bands)
    return f"Added noise to {written}: {target}"
