"""`quietscan simulate`: lower-dose copies of scans, and noisy copies of photographs."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from quietscan.cli.converting import check_dose, check_sigma, convert
from quietscan.cli.pairing import Member, members_of
from quietscan.errors import QuietscanError
from quietscan.io.inputs import check_arrays, find_inputs
from quietscan.io.outputs import plan, tidy_ending
from quietscan.io.photo_files import Photo
from quietscan.io.picture import Picture
from quietscan.io.scan import Derivation, Scan, Slice
from quietscan.physics.scanner import Kernel
from quietscan.seeds import derive_seed

WIDEST_MM = 3000  # the simulated detector, and its memory, grow with the field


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
        if any(isinstance(member.source, Scan) for member in members):
            from quietscan.cli.simulate_ct import lowered

            dose = self.dose or 1
            yield from lowered(members, stream, dose, self.kernel, self.seed, self.threads)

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
