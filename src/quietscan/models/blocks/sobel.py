"""Sobel's edge filters."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.detail import pad_image


def sobel_kernels() -> Tensor:
    """(4, 1, 3, 3): the derivatives down, across and along the two diagonals."""
    down = torch.tensor([[-1.0, -2, -1], [0, 0, 0], [1, 2, 1]])
    diagonal = torch.tensor([[-2.0, -1, 0], [-1, 0, 1], [0, 1, 2]])
    return torch.stack([down, down.T, diagonal, diagonal.flip(0)])[:, None]


class SobelEdges(nn.Module):
    """(batch, 1, H, W) to its four fixed Sobel maps, with no false edge at the border."""

    def __init__(self) -> None:
        super().__init__()
        self.kernels = nn.Buffer(sobel_kernels(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        # Half precision would round soft tissue to steps of some HU before the differences.
        with torch.autocast(x.device.type, enabled=False):
            return F.conv2d(pad_image(x, 1), self.kernels)
