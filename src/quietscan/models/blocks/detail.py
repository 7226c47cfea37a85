"""Views of an image or a sinogram in which its noise is not drowned by its level.

One network serves heads with a tenth of the noise of chests. So it reads detail, and writes its
correction, in units of each input's own noise.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

LEAST_IN_IMAGES = 6e-3  # 3 HU in a network's units; below it, FBP's ripple passes for noise
LEAST_IN_SINOGRAMS = 1e-3  # 0.1% of a ray's photons
LUNG, THIN_RAY = -1.0, 0.5  # below -500 HU, and through less than 26 mm of water
LINEAR_UP_TO = 4.0  # units of noise


def pad_image(x: Tensor, margin: int) -> Tensor:
    """Zeros would be water, and so put an edge round the air."""
    return F.pad(x, [margin] * 4, "replicate")


def pad_sinogram(sinograms: Tensor, margin: int) -> Tensor:
    """Margins for (batch, C, views, detectors), in which the first view follows the last."""
    turn = F.pad(sinograms, (0, 0, margin, margin), "circular")
    return F.pad(turn, (margin, margin, 0, 0), "replicate")


@torch.no_grad()
def _noise(x: Tensor, above: float, least: float) -> Tensor:
    """The deviation of white noise with the same median curvature, where x is `above`.

    Immerkær's (1996) filter is blind to ramps and straight edges, and the median to other edges.
    Air is left out, as it may be padding without noise.
    """
    curvature = pad_image(x, 1).diff(2, 2).diff(2, 3).abs() / (6 * 0.6745)
    inside = curvature.masked_fill(x <= above, torch.nan)
    median = torch.stack([one.nanmedian() for one in inside])
    return median.nan_to_num(0).clamp_min(least).view(-1, 1, 1, 1)


def image_noise(x: Tensor) -> Tensor:
    """(batch, 1, 1, 1) for images (batch, 1, H, W). FBP's noise, not being white, reads low."""
    return _noise(x, LUNG, LEAST_IN_IMAGES)


def sinogram_noise(sinograms: Tensor) -> Tensor:
    """(batch, 1, 1, 1) for line integrals (batch, 1, views, detectors)."""
    return _noise(sinograms, THIN_RAY, LEAST_IN_SINOGRAMS)


def damped(noise: Tensor, texture: float) -> Tensor:
    """The unit of a correction: `noise`, times Wiener's share of it beside `texture`.

    With a texture of 0 it is the noise itself. A briefly trained network cannot tell fine anatomy
    from weak noise, and needs more to do a head no harm.
    """
    return noise / (1 + (texture / noise).square())


def compress(differences: Tensor, noise: Tensor) -> Tensor:
    """In units of noise, with a soft limit: the edge of a skull is hundreds of them."""
    scaled = differences / noise
    return scaled * (1 + (scaled / LINEAR_UP_TO).square()).rsqrt()


def _detail(padded: Tensor) -> Tensor:
    """Each inner value less the binomial mean of its 3×3 neighbourhood."""
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    mean = (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16
    return padded[..., 1:-1, 1:-1] - mean


def image_maps(x: Tensor, noise: Tensor) -> Tensor:
    """(batch, 1, H, W) to its detail and its level, (batch, 2, H, W), both of order 1."""
    return torch.cat([compress(_detail(pad_image(x, 1)), noise), x / 2], 1)


def sinogram_maps(sinograms: Tensor, noise: Tensor) -> Tensor:
    """The same for line integrals (batch, 1, views, detectors).

    Taken in float32, this keeps the noise that half precision would round off a large integral.
    """
    return torch.cat([compress(_detail(pad_sinogram(sinograms, 1)), noise), sinograms / 8], 1)
