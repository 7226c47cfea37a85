"""Low-dose and full-dose pairs: a cohort's own where it has that dose, or else simulated."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field, model_validator

from quietscan.arguments import Settings
from quietscan.data.sources.catalogue import REAL_LOW_DOSE
from quietscan.data.stack import SPLITS, Slice, Split, Stack, like_batches
from quietscan.physics.dose import BATCH, lower_dose
from quietscan.physics.scanner import Scanner
from quietscan.seeds import derive_seed

Dose = Annotated[float, Field(gt=0, le=1)]
Size = Annotated[int, Field(ge=16, le=2048)]


class PairSet(Settings):
    """With `up_to`, each slice gets a dose of its own, log-uniform from `dose` up to that.

    With `simulated`, the dose is simulated even where the cohort has scans of its own at it.
    """

    cohort: str
    dose: Dose
    up_to: Dose | None = None
    splits: tuple[Split, ...] = SPLITS
    simulated: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.up_to is not None and self.up_to < self.dose:
            raise ValueError("up_to must not be below dose")
        return self

    def draw(self, seed: int) -> float:
        ratio = (self.up_to or self.dose) / self.dose
        return round(self.dose * ratio ** np.random.default_rng(seed).random(), 6)


def _resized(images: np.ndarray, size: int | None) -> np.ndarray:
    """(slices, H, W) with its longer side at `size`."""
    if size is None or size == max(images.shape[1:]):
        return images
    shape = [round(side * size / max(images.shape[1:])) for side in images.shape[1:]]
    stacked = torch.from_numpy(images)[:, None]
    return torch.nn.functional.interpolate(stacked, shape, mode="area")[:, 0].numpy()


def low_dose_folder(cohort: Path, dose: float) -> Path:
    return cohort / f"low-{dose:g}"


def _finished(
    rows: list[Slice], low: np.ndarray, full: np.ndarray, size: int | None
) -> Iterator[tuple[Slice, tuple[np.ndarray, np.ndarray]]]:
    low, full = _resized(low, size), _resized(full, size)
    height, width = full.shape[1:]
    pixel_mm = round(rows[0].pixel_mm * rows[0].width / width, 6)
    for k, row in enumerate(rows):
        new = {"height": height, "width": width, "pixel_mm": pixel_mm}
        yield row.model_copy(update=new), (low[k], full[k])


def real_pair(
    lows: Stack, index: int, cohort: Stack, partner: int, size: int | None
) -> Iterator[tuple[Slice, tuple[np.ndarray, np.ndarray]]]:
    """A slice of the cohort's own low dose, with the cohort's slice number `partner`."""
    row, images = lows.slices[index], (lows.image("low", index), cohort.image("full", partner))
    low, full = np.array(images, np.float32)[:, None]
    marked = row.model_copy(update={"source": row.source + REAL_LOW_DOSE})
    return _finished([marked], low, full, size)


def simulate_pairs(
    cohort: Stack, split: Split, pairs: PairSet, scanner: Scanner, size: int | None, seed: int
) -> Iterator[tuple[Slice, tuple[np.ndarray, np.ndarray]]]:
    """(low, full) for each slice of `split`. Noise is added before any resizing."""
    wanted = split if split in pairs.splits else None
    chosen = {
        (r.patient, r.slice): (r, i) for i, r in enumerate(cohort.slices) if r.split == wanted
    }
    folder = low_dose_folder(cohort.folder, pairs.dose)
    if folder.is_dir() and pairs.up_to is None and not pairs.simulated:
        own = Stack(folder)
        for index, row in enumerate(own.slices):
            if partner := chosen.pop((row.patient, row.slice), None):
                yield from real_pair(own, index, cohort, partner[1], size)
    for batch in like_batches(chosen.values(), BATCH):
        rows, indices = zip(*batch, strict=True)
        seeds = [derive_seed(seed, row.patient, row.slice) for row in rows]
        doses = [pairs.draw(derive_seed(stream, "dose")) for stream in seeds]
        full = np.stack([cohort.image("full", i) for i in indices]).astype(np.float32)
        low = np.maximum(lower_dose(full, rows[0].pixel_mm, doses, scanner, seeds), -1024)
        dosed = [row.model_copy(update={"dose": d}) for row, d in zip(rows, doses, strict=True)]
        yield from _finished(dosed, low, full, size)
