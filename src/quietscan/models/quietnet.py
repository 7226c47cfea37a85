"""QuietNet: the small U-Net that ships with Quietscan. It is told nothing about a scan's noise.

No paper describes it. docs/model-card.md gives its training and its results.
"""

from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.residual_unet import ResidualBlock
from quietscan.models.blocks.start import zero

HU = 1 / 500  # in the network's units
HIGHEST = 3071 * HU  # of most scans; brighter metal would disturb the tissue beside it
BLOCK, BLOCKS = 4, 7  # the level of detail is found in squares of pixels, and pooled over squares
# Of the noise that it finds. A full-dose scan has some too: with more removed, a half-dose scan
# can end further from it than it began.
REMOVED = 0.7


def _blurred(x: Tensor, step: int) -> Tensor:
    """A 3×3 binomial filter whose taps lie `step` pixels apart."""
    x, far = F.pad(x, (step,) * 4, "replicate"), 2 * step
    x = (x[..., :-far, :] + x[..., far:, :]).add_(x[..., step:-step, :], alpha=2)
    return (x[..., :-far] + x[..., far:]).add_(x[..., step:-step], alpha=2) / 16


def _pooled(x: Tensor, side: int) -> Tensor:
    for window, rim in (((side, 1), (side // 2, 0)), ((1, side), (0, side // 2))):
        x = F.avg_pool2d(x, window, 1, rim, count_include_pad=False)
    return x


def _level(detail: Tensor) -> Tensor:
    """The local size of `detail`. Being a geometric mean, it follows the noise more than edges."""
    logs = (F.avg_pool2d(detail.square(), BLOCK) + HU**2).log() / 2
    logs = _pooled(_pooled(logs, BLOCKS), BLOCKS)
    return F.interpolate(logs.exp(), scale_factor=BLOCK, mode="bilinear")


class QuietNet(nn.Module):
    """Maps (batch, 1, H, W) to the same. The U-Net starts at half the resolution.

    It sees detail relative to its local level, so loud and quiet scans look alike to it. Each
    level has one of `widths`, and as many of `depths` residual blocks on the way down and up.
    In training it removes all the noise that it finds, and in evaluation mode `REMOVED` of it.
    """

    adapts_to_noise = True

    def __init__(
        self,
        widths: Annotated[tuple[PositiveInt, ...], Field(min_length=2)] = (32, 64, 96),
        depths: tuple[PositiveInt, ...] = (2, 1, 2),
    ) -> None:
        super().__init__()

        def stage(width: int, depth: int) -> nn.Module:
            blocks = [ResidualBlock(width) for _ in range(depth)]
            for block in blocks:
                block.second.weight.data *= 0.3
            return nn.Sequential(*blocks)

        sizes = list(zip(widths, depths, strict=True))
        self.stem = nn.Conv2d(16, widths[0], 3, padding=1)
        self.encoder = nn.ModuleList(stage(*size) for size in sizes)
        self.decoder = nn.ModuleList(stage(*size) for size in sizes[:-1])
        self.down = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(widths))
        self.head = nn.Conv2d(widths[0], 16, 3, padding=1)
        zero(self.head)

    def _unet(self, x: Tensor) -> Tensor:
        x = F.pixel_unshuffle(x, 2).contiguous(memory_format=torch.channels_last)
        skips = [self.encoder[0](self.stem(x))]
        for down, stage in zip(self.down, self.encoder[1:], strict=True):
            skips.append(stage(down(skips[-1])))
        x = skips.pop()
        for up, stage in zip(self.up[::-1], self.decoder[::-1], strict=True):
            x = stage(up(x) + skips.pop())
        return F.pixel_shuffle(self.head(x).contiguous(), 2).float()

    def noise(self, x: Tensor) -> Tensor:
        """All the noise in `x`, whose sides are multiples of the U-Net's strides."""
        blurs = [_blurred(x, 1)]
        for step in (2, 4):
            blurs.append(_blurred(blurs[-1], step))
        level = _level(x - blurs[1])
        details = torch.cat([x - blur for blur in blurs], 1) / level
        details = details * (1 + details.abs() / 4).rsqrt()  # or edges would drown the noise
        seen = torch.cat(
            [details[:, :1] * 2, details[:, 2:], blurs[1].clamp(-2, 2), (level / (20 * HU)).log()],
            1,
        )
        found = self._unet(seen)
        return level * (found[:, :1] + (found[:, 1:] * details).sum(1, keepdim=True))

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        plain = x.flatten().view(x.shape)  # one channel has the strides of either memory format
        padded = pad_to_multiple(plain.clamp(max=HIGHEST), 1 << len(self.encoder))
        noise = self.noise(padded)[..., :height, :width]
        return x - (noise if self.training else REMOVED * noise)


NETWORK = QuietNet
OBJECTIVE = "relative"
