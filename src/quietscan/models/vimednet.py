"""ViMEDNet (Huang, Zhong and Wei, 2024), as we read its abstract: no code or sizes are public."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.mamba import SpatialSSM
from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import see_detail, zero, zero_biases


class MixedStateSpace(nn.Module):
    """A residual block that shares its channels out. (batch, C, H, W) to the same shape.

    A quarter go to a depthwise convolution, a quarter to max-pooling and half to a four-way
    selective scan; a pointwise network then mixes them.
    """

    compilable = True

    def __init__(self, width: int, state: int, expand: int) -> None:
        super().__init__()
        quarter = width // 4
        self.shares = [quarter, quarter, width - 2 * quarter]
        self.local = nn.Conv2d(quarter, quarter, 3, padding=1, groups=quarter)
        self.scan = SpatialSSM(self.shares[-1], state=state, expand=expand, directions=4)
        self.mix = nn.Sequential(
            nn.Conv2d(width, 2 * width, 1), nn.GELU(), nn.Conv2d(2 * width, width, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        a, b, c = x.split(self.shares, 1)
        branches = [self.local(a), F.max_pool2d(b, 3, stride=1, padding=1), self.scan(c)]
        return x + self.mix(torch.cat(branches, 1))


class ViMEDNet(nn.Module):
    """An encoder-decoder of mixed blocks with added skips. (batch, 1, H, W) to the same shape.

    The resolution is halved `levels` times, and each stage has `depth` blocks.
    """

    def __init__(
        self, width: int = 48, levels: int = 3, depth: int = 2, state: int = 16, expand: int = 2
    ) -> None:
        super().__init__()

        def stage(c: int) -> nn.Sequential:
            return nn.Sequential(*(MixedStateSpace(c, state, expand) for _ in range(depth)))

        widths = [width * 2**level for level in range(levels + 1)]
        steps = list(pairwise(widths))
        self.stem = nn.Conv2d(1, width, 3, padding=1)
        self.encoder = nn.ModuleList(stage(a) for a, _ in steps)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 4, stride=2, padding=1) for a, b in steps)
        self.bottleneck = stage(widths[-1])
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, stride=2) for a, b in reversed(steps))
        self.decoder = nn.ModuleList(stage(a) for a, _ in reversed(steps))
        self.head = nn.Conv2d(width, 1, 3, padding=1)
        zero_biases(self)
        see_detail(self.stem)
        zero(self.head)

    def forward(self, x: Tensor) -> Tensor:
        h, w = x.shape[-2:]
        y = self.stem(pad_to_multiple(x, 2 ** len(self.down)))
        skips = []
        for stage, down in zip(self.encoder, self.down, strict=True):
            skips.append(stage(y))
            y = down(skips[-1])
        y = self.bottleneck(y)
        for up, stage in zip(self.up, self.decoder, strict=True):
            y = stage(up(y) + skips.pop())
        return x + self.head(y)[..., :h, :w]


NETWORK = ViMEDNet
CAPTURABLE = True
