"""Fan-beam projection, its adjoint and filtered back-projection."""

import math
from numbers import Integral

import torch
from torch import Tensor

from quietscan.errors import QuietscanError
from quietscan.ops.projector.api import Backend, gather, spread
from quietscan.ops.projector.rays import Rays
from quietscan.physics.ramp import ramp_filter
from quietscan.physics.scanner import DETECTOR_MM, SOURCE_MM, Kernel


def shadow_mm(radius_mm: float, source_mm: float, detector_mm: float) -> float:
    """The width of the shadow that a centred disc casts on a flat detector."""
    return 2 * detector_mm * math.tan(math.asin(radius_mm / source_mm))


class FanBeam:
    """A full turn of a fan beam with a flat detector, around an image of `size` x `size` pixels.

    Images are (..., size, size) in 1/mm and sinograms (..., views, detectors) without unit. Every
    method is differentiable and works in float32, or in float64 for such input.

    x runs along a row and y down a column, from the image's centre. In view v the source is at
    `source_mm` * (cos β, sin β) with β = 2πv / views. The detector is centred, `detector_mm` from
    the source, and its cells are `pitch_mm` apart along (-sin β, cos β). By default it just covers
    the image's corners.

    `backend` is `numba`, `triton` or `reference`. `auto` takes the first for float32 on the CPU,
    the second for float32 on CUDA, and plain PyTorch otherwise, whose sums on CUDA repeat exactly
    only under `torch.use_deterministic_algorithms`. Numba works on 16 slices at once, so one costs
    nearly as much. No back end keeps an image or a sinogram for the backward pass.
    """

    def __init__(
        self,
        size: int,
        pixel_mm: float,
        views: int,
        detectors: int,
        *,
        source_mm: float = SOURCE_MM,
        detector_mm: float = DETECTOR_MM,
        pitch_mm: float | None = None,
        backend: Backend = "auto",
    ) -> None:
        for name, count in {"size": size, "views": views, "detectors": detectors}.items():
            if not isinstance(count, Integral) or count < 1:
                raise QuietscanError(f"FanBeam: {name} must be a whole number above 0, not {count}")
        lengths = {"pixel_mm": pixel_mm, "source_mm": source_mm, "detector_mm": detector_mm}
        for name, length in {**lengths, "pitch_mm": pitch_mm}.items():
            if length is not None and not 0 < length < math.inf:
                raise QuietscanError(f"FanBeam: {name} must be a length above 0, not {length}")
        radius_mm = size * pixel_mm / math.sqrt(2)
        if radius_mm >= source_mm:
            raise QuietscanError(
                f"FanBeam: the image's corners are {radius_mm:.0f} mm from the axis, so the source "
                f"at {source_mm:g} mm would pass through it; raise source_mm and detector_mm"
            )
        self.size, self.views, self.detectors = int(size), int(views), int(detectors)
        self.pixel_mm, self.source_mm, self.detector_mm = map(float, lengths.values())
        self.pitch_mm = float(pitch_mm or shadow_mm(radius_mm, source_mm, detector_mm) / detectors)
        self.backend = backend

    def project(self, image: Tensor) -> Tensor:
        """Line integrals from the source to each cell's centre."""
        images = _as_batch(image, "image", (self.size, self.size))
        sinograms = spread(images * self.pixel_mm, self._rays(fbp=False), self.backend)
        return sinograms.view(*image.shape[:-2], self.views, self.detectors)

    def backproject(self, sinogram: Tensor) -> Tensor:
        """The adjoint of `project`."""
        sinograms = _as_batch(sinogram, "sinogram", (self.views, self.detectors))
        images = gather(sinograms, self._rays(fbp=False), self.backend) * self.pixel_mm
        return images.view(*sinogram.shape[:-2], self.size, self.size)

    def fbp(self, sinogram: Tensor, kernel: Kernel = "ramp") -> Tensor:
        """The image that has these line integrals, by filtered back-projection."""
        sinograms = _as_batch(sinogram, "sinogram", (self.views, self.detectors))
        cosines = torch.cos(torch.atan(self.cells_mm / self.detector_mm))
        axis_pitch_mm = self.pitch_mm * self.source_mm / self.detector_mm
        weights = (cosines * (math.pi / self.views / axis_pitch_mm)).to(sinograms)
        if len(sinograms):
            # One slice at a time stays in the CPU's cache, and is rounded alike in any batch.
            parts = sinograms.split(1) if sinograms.is_cpu else [sinograms]
            sinograms = torch.cat([ramp_filter(part * weights, kernel) for part in parts])
        images = gather(sinograms, self._rays(fbp=True), self.backend)
        return images.view(*sinogram.shape[:-2], self.size, self.size)

    @property
    def cells_mm(self) -> Tensor:
        """(detectors,): where each cell's centre lies on the detector, in float64."""
        cells = torch.arange(self.detectors, dtype=torch.float64)
        return (cells - (self.detectors - 1) / 2) * self.pitch_mm

    @property
    def offsets_mm(self) -> Tensor:
        """(detectors,): how far each cell's ray passes from the axis, signed like `cells_mm`."""
        return self.source_mm * torch.sin(torch.atan(self.cells_mm / self.detector_mm))

    def _rays(self, fbp: bool) -> Rays:
        source, focal = self.source_mm / self.pixel_mm, self.detector_mm / self.pitch_mm
        return Rays(self.size, self.views, self.detectors, source, focal, fbp)


def _as_batch(tensor: Tensor, what: str, shape: tuple[int, int]) -> Tensor:
    if tensor.shape[-2:] != shape:
        raise QuietscanError(
            f"FanBeam: the {what} has shape {tuple(tensor.shape)}, which must end in {shape}"
        )
    return tensor.reshape(-1, *shape).to(torch.promote_types(tensor.dtype, torch.float32))
