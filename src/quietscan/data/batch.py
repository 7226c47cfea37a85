"""Images as tensors, with all else that a network may be told about them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from quietscan.data.photo_stack import PhotoStack
from quietscan.data.sinogram_stack import SinogramStack
from quietscan.data.stack import Stack
from quietscan.models.context import Context, Tensors
from quietscan.physics.projections import Projections


@dataclass(frozen=True)
class Batch(Tensors):
    """Image pairs (batch, channels, H, W). With projections come the full dose's sinograms."""

    noisy: Tensor
    clean: Tensor
    context: Context
    clean_sinograms: Tensor | None = None


def context_of(stack: Stack, indices: Sequence[int], whole: bool = True) -> Context:
    """Projections belong only to images that are `whole`: not cropped, flipped or turned."""
    if isinstance(stack, PhotoStack):
        return Context(sigma=torch.full((len(indices),), stack.sigma / 255))
    rows, projections = [stack.slices[i] for i in indices], None
    if whole and isinstance(stack, SinogramStack):
        pixel_mm = tuple(row.pixel_mm for row in rows)
        projections = Projections(sinograms(stack, "low", indices), stack.geometry, pixel_mm)
    return Context(torch.tensor([row.dose for row in rows]), projections=projections)


def sinograms(stack: SinogramStack, name: str, indices: Sequence[int]) -> Tensor:
    return torch.from_numpy(np.stack([stack.sinogram(name, i) for i in indices]))[:, None]


def as_tensor(images: np.ndarray) -> Tensor:
    """Images (batch, H, W) or (batch, H, W, 3) as float32 (batch, channels, H, W)."""
    tensor = torch.from_numpy(np.require(images, np.float32, ["C", "W"]))
    return tensor[:, None] if tensor.ndim == 3 else tensor.permute(0, 3, 1, 2)


def as_images(tensor: Tensor) -> np.ndarray:
    """The inverse of `as_tensor`."""
    return tensor.permute(0, 2, 3, 1).squeeze(3).cpu().numpy()
