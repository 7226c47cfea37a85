"""The U-Net of Nichol and Dhariwal (2021), which is told the time of the diffusion."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import zero


def group_norm(width: int) -> nn.GroupNorm:
    """32 groups, or fewer where that would leave a group under four channels."""
    return nn.GroupNorm(math.gcd(32, width, max(width // 4, 1)), width)


class Attention(nn.Module):
    """Residual self-attention over all pixels. (batch, C, H, W) to the same shape."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = group_norm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        zero(self.out)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.norm(x).flatten(2).mT)
        q, k, v = qkv.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.out(mixed).mT.reshape(x.shape)


class Block(nn.Module):
    """A residual block that time scales and shifts, followed by attention if it has `heads`."""

    def __init__(self, inputs: int, outputs: int, time_width: int, heads: int) -> None:
        super().__init__()
        self.first = nn.Sequential(
            group_norm(inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1)
        )
        self.norm = group_norm(outputs)
        self.time = nn.Linear(time_width, 2 * outputs)
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)
        self.attention = Attention(outputs, heads) if heads else nn.Identity()
        zero(self.second)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        scale, shift = self.time(time)[..., None, None].chunk(2, 1)
        y = torch.addcmul(shift, self.norm(self.first(x)), 1 + scale)
        return self.attention(self.shortcut(x) + self.second(F.silu(y)))


class TimeUNet(nn.Module):
    """Maps (batch, `inputs`, H, W) and times (batch,) to (batch, 2, H, W)."""

    def __init__(
        self, inputs: int, widths: list[int], blocks: int, attention_levels: int, heads: int
    ) -> None:
        super().__init__()
        c = widths[0]
        time_width = 4 * c
        self.frequencies = c // 2
        self.time = nn.Sequential(
            nn.Linear(2 * self.frequencies, time_width),
            nn.SiLU(),
            nn.Linear(time_width, time_width),
            nn.SiLU(),
        )
        levels = [
            (width, heads if i >= len(widths) - attention_levels else 0)
            for i, width in enumerate(widths)
        ]
        self.multiple = 2 ** (len(widths) - 1)
        self.stem = nn.Conv2d(inputs, c, 3, padding=1)
        self.encoder = nn.ModuleList()
        skips = [c]
        for i, (width, level_heads) in enumerate(levels):
            if i:
                self.encoder.append(nn.Conv2d(c, c, 3, stride=2, padding=1))
                skips.append(c)
            for _ in range(blocks):
                self.encoder.append(Block(c, width, time_width, level_heads))
                skips.append(c := width)
        self.middle = nn.ModuleList(Block(c, c, time_width, n) for n in (heads, 0))
        self.decoder = nn.ModuleList()
        for i, (width, level_heads) in enumerate(reversed(levels)):
            if i:
                up = nn.Upsample(scale_factor=2)
                self.decoder.append(nn.Sequential(up, nn.Conv2d(c, c, 3, padding=1)))
            for _ in range(blocks + 1):
                self.decoder.append(Block(c + skips.pop(), width, time_width, level_heads))
                c = width
        self.head = nn.Sequential(group_norm(c), nn.SiLU(), nn.Conv2d(c, 2, 3, padding=1))
        zero(self.head[-1])

    def forward(self, x: Tensor, times: Tensor) -> Tensor:
        h, w = x.shape[-2:]
        exponents = torch.arange(self.frequencies, device=x.device) / self.frequencies
        angles = times[:, None] * 1e-4**exponents
        time = self.time(torch.cat([angles.cos(), angles.sin()], 1))
        y = self.stem(pad_to_multiple(x, self.multiple))
        skips = [y]
        for layer in self.encoder:
            y = layer(y, time) if isinstance(layer, Block) else layer(y)
            skips.append(y)
        for layer in self.middle:
            y = layer(y, time)
        for layer in self.decoder:
            y = (
                layer(torch.cat([y, skips.pop()], 1), time)
                if isinstance(layer, Block)
                else layer(y)
            )
        return self.head(y)[..., :h, :w]
