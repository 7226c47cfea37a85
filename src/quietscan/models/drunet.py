"""DRUNet: the residual U-Net of Zhang et al. (2021), which is told the level of the noise."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.residual_unet import ResidualBlock, ResidualUNet


class DRUNet(nn.Module):
    """Maps (batch, 3, H, W) in [0, 1] to the same, given σ (batch,) on that scale."""

    takes = "sigma"

    def __init__(
        self,
        width: Annotated[int, Field(ge=3)] = 64,
        levels: PositiveInt = 3,
        depth: PositiveInt = 4,
    ) -> None:
        super().__init__()
        self.unet = ResidualUNet(lambda c, _: ResidualBlock(c), 4, width, levels, depth)

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        noise_map = sigma.to(x).view(-1, 1, 1, 1).expand(len(x), *x.shape[2:], 1)
        return self.unet(torch.cat([x.movedim(1, -1), noise_map], -1).movedim(-1, 1))


NETWORK = DRUNet
OBJECTIVE = "charbonnier"
CAPTURABLE = True
