"""Pairs of sinograms, and the images that they reconstruct to."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field

from quietscan.arguments import Settings
from quietscan.data.layout import Layout
from quietscan.data.leaks import refuse_shared_scans, without_leaks
from quietscan.data.pairs import Dose, Size
from quietscan.data.sinogram_stack import write_sinograms
from quietscan.data.stack import Anatomy, Slice, Split, Stack, like_batches
from quietscan.physics.dose import BATCH
from quietscan.physics.fanbeam import shadow_mm
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections
from quietscan.physics.rescan import rescan
from quietscan.physics.scanner import DETECTOR_MM, SOURCE_MM, Kernel, Scanner
from quietscan.progress import progress
from quietscan.seeds import derive_seed

FROM_IMAGES = " (projected from images)"
FROM_SCANNER = " (scanner's projections)"
SCAN_FIELD_MM = 500.0  # the widest body that a clinical scanner sees whole
Origin = Literal["images", "projections"]
Pairs = Iterator[tuple[Slice, Sequence[np.ndarray]]]  # each row with its (low, full) sinograms


class Protocol(Settings):
    """One anatomy's dose and image width; its folder of DICOM-CT-PD files, and their slices."""

    dose: Dose
    field_mm: Annotated[float, Field(ge=50, le=SCAN_FIELD_MM)]
    projections: Path
    thickness_mm: Annotated[float, Field(ge=0.25, le=10)] = 3.0


Protocols = Annotated[dict[Anatomy, Protocol], Field(min_length=3)]


class Sampling(Settings):
    """The size of one scale's sinograms and images."""

    size: Size
    views: Annotated[int, Field(ge=4, le=10_000)]
    detectors: Annotated[int, Field(ge=8, le=10_000)]
    kernel: Kernel = "body"

    def geometry(self, protocols: Iterable[Protocol]) -> Geometry:
        """Its fan holds any body, and the corners of every image."""
        radius_mm = max([SCAN_FIELD_MM / 2, *(p.field_mm / math.sqrt(2) for p in protocols)])
        pitch_mm = shadow_mm(radius_mm, SOURCE_MM, DETECTOR_MM) / self.detectors
        return Geometry(**self.model_dump(), pitch_mm=round(pitch_mm, 6))


def relabelled(
    row: Slice, anatomy: Anatomy, protocol: Protocol, geometry: Geometry, how: str
) -> Slice:
    """The row as it stands in a stack of sinograms."""
    size = geometry.size
    new = {"height": size, "width": size, "pixel_mm": round(protocol.field_mm / size, 6)}
    return row.model_copy(
        update={**new, "anatomy": anatomy, "dose": protocol.dose, "source": row.source + how}
    )


def check_cohorts(cohorts: Iterable[Stack]) -> None:
    """One network learns from all anatomies, so a scan given for two must not cross the split."""
    cohorts = list(cohorts)
    slices = ((row, c.image("full", i)) for c in cohorts for i, row in enumerate(c.slices))
    deque(without_leaks(slices), maxlen=0)
    refuse_shared_scans(cohorts)


def projected(
    cohort: Stack,
    split: Split,
    anatomy: Anatomy,
    protocol: Protocol,
    scanner: Scanner,
    geometry: Geometry,
    seed: int,
) -> Pairs:
    """The sinograms of a cohort's full-dose images."""
    chosen = [(row, i) for i, row in enumerate(cohort.slices) if row.split == split]
    for batch in like_batches(chosen, BATCH):
        rows, indices = zip(*batch, strict=True)
        seeds = [derive_seed(seed, "sinogram noise", row.patient, row.slice) for row in rows]
        hu = np.stack([cohort.image("full", i) for i in indices])
        low, full = rescan(hu, rows[0].pixel_mm, geometry, protocol.dose, scanner, seeds)
        for k, row in enumerate(rows):
            yield relabelled(row, anatomy, protocol, geometry, FROM_IMAGES), (low[k], full[k])


def reconstructed(
    pairs: Pairs, geometry: Geometry
) -> Iterator[tuple[Slice, Sequence[np.ndarray], Sequence[np.ndarray]]]:
    """Each row with its (low, full) images, by the FBP that networks use, and its sinograms."""
    for batch in like_batches(pairs, BATCH // 2):
        rows, sinograms = zip(*batch, strict=True)
        stacked = torch.from_numpy(np.array(sinograms, np.float32))
        scan = Projections(stacked, geometry, tuple(row.pixel_mm for row in rows))
        yield from zip(rows, scan.reconstruct(stacked).numpy(), sinograms, strict=True)


def write_study(
    layout: Layout, geometry: Geometry, split: Split, pairs: Mapping[Anatomy, Pairs]
) -> None:
    """Write one split: a test set for each anatomy, and one set of all for the other splits."""
    everything = (pair for own in pairs.values() for pair in own)
    sets: Mapping = pairs if split == "test" else {"all": everything}
    for name, own in sets.items():
        made = progress(reconstructed(own, geometry), f"sinograms {split}/{name}")
        write_sinograms(layout.pairs(split, name), geometry, made)
