"""EDCNN: the edge-enhanced, densely connected network of Liang et al. (2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.sobel import sobel_kernels
from quietscan.models.blocks.start import keep_variance, zero


class EdgeEnhancement(nn.Module):
    """(batch, 1, H, W) to the image and `edges` Sobel maps, each with a learned scale and bias."""

    def __init__(self, edges: int) -> None:
        super().__init__()
        kernels = sobel_kernels()
        self.kernels = nn.Buffer(kernels[torch.arange(edges) % len(kernels)])
        self.scale = nn.Parameter(torch.ones(edges, 1, 1, 1))
        self.bias = nn.Parameter(torch.zeros(edges))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, F.conv2d(x, self.scale * self.kernels, self.bias, padding=1)], 1)


class EDCNN(nn.Module):
    """Blocks that each see the edge maps and the block before. (batch, 1, H, W) to the same.

    The last rectifier is dropped, as images are signed.
    """

    def __init__(self, width: int = 32, edges: int = 32, blocks: int = 8) -> None:
        super().__init__()
        self.edges = EdgeEnhancement(edges)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(1 + edges + (width if i else 0), width, 1),
                nn.LeakyReLU(inplace=True),
                nn.Conv2d(width, width if i < blocks - 1 else 1, 3, padding=1),
            )
            for i in range(blocks)
        )
        keep_variance(self)
        *_, last = self.blocks.modules()
        zero(last)

    def forward(self, x: Tensor) -> Tensor:
        edges = self.edges(x)
        y = self.blocks[0](edges)
        for block in self.blocks[1:]:
            y = block(torch.cat([edges, F.leaky_relu(y)], 1))
        return x + y


NETWORK = EDCNN
CAPTURABLE = True
