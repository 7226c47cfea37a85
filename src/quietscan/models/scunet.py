"""SCUNet: the Swin-Conv U-Net of Zhang et al. (2023)."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from quietscan.errors import QuietscanError
from quietscan.models.blocks.local import Pointwise
from quietscan.models.blocks.residual_unet import ResidualBlock, ResidualUNet
from quietscan.models.blocks.start import zero
from quietscan.models.blocks.windows import SwinBlock


class SwinConvBlock(nn.Module):
    """Half the channels take a residual block and half a Swin block. (batch, C, H, W)."""

    compilable = True

    def __init__(self, width: int, heads: int, window: int, shift: int) -> None:
        super().__init__()
        self.split, self.merge = Pointwise(width, width), Pointwise(width, width)
        self.conv = ResidualBlock(width // 2)
        self.swin = SwinBlock(width // 2, heads, window, shift)
        zero(self.merge)

    def forward(self, x: Tensor) -> Tensor:
        local, windowed = self.split(x).chunk(2, 1)
        return x + self.merge(torch.cat([self.conv(local), self.swin(windowed)], 1))


class SCUNet(ResidualUNet):
    """Maps (batch, 3, H, W) in [0, 1] to the same. A head is `width` / 2 channels wide."""

    def __init__(
        self,
        width: PositiveInt = 64,
        levels: PositiveInt = 3,
        depth: PositiveInt = 4,
        window: PositiveInt = 8,
    ) -> None:
        if width < 4 or width % 2:
            raise QuietscanError(f"scunet: width is {width}; give an even number, at least 4")

        def block(channels: int, place: int) -> nn.Module:
            return SwinConvBlock(channels, channels // width, window, place % 2 * (window // 2))

        super().__init__(block, 3, width, levels, depth)


NETWORK = SCUNet
OBJECTIVE = "charbonnier"
CAPTURABLE = True
