"""OSSMDNet, after the equations of its paper. Maps are (batch, C, H, W)."""

import math

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.attention import ChannelAttention
from quietscan.models.blocks.groups import PlanarMixer, ResidualGroups, ScaledSkip, local_block
from quietscan.models.blocks.local import channel_means
from quietscan.models.blocks.mamba import CrossScan
from quietscan.models.blocks.start import zero


class OSSModule(PlanarMixer):
    """Eqs. 13–14: four scans over the pixels, then two over the channels of their pooled result.

    Eq. 14 as printed rescales the gate, F_O2, and so keeps nothing of the spatial scans but their
    means. Here it rescales the gated scans, F_OP · F_O2.
    """

    def __init__(self, width: int, state: int = 16, expand: int = 1) -> None:
        inner = expand * width
        super().__init__(width, inner, state, bias=True)
        self.channel_scan = CrossScan(1, math.ceil(width / 16), state, directions=2)
        self.channel_norm = nn.LayerNorm(inner)
        zero(self.channel_norm)  # or about one channel in six would start with its sign flipped

    def channel_gains(self, means: Tensor) -> Tensor:
        """F_OC from the pooled map, both (batch, E). The channels are the steps of the scans."""
        return self.channel_norm(self.channel_scan(F.silu(means)[:, None, None]).flatten(1))

    def forward(self, x: Tensor) -> Tensor:
        planar = self.planar(x)
        gains = self.channel_gains(channel_means(planar))
        # Eq. 14. Scaling the 1×1 convolution's weights, not the map, saves a pass over the pixels.
        weights = torch.addcmul(self.out.weight, self.out.weight, gains[:, None])
        mixed = torch.baddbmm(self.out.bias, planar.flatten(2).mT, weights.mT)
        return mixed.unflatten(1, x.shape[2:]).movedim(-1, 1)


class DFEM(nn.Module):
    """The deep feature extraction module of Eqs. 10–12. A part that is None is ablated."""

    compilable = True

    def __init__(
        self, width: int, oss: nn.Module | None, lrb: nn.Module | None, ca: nn.Module | None
    ) -> None:
        super().__init__()
        refiners = [part for part in (lrb, ca) if part is not None]
        self.mix = nn.Identity() if oss is None else ScaledSkip(width, oss)  # Eq. 10
        self.refine = ScaledSkip(width, *refiners) if refiners else nn.Identity()  # Eq. 12

    def forward(self, x: Tensor) -> Tensor:
        return self.refine(self.mix(x))


class OSSMDNet(ResidualGroups):
    """`groups` DFEGs of `depth` DFEMs each, on (batch, 3, H, W) in [0, 1].

    Table 4 turns off `oss` (v1), `channel_attention` (v2), `local`, the LRB (v3), or `stacked`,
    which leaves one DFEM in each group (v4).
    """

    def __init__(
        self,
        width: PositiveInt = 64,
        groups: PositiveInt = 6,
        depth: PositiveInt = 6,
        state: PositiveInt = 16,
        expand: PositiveInt = 1,
        squeeze: PositiveInt = 30,
        oss: bool = True,
        channel_attention: bool = True,
        local: bool = True,
        stacked: bool = True,
    ) -> None:
        def module() -> DFEM:
            return DFEM(
                width,
                OSSModule(width, state, expand) if oss else None,
                local_block(width, width) if local else None,
                ChannelAttention(width, squeeze) if channel_attention else None,
            )

        depth = depth if stacked else 1
        super().__init__(width, [[module() for _ in range(depth)] for _ in range(groups)])
        self.width, self.depth, self.state, self.expand = width, depth, state, expand
        self.oss, self.channel_attention, self.local = oss, channel_attention, local


NETWORK = OSSMDNet
OBJECTIVE = "charbonnier"
CAPTURABLE = True
