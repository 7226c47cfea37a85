"""Attention over feature maps (batch, C, H, W), without norm or residual."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from quietscan.models.blocks.local import Depthwise, Pointwise, channel_means
from quietscan.models.blocks.padding import pad_to_multiple


class TransposedAttention(nn.Module):
    """Restormer's attention between channels, whose cost is linear in the number of pixels."""

    def __init__(self, width: int, heads: int, bias: bool = False) -> None:
        super().__init__()
        self.qkv = nn.Sequential(Pointwise(width, 3 * width, bias), Depthwise(3 * width, bias))
        self.temperature = nn.Parameter(torch.ones(heads, 1, 1))
        self.out = Pointwise(width, width, bias)

    def forward(self, x: Tensor) -> Tensor:
        pixels = self.qkv(x).flatten(2).mT
        lengths = pixels.square().sum(1).clamp_min(1e-12).sqrt()
        heads = (3, len(self.temperature), -1)
        q, k, v = pixels.unflatten(2, heads).permute(2, 0, 3, 1, 4)
        q_length, k_length, _ = lengths.unflatten(1, heads).unbind(1)
        cosines = q.mT @ k / (q_length[..., None] * k_length[..., None, :])
        mixed = v @ (cosines * self.temperature).softmax(-1).mT
        return self.out(mixed.transpose(1, 2).flatten(2).mT.unflatten(2, x.shape[2:]))


class ChannelAttention(nn.Module):
    """Squeeze and excitation: each channel is scaled by a gate that reads all channels' means."""

    def __init__(self, width: int, squeeze: int) -> None:
        super().__init__()
        hidden = max(1, width // squeeze)
        self.gate = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(channel_means(x))[..., None, None]


class GlobalAttention(nn.Module):
    """A vision transformer's attention between all tokens of `token` × `token` pixels."""

    def __init__(self, width: int, heads: int, token: int = 1) -> None:
        super().__init__()
        self.heads, self.token = heads, token
        self.embed = nn.Conv2d(width, width, token, token)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.ConvTranspose2d(width, width, token, token)

    def forward(self, x: Tensor) -> Tensor:
        grid = self.embed(pad_to_multiple(x, self.token))
        tokens = (grid + _positions(grid)).flatten(2).mT
        q, k, v = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return self.out(mixed.mT.unflatten(2, grid.shape[2:]))[..., : x.shape[2], : x.shape[3]]


def _positions(grid: Tensor) -> Tensor:
    """Sines and cosines of each token's row and column, (C, H, W): defined for any size."""
    channel, row, column = (torch.arange(n, device=grid.device) for n in grid.shape[1:])
    channel = channel[:, None, None]
    place = torch.where(channel % 2 == 0, row[:, None], column)
    angle = place * 1e-4 ** (channel // 4 * 4 / len(channel))
    return torch.where(channel % 4 < 2, angle.sin(), angle.cos()).to(grid.dtype)
