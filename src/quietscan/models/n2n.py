"""N2N: the U-Net of the Noise2Noise family, here trained against full-dose targets."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import (
    carry,
    keep_variance,
    rectified_pair,
    see_detail,
    zero_biases,
)

SLOPE = 0.2


def convolutions(*widths: int, kernel: int = 3) -> nn.Sequential:
    """A rectified convolution from each width to the next."""
    layers = nn.Sequential()
    for a, b in pairwise(widths):
        layers.extend([nn.Conv2d(a, b, kernel, padding=kernel // 2), nn.LeakyReLU(SLOPE, True)])
    return layers


class N2N(nn.Module):
    """A plain U-Net without a residual. Maps (batch, 1, H, W) to the same shape."""

    def __init__(self, width: int = 48, levels: int = 5) -> None:
        super().__init__()
        wide = 2 * width
        below = [width] + [wide] * (levels - 1)
        beside = [width] * (levels - 1) + [1]
        self.stem = convolutions(1, width, width)
        self.encoder = nn.ModuleList(convolutions(width, width) for _ in range(levels))
        self.up = nn.ModuleList(nn.ConvTranspose2d(c, c, 2, stride=2) for c in below)
        self.decoder = nn.ModuleList(
            convolutions(a + b, wide, wide) for a, b in zip(below, beside, strict=True)
        )
        self.head = convolutions(wide, wide, wide, kernel=1).append(nn.Conv2d(wide, 1, 1))

        zero_biases(self)
        keep_variance(self)
        layers = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        see_detail(layers[0])
        # The last level is handed the input itself, so the identity needs only five layers.
        first, *rest = layers[-5:]
        see_detail(first, channel=below[-1])
        carry(first, {below[-1]: 1.0})
        for layer in rest:
            carry(layer, rectified_pair(SLOPE))

    def forward(self, x: Tensor) -> Tensor:
        h, w = x.shape[-2:]
        skips = [pad_to_multiple(x, 2 ** len(self.encoder))]
        y = self.stem(skips[0])
        for level in self.encoder:
            skips.append(F.max_pool2d(y, 2))
            y = level(skips[-1])
        for up, level, skip in zip(self.up, self.decoder, reversed(skips[:-1]), strict=True):
            y = level(torch.cat([up(y), skip], 1))
        return self.head(y)[..., :h, :w]


NETWORK = N2N
CAPTURABLE = True
