"""Uformer: the U-shaped transformer with window attention of Wang et al. (2022)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.errors import QuietscanError
from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import see_detail, zero, zero_biases
from quietscan.models.blocks.windows import WindowAttention


class LeWinBlock(nn.Module):
    """Window attention, then the locally enhanced feed-forward. (batch, C, H, W) to the same."""

    compilable = True

    def __init__(self, attention: WindowAttention, width: int, hidden: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = attention
        self.feed_norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, hidden)
        self.local = nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden)
        self.reduce = nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        x = x.movedim(1, -1)
        x = x + self.attention(self.attention_norm(x))
        y = F.gelu(self.expand(self.feed_norm(x)))
        y = F.gelu(self.local(y.movedim(-1, 1))).movedim(1, -1)
        return (x + self.reduce(y)).movedim(-1, 1)


class Uformer(nn.Module):
    """Maps (batch, 1, H, W) to the same shape. The defaults are Uformer-B.

    `depths` counts the blocks of each encoder stage, the bottleneck and each decoder stage. A head
    is `width` channels wide at every stage.
    """

    def __init__(
        self,
        width: int = 32,
        depths: Sequence[int] = (1, 2, 8, 8, 2, 8, 8, 2, 1),
        window: int = 8,
        expand: int = 4,
    ) -> None:
        super().__init__()
        if len(depths) % 2 == 0:
            raise QuietscanError(
                f"uformer: depths has {len(depths)} entries; give an odd number, "
                "for the encoder stages, the bottleneck and as many decoder stages"
            )
        levels = len(depths) // 2

        def stage(c: int, depth: int, modulated: bool = False) -> nn.Sequential:
            shifts = (i % 2 * (window // 2) for i in range(depth))
            layers = (WindowAttention(c, c // width, window, s, modulated) for s in shifts)
            return nn.Sequential(*(LeWinBlock(layer, c, expand * c) for layer in layers))

        self.stem = nn.Conv2d(1, width, 3, padding=1)
        self.encoder, self.down = nn.ModuleList(), nn.ModuleList()
        c = width
        for depth in depths[:levels]:
            self.encoder.append(stage(c, depth))
            self.down.append(nn.Conv2d(c, 2 * c, 4, stride=2, padding=1))
            c *= 2
        self.bottleneck = stage(c, depths[levels])
        self.up, self.decoder = nn.ModuleList(), nn.ModuleList()
        for level, depth in zip(reversed(range(levels)), depths[levels + 1 :], strict=True):
            skip = width * 2**level
            self.up.append(nn.ConvTranspose2d(c, skip, 2, stride=2))
            c = 2 * skip
            self.decoder.append(stage(c, depth, modulated=True))
        self.head = nn.Conv2d(c, 1, 3, padding=1)

        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
        zero_biases(self)
        see_detail(self.stem)
        zero(self.head)

    def forward(self, x: Tensor) -> Tensor:
        h, w = x.shape[-2:]
        y = F.leaky_relu(self.stem(pad_to_multiple(x, 2 ** len(self.down))))
        skips = []
        for stage, down in zip(self.encoder, self.down, strict=True):
            skips.append(stage(y))
            y = down(skips[-1])
        y = self.bottleneck(y)
        for up, stage in zip(self.up, self.decoder, strict=True):
            y = stage(torch.cat([up(y), skips.pop()], 1))
        return x + self.head(y)[..., :h, :w]


NETWORK = Uformer
CAPTURABLE = True
