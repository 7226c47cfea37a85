"""LIT-Former (Chen et al., 2024) without its through-plane modules."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.attention import TransposedAttention
from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import carry, rectified_pair, see_detail, zero

SLOPE = 0.01


class Unit(nn.Module):
    """A convolution plus its input, which is projected where the widths differ."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, bias=False) if inputs != outputs else None
        zero(self.conv)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x) + (x if self.shortcut is None else self.shortcut(x))


class Stage(nn.Module):
    """Attention across channels, then two rectified units. (batch, inputs, H, W) to `outputs`."""

    def __init__(self, inputs: int, middle: int, outputs: int, heads: int, kernel: int) -> None:
        super().__init__()
        self.attention = TransposedAttention(inputs, heads)
        zero(self.attention.out)
        self.first = Unit(inputs, middle, kernel)
        self.second = Unit(middle, outputs, kernel)

    def forward(self, x: Tensor) -> Tensor:
        x = F.leaky_relu(self.first(x + self.attention(x)), SLOPE)
        return F.leaky_relu(self.second(x), SLOPE)


class LITFormer(nn.Module):
    """A U-Net of attention stages with added skips. Maps (batch, 1, H, W) to the same shape.

    `width` is the stem's. `kernel=1` gives the units of the released code.
    """

    def __init__(self, width: int = 32, levels: int = 3, kernel: int = 3) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(levels + 1)]
        steps = list(enumerate(pairwise(widths)))
        deepest = widths[-1]
        self.stem = Unit(1, width, kernel)
        self.encoder = nn.ModuleList(Stage(a, a, b, 2**i, kernel) for i, (a, b) in steps)
        self.bottleneck = Stage(deepest, 2 * deepest, deepest, 2**levels, kernel)
        self.decoder = nn.ModuleList(Stage(b, b, a, 2**i, kernel) for i, (a, b) in reversed(steps))
        self.refine = Unit(width, width, kernel)
        self.head = Unit(width, 1, kernel)

        # The image crosses from stem to head in two channels, which the U-Net ignores at first.
        stem, entry, *_, leaving, head = (
            unit.shortcut for unit in self.modules() if isinstance(unit, Unit) and unit.shortcut
        )
        see_detail(self.stem.conv)
        carry(self.stem.conv, {})
        zero(stem)
        carry(stem, {0: 1.0})
        nn.init.zeros_(entry.weight[:, :2])
        carry(leaving, {})
        carry(head, rectified_pair(SLOPE))

    def forward(self, x: Tensor) -> Tensor:
        h, w = x.shape[-2:]
        y = stem = F.leaky_relu(self.stem(pad_to_multiple(x, 2 ** len(self.encoder))), SLOPE)
        skips = []
        for stage in self.encoder:
            skips.append(stage(y))
            y = F.max_pool2d(skips[-1], 2)
        y = self.bottleneck(y)
        for stage in self.decoder:
            y = F.interpolate(y, scale_factor=2, mode="bilinear", align_corners=True)
            y = stage(y + skips.pop())
        return self.head(F.leaky_relu(self.refine(y), SLOPE) + stem)[..., :h, :w]


NETWORK = LITFormer
CAPTURABLE = True
