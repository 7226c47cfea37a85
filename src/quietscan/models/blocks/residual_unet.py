"""The U-Net of DRUNet, which SCUNet shares. Maps are (batch, C, H, W)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from quietscan.models.blocks.hourglass import conv3, head, stem
from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import zero


class ResidualBlock(nn.Module):
    """Two 3×3 convolutions without bias and a rectifier between them, plus the input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv3(width, width), conv3(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x).relu_())


class ResidualUNet(nn.Module):
    """Maps (batch, `inputs`, H, W), RGB first, to RGB. Skips are added, and there is none round it.

    Each of the `levels` halves the resolution and doubles the width. Every stage, down, at the
    bottom and up, is `depth` times `block(width, place in the stage)`.
    """

    def __init__(
        self,
        block: Callable[[int, int], nn.Module],
        inputs: int,
        width: int,
        levels: int,
        depth: int,
    ) -> None:
        super().__init__()
        widths = [width << k for k in range(levels)]

        def stage(c: int) -> list[nn.Module]:
            return [block(c, k) for k in range(depth)]

        self.stem = stem(width, False, inputs)
        self.encoder = nn.ModuleList(
            nn.Sequential(*stage(c), nn.Conv2d(c, 2 * c, 2, 2, bias=False)) for c in widths
        )
        self.bottom = nn.Sequential(*stage(width << levels))
        ups = [nn.ConvTranspose2d(2 * c, c, 2, 2, bias=False) for c in reversed(widths)]
        self.decoder = nn.ModuleList(nn.Sequential(up, *stage(up.out_channels)) for up in ups)
        self.head = head(width, 3)
        # With no skip round the network, three channels must carry the image from stem to head.
        with torch.no_grad():
            self.stem.weight[:, 3:] = 0
            nn.init.dirac_(self.stem.weight[:3])
            nn.init.dirac_(self.head.weight)
        zero(ups[-1])

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.stem(pad_to_multiple(x, 1 << len(self.encoder)))]
        for stage in self.encoder:
            skips.append(stage(skips[-1]))
        z = self.bottom(skips[-1])
        for stage in self.decoder:
            z = stage(z + skips.pop())
        return self.head(z + skips.pop())[..., : x.shape[2], : x.shape[3]]
