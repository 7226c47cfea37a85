"""Bicubic enlargement whose gradient repeats exactly on a GPU, which `interpolate`'s does not."""

import torch
import torch.nn.functional as F
from torch import Tensor

REACH = 2  # pixels to each side


def _cubic(distance: float, a: float = -0.75) -> float:
    """Keys' kernel, with PyTorch's `a`."""
    if distance <= 1:
        return ((a + 2) * distance - (a + 3)) * distance**2 + 1
    return a * (distance - 1) * (distance - 2) ** 2 if distance < 2 else 0.0


def enlarge(x: Tensor, factor: int) -> Tensor:
    """`F.interpolate(x, scale_factor=factor, mode="bicubic")`, as sums of shifted copies of x."""
    x = F.pad(x, [REACH] * 4, "replicate")
    centres = [REACH + (phase + 0.5) / factor - 0.5 for phase in range(factor)]
    for axis in (2, 3):
        size = x.shape[axis] - 2 * REACH
        shifted = [x.narrow(axis, shift, size) for shift in range(2 * REACH + 1)]
        phases = []
        for centre in centres:
            first, *others = (_cubic(abs(centre - k)) * copy for k, copy in enumerate(shifted))
            phases.append(sum(others, first))
        x = torch.stack(phases, axis + 1).flatten(axis, axis + 1)
    return x
