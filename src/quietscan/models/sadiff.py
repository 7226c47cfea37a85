"""SADiff (Mazandarani et al., 2025), as we read its abstract: diffusion guided by the sinogram."""

from collections.abc import Sequence

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.detail import (
    compress,
    image_maps,
    image_noise,
    pad_sinogram,
    sinogram_maps,
    sinogram_noise,
)
from quietscan.models.blocks.diffusion import STEPS, GuidedDiffusion, Predicts
from quietscan.models.blocks.fbp import to_image
from quietscan.models.blocks.start import keep_variance, zero
from quietscan.models.blocks.time_unet import TimeUNet
from quietscan.physics.projections import Projections


class SinogramPrior(nn.Module):
    """A residual stack of 3×3 convolutions on line integrals (batch, 1, views, detectors)."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.margin = layers + 1
        self.body = nn.Sequential()
        for i in range(layers):
            self.body.extend([nn.Conv2d(width if i else 2, width, 3), nn.ReLU(inplace=True)])
        keep_variance(self)
        self.head = nn.Conv2d(width, 1, 3)
        zero(self.head)

    def forward(self, sinograms: Tensor) -> Tensor:
        noise = sinogram_noise(sinograms)
        maps = pad_sinogram(sinogram_maps(sinograms, noise), self.margin)
        features = self.body(maps.contiguous(memory_format=torch.channels_last))
        return sinograms + noise * self.head(features).float()


class SADiff(GuidedDiffusion):
    """Samples a full-dose image (batch, 1, H, W), given the low-dose one and its projections.

    A first network restores the sinogram, and its FBP guides the U-Net. Two arguments serve short
    trainings: IDDPM's `predicts` and `difference_scale`, which is here in units of the low-dose
    image's noise.
    """

    takes = "projections"
    diffuses = True  # but for the first phase of training, when the U-Net has learnt nothing yet

    def __init__(
        self,
        width: PositiveInt = 64,
        multipliers: Sequence[PositiveInt] = (1, 1, 2, 2, 4, 4),
        blocks: PositiveInt = 2,
        attention_levels: NonNegativeInt = 2,
        heads: PositiveInt = 4,
        sinogram_width: PositiveInt = 32,
        sinogram_layers: PositiveInt = 6,
        sampling_steps: int = STEPS,
        predicts: Predicts = "noise",
        difference_scale: PositiveFloat | None = None,
    ) -> None:
        unet = TimeUNet(4, [width * m for m in multipliers], blocks, attention_levels, heads)
        super().__init__(unet, sampling_steps, predicts, difference_scale)
        self.prior = SinogramPrior(sinogram_width, sinogram_layers)

    def guidance(self, x: Tensor, projections: Projections) -> tuple[Tensor, Tensor, Tensor]:
        """The restored sinogram's image; its detail, level and change from x; and x's noise."""
        estimate, noise = to_image(self.prior(projections.sinograms), projections), image_noise(x)
        guide = torch.cat([image_maps(estimate, noise), compress(x - estimate, noise)], 1)
        return estimate, guide, noise

    def forward(self, x: Tensor, projections: Projections) -> Tensor:
        guidance = self.guidance(x, projections)
        return self.sample(*guidance) if self.diffuses else guidance[0]


OBJECTIVE = "sadiff"
NETWORK = SADiff
