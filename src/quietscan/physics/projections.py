"""A batch of sinograms that knows how to become images."""

from dataclasses import dataclass

import torch
from torch import Tensor

from quietscan.physics.fanbeam import FanBeam
from quietscan.physics.geometry import Geometry


def beam_of(geometry: Geometry, pixel_mm: float) -> FanBeam:
    g = geometry
    distances = {"source_mm": g.source_mm, "detector_mm": g.detector_mm, "pitch_mm": g.pitch_mm}
    return FanBeam(g.size, pixel_mm, g.views, g.detectors, **distances)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Projections:
    """`sinograms` are line integrals (batch, 1, views, detectors), each with a pixel size."""

    sinograms: Tensor
    geometry: Geometry
    pixel_mm: tuple[float, ...]

    def reconstruct(self, sinograms: Tensor) -> Tensor:
        """Images (batch, channels, size, size) in HU, by differentiable FBP."""
        size = self.geometry.size
        images = sinograms.new_empty((*sinograms.shape[:2], size, size), dtype=torch.float32)
        with torch.autocast(sinograms.device.type, enabled=False):
            for pixel_mm in dict.fromkeys(self.pixel_mm):
                alike = [i for i, own in enumerate(self.pixel_mm) if own == pixel_mm]
                beam = beam_of(self.geometry, pixel_mm)
                images[alike] = beam.fbp(sinograms[alike].float(), self.geometry.kernel)
        return images * (1000 / self.geometry.water_per_mm) - 1000
