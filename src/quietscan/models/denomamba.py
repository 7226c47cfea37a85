"""DenoMamba, after the equations of its paper. Maps are (batch, C, H, W)."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from quietscan.errors import QuietscanError
from quietscan.models.blocks.attention import GlobalAttention, TransposedAttention
from quietscan.models.blocks.bicubic import enlarge
from quietscan.models.blocks.fusion import ConvFusion
from quietscan.models.blocks.hourglass import GatedConv, Stage, down, head, stem, up
from quietscan.models.blocks.local import Pointwise
from quietscan.models.blocks.mamba import ChannelSSM, SpatialSSM
from quietscan.models.blocks.norm import ChannelNorm
from quietscan.models.blocks.padding import pad_to_multiple


class Transformer(nn.Module):
    """What Table 5 puts in an SSM module's place: attention, then an MLP; no outer residual."""

    def __init__(self, width: int, attention: nn.Module) -> None:
        super().__init__()
        self.attend = nn.Sequential(ChannelNorm(width), attention)
        self.mlp = nn.Sequential(
            ChannelNorm(width), Pointwise(width, 4 * width), nn.GELU(), Pointwise(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        update = self.attend(x)
        return update + self.mlp(x + update)


class FuseSSM(nn.Module):
    """Eqs. 4–16: spatial, channel and identity paths, fused. A part that is None is ablated."""

    compilable = True

    def __init__(
        self,
        width: int,
        spatial: nn.Module | None,
        channel: nn.Module | None,
        gcn: bool,
        identity: bool,
        cfm: bool,
        conditioned: bool,
    ) -> None:
        super().__init__()
        self.spatial, self.channel, self.identity = spatial, channel, identity
        self.gcn = GatedConv(width, width, F.relu) if gcn and channel is not None else None
        paths = (spatial is not None) + (channel is not None) + identity
        if not paths:
            raise QuietscanError("DenoMamba needs at least one of spatial, channel and identity")
        self.cfm = ConvFusion(width, [1 / paths] * paths) if cfm else None
        self.dose_gain = nn.Parameter(torch.zeros(2, width, 1, 1)) if conditioned else None

    def forward(self, z: Tensor, level: Tensor | None) -> Tensor:
        if self.dose_gain is not None and level is not None:
            z = torch.addcmul(level * self.dose_gain[0], z, 1 + level * self.dose_gain[1])
        paths = []
        if self.spatial is not None:
            paths.append(z + self.spatial(z))  # Eq. 11
        if self.channel is not None:
            mixed = z + self.channel(z)  # Eq. 14
            paths.append(mixed if self.gcn is None else mixed + self.gcn(mixed))  # Eq. 16
        if self.identity:
            paths.append(z)
        # Each path carries z, so a plain sum would triple it in every block.
        return sum(paths[1:], paths[0]) / len(paths) if self.cfm is None else self.cfm(paths)


def _depths(blocks: Sequence[int], stages: int, factor: float) -> list[int]:
    """Blocks per level, shallowest first. The last level but one is dropped or repeated."""
    upper = [blocks[max(0, min(k, len(blocks) - 2))] for k in range(stages - 1)]
    return [math.ceil(count * factor) for count in (*upper, blocks[-1])]


class DenoMamba(nn.Module):
    """The hourglass of Eqs. 2–3, on (batch, 1, H, W).

    Table 5: `mixer`, with `downsample` (a factor) or `tile` (pixels); a ViT's tokens are `token`
    pixels wide. Table 6: `spatial`, `channel`, `cfm`, `gcn` and `identity`. Table 7: `stages`, and
    `width_factor` and `depth_factor`, which scale `width`, `encoder` and `decoder`.
    With `dose_conditioned`, `forward` takes each image's dose fraction, which scales and shifts the
    input of every block. `checkpoint` trades a second forward pass for memory.
    """

    def __init__(
        self,
        width: PositiveInt = 48,
        encoder: Sequence[PositiveInt] = (4, 6, 6, 8),
        decoder: Sequence[PositiveInt] = (6, 6, 4, 2),
        state: PositiveInt = 16,
        expand: PositiveInt = 2,
        mixer: Literal["ssm", "vit", "efficient"] = "ssm",
        downsample: PositiveInt = 1,
        tile: PositiveInt | None = None,
        token: PositiveInt = 1,
        spatial: bool = True,
        channel: bool = True,
        cfm: bool = True,
        gcn: bool = True,
        identity: bool = True,
        stages: PositiveInt | None = None,
        width_factor: PositiveFloat = 1.0,
        depth_factor: PositiveFloat = 1.0,
        dose_conditioned: bool = False,
        checkpoint: bool = False,
    ) -> None:
        super().__init__()
        if len(encoder) != len(decoder):
            raise QuietscanError("DenoMamba's encoder and decoder must list equally many stages")
        stages = stages or len(encoder)
        self.widths = [2 * round(width * width_factor / 2) << k for k in range(stages)]
        self.encoder_depths = _depths(encoder, stages, depth_factor)
        # The decoder lists its deepest level first and ends with a refinement stage.
        self.decoder_depths = _depths([decoder[-1], *decoder[-2::-1]], stages, depth_factor)[::-1]
        self.decoder_widths = [*self.widths[-2::-1], self.widths[0]]
        self.state, self.expand = state, expand
        self.downsample, self.tile = downsample, tile
        self.takes = "dose" if dose_conditioned else None

        def module(ssm: Callable[..., nn.Module], channels: int) -> nn.Module:
            heads = channels // self.widths[0]
            if mixer == "vit":
                return Transformer(channels, GlobalAttention(channels, heads, token))
            if mixer == "efficient":
                return Transformer(channels, TransposedAttention(channels, heads))
            return ssm(channels, state, expand)

        def stage(channels: int, depth: int) -> Stage:
            blocks = [
                FuseSSM(
                    channels,
                    module(SpatialSSM, channels) if spatial else None,
                    module(ChannelSSM, channels) if channel else None,
                    *(gcn, identity, cfm, dose_conditioned),
                )
                for _ in range(depth)
            ]
            return Stage(blocks, checkpoint)

        self.stem = stem(self.widths[0], bias=True)
        self.encoder = nn.ModuleList(map(stage, self.widths, self.encoder_depths))
        self.down = nn.ModuleList(map(down, self.widths[:-1]))
        self.up = nn.ModuleList(map(up, self.widths[:0:-1]))
        self.decoder = nn.ModuleList(map(stage, self.decoder_widths, self.decoder_depths))
        self.head = head(self.widths[0])

    def hourglass(self, x: Tensor, level: Tensor | None) -> Tensor:
        z = self.stem(pad_to_multiple(x, 1 << len(self.down)))
        skips = [z]
        for stage, shrink in zip(self.encoder, self.down, strict=False):  # Eq. 2
            skips.append(stage(z, level))
            z = shrink(skips[-1])
        z = self.encoder[-1](z, level)
        for stage, grow in zip(self.decoder, self.up, strict=False):  # Eq. 3
            z = stage(grow(z) + skips.pop(), level)
        z = self.decoder[-1](z + skips.pop(), level)
        return x + self.head(z)[..., : x.shape[2], : x.shape[3]]

    def tiled(self, x: Tensor, level: Tensor | None, tile: int) -> Tensor:
        """Denoise each tile alone. Tiles of one size share a batch; the edges cut some short."""

        def regions(image: Tensor, axis: int) -> tuple[Tensor, ...]:
            return image.split(image.shape[axis] // tile * tile or tile, axis)

        def denoise(region: Tensor) -> Tensor:
            rows, columns = (max(side // tile, 1) for side in region.shape[2:])
            grid = region.unflatten(3, (columns, -1)).unflatten(2, (rows, -1))
            tiles = grid.permute(2, 4, 0, 1, 3, 5)
            levels = None if level is None else level.repeat(rows * columns, 1, 1, 1)
            y = self.hourglass(tiles.flatten(0, 2), levels)
            return y.reshape(tiles.shape).permute(2, 3, 0, 4, 1, 5).reshape(region.shape)

        return torch.cat([torch.cat([*map(denoise, regions(s, 3))], 3) for s in regions(x, 2)], 2)

    def forward(self, x: Tensor, dose: Tensor | None = None) -> Tensor:
        if self.takes and dose is None:
            raise QuietscanError("this DenoMamba is dose-conditioned: pass each image's dose")
        level = None if dose is None else (0.2 / dose).log().view(-1, 1, 1, 1)
        size = x.shape[2:]
        if self.downsample > 1:
            x = F.avg_pool2d(pad_to_multiple(x, self.downsample), self.downsample)
        y = self.tiled(x, level, self.tile) if self.tile else self.hourglass(x, level)
        if self.downsample > 1:
            y = enlarge(y, self.downsample)
        return y[..., : size[0], : size[1]]


NETWORK = DenoMamba
CAPTURABLE = True
