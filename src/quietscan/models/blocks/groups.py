"""The frame of MambaIR, which OSSMDNet shares. Equations are OSSMDNet's."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from quietscan.models.blocks.hourglass import stem
from quietscan.models.blocks.local import Depthwise, Pointwise
from quietscan.models.blocks.mamba import CrossScan
from quietscan.models.blocks.norm import ChannelNorm
from quietscan.models.blocks.start import zero

RGB_MEAN = (0.4488, 0.4371, 0.4040)  # of DIV2K


def conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def local_block(width: int, hidden: int) -> nn.Module:
    """Eq. 11."""
    return nn.Sequential(conv(width, hidden), nn.GELU(), conv(hidden, width))


class PlanarMixer(nn.Module):
    """Two streams: one is scanned in four directions, and the other gates it. (batch, C, H, W)."""

    def __init__(self, width: int, inner: int, state: int, bias: bool) -> None:
        super().__init__()
        self.embed, self.gate = Pointwise(width, inner, bias), Pointwise(width, inner, bias)
        self.conv = Depthwise(inner)
        self.scan = CrossScan(inner, math.ceil(width / 16), state)
        self.norm = ChannelNorm(inner)
        self.out = Pointwise(inner, width, bias)

    def planar(self, x: Tensor) -> Tensor:
        scanned = self.scan(F.silu(self.conv(self.embed(x))))  # Eq. 13
        return self.norm(scanned) * F.silu(self.gate(x))

    def forward(self, x: Tensor) -> Tensor:
        return self.out(self.planar(x))


class ScaledSkip(nn.Module):
    """layers(LN(x)) + s·x, with one learned s per channel: the form of Eqs. 10 and 12."""

    def __init__(self, width: int, *layers: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(ChannelNorm(width), *layers)
        self.scale = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.branch(x), x, self.scale[:, None, None])


class Group(nn.Module):
    """Blocks and a 3×3 convolution, with a skip round them."""

    def __init__(self, width: int, blocks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.blocks, self.conv = nn.Sequential(*blocks), conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv(self.blocks(x))


class ResidualGroups(nn.Module):
    """Eqs. 7–9 at full resolution, on (batch, 3, H, W) in [0, 1]. A new one returns its input."""

    mean: Tensor

    def __init__(self, width: int, groups: Sequence[Sequence[nn.Module]]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(RGB_MEAN)[:, None, None], persistent=False)
        self.stem, self.first_norm = stem(width, True, colours=3), ChannelNorm(width)
        self.groups = nn.Sequential(*(Group(width, blocks) for blocks in groups))
        self.last_norm, self.fuse = ChannelNorm(width), conv(width, width)
        self.head = conv(width, 3)
        # The normalised deep features would drown the shallow ones, which are as faint as noise.
        zero(self.fuse)
        zero(self.head)

    def forward(self, x: Tensor) -> Tensor:
        shallow = self.stem(x - self.mean)  # Eq. 7
        deep = self.fuse(self.last_norm(self.groups(self.first_norm(shallow)))) + shallow  # Eq. 8
        return x + self.head(deep)  # Eq. 9
