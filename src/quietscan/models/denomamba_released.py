"""DenoMamba as its authors released it: two raster scans a block, and none along channels."""

from collections.abc import Sequence

import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.fusion import ConvFusion
from quietscan.models.blocks.hourglass import GatedConv, JoinedHourglass
from quietscan.models.blocks.mamba import SpatialSSM
from quietscan.models.blocks.norm import ChannelNorm


class RasterConv(nn.Conv2d):
    """Mamba's causal depthwise convolution of width 4, along the pixels in row order."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, (1, 4), padding=(0, 3), groups=width)

    def forward(self, input: Tensor) -> Tensor:
        row = input.movedim(1, -1).flatten(1, 2)[:, None].movedim(-1, 1)
        return super().forward(row)[:, :, 0, :-3].unflatten(2, input.shape[2:])


def _mamba(width: int, state: int) -> nn.Module:
    """The original Mamba layer behind two norms."""
    layer = SpatialSSM(width, state)
    layer.conv = RasterConv(2 * width)
    return nn.Sequential(ChannelNorm(width), layer)


class Block(nn.Module):
    """Fuses a Mamba, a Mamba followed by the gated network, and the input. No residuals."""

    compilable = True

    def __init__(self, width: int, state: int) -> None:
        super().__init__()
        self.spatial = _mamba(width, state)
        gated = GatedConv(width, int(2.66 * width), F.gelu)
        self.channel = nn.Sequential(_mamba(width, state), gated)
        self.cfm = ConvFusion(width, [1 / 3, 1 / 3, 1])

    def forward(self, x: Tensor) -> Tensor:
        return self.cfm([self.spatial(x), self.channel(x), x])


class ReleasedDenoMamba(JoinedHourglass):
    """Restormer's hourglass with concatenated skips, on (batch, 1, H, W)."""

    def __init__(
        self,
        width: PositiveInt = 48,
        encoder: Sequence[PositiveInt] = (4, 6, 6, 8),
        decoder: Sequence[PositiveInt] = (6, 6, 4, 2),
        state: PositiveInt = 16,
        checkpoint: bool = False,
    ) -> None:
        super().__init__(lambda c, _: Block(c, state), 1, width, encoder, decoder, checkpoint)


NETWORK = ReleasedDenoMamba
CAPTURABLE = True
