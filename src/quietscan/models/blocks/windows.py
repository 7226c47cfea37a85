"""Self-attention inside shifted windows, as in the Swin transformer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def to_windows(x: Tensor, size: int) -> Tensor:
    """(batch, H, W, C) to (batch · windows, size², C)."""
    b, h, w, c = x.shape
    tiles = x.reshape(b, h // size, size, w // size, size, c).transpose(2, 3)
    return tiles.reshape(-1, size * size, c)


def from_windows(x: Tensor, size: int, h: int, w: int) -> Tensor:
    """(batch · windows, size², C) to (batch, H, W, C)."""
    tiles = x.reshape(-1, h // size, w // size, size, size, x.shape[-1]).transpose(2, 3)
    return tiles.reshape(-1, h, w, x.shape[-1])


class WindowAttention(nn.Module):
    """Self-attention inside square windows, with a relative position bias. (batch, H, W, C).

    Windows that the image's edge cuts are filled with masked tokens. That groups pixels as a cyclic
    shift and its mask do, and it serves sizes that are no multiple of the window as well.
    """

    def __init__(
        self, width: int, heads: int, window: int, shift: int, modulated: bool = False
    ) -> None:
        super().__init__()
        self.heads, self.window, self.shift = heads, window, shift
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.position = nn.Embedding((2 * window - 1) ** 2, heads)
        nn.init.normal_(self.position.weight, std=0.02)
        self.modulator = nn.Parameter(torch.zeros(window**2, width)) if modulated else None

    def position_bias(self) -> Tensor:
        """(1, heads, window², window²), by the offset from each key to each query."""
        line = torch.arange(self.window, device=self.position.weight.device)
        span = 2 * self.window - 1
        place = (line[:, None] * span + line).flatten()
        bias = self.position(place[:, None] - place + span**2 // 2)
        return bias.permute(2, 0, 1)[None].contiguous()

    def forward(self, x: Tensor) -> Tensor:
        b, h, w, _ = x.shape
        size = self.window
        lead = -self.shift % size
        margins = (0, 0, lead, -(lead + w) % size, lead, -(lead + h) % size)
        bias = self.position_bias()
        if any(margins):
            outside = F.pad(x.new_zeros(b, h, w, 1), margins, value=-torch.inf)
            bias = bias + to_windows(outside, size).mT[:, None]
            x = F.pad(x, margins)
        tokens = to_windows(x, size)
        if self.modulator is not None:
            tokens = tokens + self.modulator
        q, k, v = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, bias.to(q.dtype))
        y = from_windows(self.out(mixed.transpose(1, 2).flatten(2)), size, *x.shape[1:3])
        return y[:, lead : lead + h, lead : lead + w]


class SwinBlock(nn.Module):
    """Window attention, then an MLP, each pre-normed and residual. (batch, C, H, W) to the same."""

    def __init__(self, width: int, heads: int, window: int, shift: int, expand: int = 4) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = WindowAttention(width, heads, window, shift)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, expand * width),
            nn.GELU(),
            nn.Linear(expand * width, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x.movedim(1, -1)
        x = x + self.attention(self.norm(x))
        return (x + self.mlp(x)).movedim(-1, 1)
