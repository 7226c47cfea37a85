"""Layer normalisation of feature maps."""

import torch
from torch import Tensor, nn


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of (batch, C, H, W); copies nothing when channels are last."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.movedim(1, -1)).movedim(-1, 1)


class BiasFreeNorm(nn.Module):
    """Restormer's norm for denoising: it divides by the channels' deviation and shifts nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        x = x.movedim(1, -1)
        # Several times faster on a CPU than `var` over so short an axis.
        variance = (x - x.mean(-1, keepdim=True)).square().mean(-1, keepdim=True)
        return (x * (variance + 1e-5).rsqrt() * self.weight).movedim(-1, 1)
