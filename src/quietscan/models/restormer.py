"""Restormer: the transformer of Zamir et al. (2022), whose attention is between channels."""

from collections.abc import Sequence

import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.attention import TransposedAttention
from quietscan.models.blocks.hourglass import GatedConv, JoinedHourglass
from quietscan.models.blocks.norm import BiasFreeNorm


class Block(nn.Module):
    """Transposed attention, then the gated feed-forward network. (batch, C, H, W) to the same."""

    compilable = True

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(BiasFreeNorm(width), TransposedAttention(width, heads))
        self.feed = GatedConv(width, int(2.66 * width), F.gelu, BiasFreeNorm)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attend(x)
        return x + self.feed(x)


class Restormer(JoinedHourglass):
    """Maps (batch, 3, H, W) to the same. The number of heads doubles with each level, from one."""

    def __init__(
        self,
        width: PositiveInt = 48,
        encoder: Sequence[PositiveInt] = (4, 6, 6, 8),
        decoder: Sequence[NonNegativeInt] = (6, 6, 4, 4),
    ) -> None:
        super().__init__(lambda c, level: Block(c, 1 << level), 3, width, encoder, decoder, False)


NETWORK = Restormer
OBJECTIVE = "charbonnier"
CAPTURABLE = True
