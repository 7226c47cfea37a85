"""Images as tensors, with all else that a network may be told about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from quietscan.data.photo_stack import PhotoStack
from quietscan.data.sinogram_stack import SinogramStack
from quietscan.data.stack import Stack
from quietscan.physics.projections import Projections


def _moved(value: Any, move: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(value, Known | Batch | Projections):
        return replace(value, **{name: _moved(v, move) for name, v in vars(value).items()})
    return move(value) if isinstance(value, Tensor) else value


@dataclass(frozen=True)
class Known:
    """A network whose `takes` names one of these is called with it as its second argument.

    `dose` (batch,) is a fraction of the full dose, `sigma` (batch,) the noise's deviation as a
    fraction of white, and `projections` what the noisy images were reconstructed from.
    """

    dose: Tensor | None = None
    sigma: Tensor | None = None
    projections: Projections | None = None

    @classmethod
    def of(cls, stack: Stack, indices: Sequence[int], whole: bool = True) -> Self:
        """Projections belong only to images that are `whole`: not cropped, flipped or turned."""
        if isinstance(stack, PhotoStack):
            return cls(sigma=torch.full((len(indices),), stack.sigma / 255))
        rows, projections = [stack.slices[i] for i in indices], None
        if whole and isinstance(stack, SinogramStack):
            pixel_mm = tuple(row.pixel_mm for row in rows)
            projections = Projections(sinograms(stack, "low", indices), stack.geometry, pixel_mm)
        return cls(torch.tensor([row.dose for row in rows]), projections=projections)

    def moved(self, move: Callable[[Tensor], Tensor]) -> Self:
        return _moved(self, move)


@dataclass(frozen=True)
class Batch:
    """Image pairs (batch, channels, H, W). With projections come the full dose's sinograms."""

    noisy: Tensor
    clean: Tensor
    known: Known
    clean_sinograms: Tensor | None = None

    def moved(self, move: Callable[[Tensor], Tensor]) -> Self:
        return _moved(self, move)


def sinograms(stack: SinogramStack, name: str, indices: Sequence[int]) -> Tensor:
    return torch.from_numpy(np.stack([stack.sinogram(name, i) for i in indices]))[:, None]


def as_tensor(images: np.ndarray) -> Tensor:
    """Images (batch, H, W) or (batch, H, W, 3) as float32 (batch, channels, H, W)."""
    tensor = torch.from_numpy(np.require(images, np.float32, ["C", "W"]))
    return tensor[:, None] if tensor.ndim == 3 else tensor.permute(0, 3, 1, 2)


def as_images(tensor: Tensor) -> np.ndarray:
    """The inverse of `as_tensor`."""
    return tensor.permute(0, 2, 3, 1).squeeze(3).cpu().numpy()
