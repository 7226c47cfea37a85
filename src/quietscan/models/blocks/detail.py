"""Linear views of an image or a sinogram in which its noise is not drowned by its level."""

import torch
from torch import Tensor
from torch.nn import functional as F

# What counts as one unit of noise: 25 HU in a network's units, and 2% of a ray's photons.
IMAGE_UNIT, SINOGRAM_UNIT = 0.05, 0.02


def _detail(padded: Tensor) -> Tensor:
    """Each inner value less the binomial mean of its 3×3 neighbourhood."""
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    mean = (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16
    return padded[..., 1:-1, 1:-1] - mean


def pad_image(x: Tensor, margin: int) -> Tensor:
    """Zeros would be water, and so put an edge round the air."""
    return F.pad(x, [margin] * 4, "replicate")


def pad_sinogram(sinograms: Tensor, margin: int) -> Tensor:
    """Margins for (batch, C, views, detectors), in which the first view follows the last."""
    turn = F.pad(sinograms, (0, 0, margin, margin), "circular")
    return F.pad(turn, (margin, margin, 0, 0), "replicate")


def image_maps(x: Tensor) -> Tensor:
    """(batch, 1, H, W) to its detail and its level, (batch, 2, H, W), both of order 1."""
    return torch.cat([_detail(pad_image(x, 1)) / IMAGE_UNIT, x / 2], 1)


def sinogram_maps(sinograms: Tensor) -> Tensor:
    """The same for line integrals (batch, 1, views, detectors).

    Taken in float32, this keeps the noise that half precision would round off a large integral.
    """
    return torch.cat([_detail(pad_sinogram(sinograms, 1)) / SINOGRAM_UNIT, sinograms / 8], 1)
