"""Repeated scans of the phantom that look like a study's training pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
import torch
from torch import Tensor

from quietscan.data.sinogram_stack import SinogramStack
from quietscan.data.stack import Stack
from quietscan.evaluation.metrics import SOFT_TISSUE
from quietscan.evaluation.quality import phantom
from quietscan.models.context import Context
from quietscan.physics.dose import scanner_pitch_mm
from quietscan.physics.geometry import Geometry
from quietscan.physics.photons import incident_photons
from quietscan.physics.projections import Projections, beam_of
from quietscan.physics.scanner import Scanner
from quietscan.seeds import derive_seed

RAYS_PER_CELL = 3
MARGIN_MM = 10  # keeps a network's padding away from what is measured
NOISE_SLICES, CALIBRATION_SCANS = 32, 4


@dataclass(frozen=True)
class Protocol:
    """`noise_hu` is the deviation in the measured square, and `scanner` shapes the beam.

    Each of the pixels, `pixel_mm` wide, is the mean of `binning`² that `geometry` reconstructs.
    """

    geometry: Geometry
    scanner: Scanner
    pixel_mm: float
    dose: float
    noise_hu: float
    binning: int = 1

    @property
    def size(self) -> int:
        return self.geometry.size // self.binning

    def reconstruct(self, sinograms: Sequence[np.ndarray]) -> np.ndarray:
        """(scans, size, size) in HU. On a CPU, sixteen take hardly longer than one."""
        tensor = torch.from_numpy(np.array(sinograms))[None]
        images = self.projections(tensor).reconstruct(tensor)
        return torch.nn.functional.avg_pool2d(images, self.binning)[0].numpy()

    def projections(self, sinograms: Tensor) -> Projections:
        return Projections(sinograms, self.geometry, (self.pixel_mm / self.binning,))


def _added_noise(pairs: Stack, index: int) -> float:
    low, full = pairs.pair(index)
    soft = (full > SOFT_TISSUE[0]) & (full < SOFT_TISSUE[1])
    return float(np.std(low[soft].astype(np.float64) - full[soft])) if soft.any() else 0.0


def protocol_of(pairs: Stack, scanner: Scanner, scanned_mm: float | None = None) -> Protocol:
    """The median pixel, dose and soft-tissue noise of the abdomens in `pairs`, or of what it has.

    Images that were resized had pixels of `scanned_mm` when their noise was added.
    """
    anatomy = min(row.anatomy for row in pairs.slices)
    indices = [i for i, row in enumerate(pairs.slices) if row.anatomy == anatomy]
    pixel_mm = median(pairs.slices[i].pixel_mm for i in indices)
    dose = median(pairs.slices[i].dose for i in indices)
    added = median(_added_noise(pairs, i) for i in indices[:: -(-len(indices) // NOISE_SLICES)])
    # The reference has noise too: `dose` of the low-dose image's variance.
    noise_hu = added / math.sqrt(1 - dose) if dose < 1 else 0.0
    if isinstance(pairs, SinogramStack):
        return Protocol(pairs.geometry, scanner, pixel_mm, dose, noise_hu)
    binning = max(1, round(pixel_mm / (scanned_mm or pixel_mm)))
    size = 16 * math.ceil((phantom.SIDE + 2 * max(MARGIN_MM, pixel_mm)) / pixel_mm / 16)
    shared = scanner.model_dump(include=set(Geometry.model_fields))
    geometry = Geometry(size=size * binning, pitch_mm=scanner_pitch_mm(scanner), **shared)
    return Protocol(geometry, scanner, pixel_mm, dose, noise_hu, binning)


def unfit(protocol: Protocol) -> str | None:
    """Why the phantom cannot be measured with this protocol, if it cannot."""
    field_mm = protocol.size * protocol.pixel_mm
    if field_mm < phantom.SIDE + 2 * protocol.pixel_mm:
        return f"its images are {field_mm:.0f} mm wide, too narrow for the phantom's inserts"
    return None if protocol.noise_hu else "its training pairs have no noise in soft tissue"


class Scans:
    """`count` draws of the noise, each added to water alone and to the filled phantom."""

    def __init__(self, protocol: Protocol, count: int, seed: int) -> None:
        self.protocol, self.count = protocol, count
        g, size, pixel_mm = protocol.geometry, protocol.size, protocol.pixel_mm
        rays = phantom.positions(RAYS_PER_CELL * g.detectors, g.pitch_mm / RAYS_PER_CELL)
        self._clean = [
            (phantom.water_paths(discs, g.views, rays, g.source_mm, g.detector_mm) * g.water_per_mm)
            .reshape(g.views, g.detectors, -1)
            .mean(axis=2, dtype=np.float32)
            for discs in ([phantom.WATER], phantom.filled(size, pixel_mm))
        ]
        water, offsets_mm = self._clean[0], beam_of(g, pixel_mm / protocol.binning).offsets_mm
        counts = incident_photons(water, offsets_mm.numpy(), protocol.scanner) * np.exp(-water)
        deviation = (counts**-0.5).astype(np.float32)

        def draw(*name: str | int) -> np.ndarray:
            rng = np.random.default_rng(derive_seed(seed, *name))
            return deviation * rng.standard_normal(deviation.shape, np.float32)

        trials = protocol.reconstruct([draw("level", i) for i in range(CALIBRATION_SCANS)])
        level = protocol.noise_hu / float(phantom.measured(trials, pixel_mm).std())
        self._noise = [level * draw("scan", i) for i in range(count)]
        clean, noise = np.split(protocol.reconstruct(self._clean + self._noise), [len(self._clean)])
        noise += 1000  # FBP is linear, and gives −1000 HU for nothing
        self._images = [np.maximum(image + noise, Stack.limits[0]) for image in clean]

    def scan(self, index: int, filled: bool) -> tuple[np.ndarray, Context]:
        """The image in HU, and all else that a network may be told."""
        sinogram = torch.from_numpy(self._clean[filled] + self._noise[index])[None, None]
        dose = torch.tensor([self.protocol.dose])
        context = Context(dose, projections=self.protocol.projections(sinogram))
        return self._images[filled][index].copy(), context
