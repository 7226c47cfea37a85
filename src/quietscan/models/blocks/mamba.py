"""State-space layers, and the Mamba modules built around them."""

import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from quietscan.models.blocks.local import Depthwise, Pointwise
from quietscan.models.blocks.norm import ChannelNorm
from quietscan.ops.scan.api import selective_scan


def _step_bias(count: int) -> Tensor:
    """Biases whose softplus is log-uniform in [0.001, 0.1], as in Mamba."""
    return torch.empty(count).uniform_(math.log(1e-3), math.log(0.1)).exp().expm1().log()


class PixelScan(nn.Module):
    """Mamba's selective state-space layer along the pixels (DenoMamba Eqs. 9–10).

    Maps x and a gate's logits, both (batch, E, H, W), to SSM(x) × SiLU(gate).
    """

    def __init__(
        self, inner: int, rank: int, state: int, reverse: bool = False, by_column: bool = False
    ) -> None:
        super().__init__()
        self.reverse, self.by_column, self.sizes = reverse, by_column, (rank, state, state)
        self.x_proj = nn.Linear(inner, rank + 2 * state, bias=False)
        self.dt_proj = nn.Linear(rank, inner, bias=False)
        self.dt_bias = nn.Parameter(_step_bias(inner))
        self.A_log = nn.Parameter(torch.arange(1.0, state + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))

    def forward(self, x: Tensor, gate: Tensor) -> Tensor:
        u = x.flatten(2)
        # Splitting the weights, not the product, spares the backward pass a concatenation.
        low, B, C = (F.linear(u.mT, part) for part in self.x_proj.weight.split(self.sizes))
        y = selective_scan(
            *(u, self.dt_proj(low).mT, -self.A_log.exp(), B.mT, C.mT),
            *(self.D, gate.flatten(2), self.dt_bias),
            delta_softplus=True,
            reverse=self.reverse,
            columns=x.shape[3] if self.by_column else 1,
        )
        return y.mT.unflatten(1, x.shape[2:]).movedim(-1, 1)


class CrossScan(nn.Module):
    """The sum of selective scans with weights of their own, (batch, E, H, W) to the same.

    They run along the rows, back along them, down the columns and back up; `directions` keeps the
    first so many. The kernel follows each order in place, so the map is never flipped or copied.
    """

    def __init__(self, inner: int, rank: int, state: int, directions: int = 4) -> None:
        super().__init__()
        self.sizes = (rank, state, state)
        self.orders = [(k % 2 == 1, k >= 2) for k in range(directions)]  # reversed, by column
        # Rows are (direction, channel), which leaves each weight's fan-in in its last axis.
        rows = directions * inner
        self.x_proj = nn.Linear(inner, directions * sum(self.sizes), bias=False)
        self.dt_weight = nn.Parameter(torch.empty(rows, rank).uniform_(-1, 1) * rank**-0.5)
        self.dt_bias = nn.Parameter(_step_bias(rows))
        self.A_log = nn.Parameter(torch.arange(1.0, state + 1).log().repeat(rows, 1))
        self.D = nn.Parameter(torch.ones(rows))

    def scans(self, x: Tensor) -> Iterator[Tensor]:
        """Each direction's result, (batch, E, H·W) with the pixels in stored order."""
        u, count = x.flatten(2), len(self.orders)
        parts = self.x_proj(u.mT).split(self.sizes * count, -1)
        weights = (self.dt_weight, -self.A_log.exp(), self.D, self.dt_bias)
        for k, (dt_weight, A, D, bias) in enumerate(
            zip(*(weight.chunk(count) for weight in weights), strict=True)
        ):
            (low, B, C), (reverse, by_column) = parts[3 * k : 3 * k + 3], self.orders[k]
            # So thin a weight gets its gradient several times faster when it is stored transposed.
            widen = dt_weight.T.contiguous()
            yield selective_scan(
                *(u, (low @ widen).mT, A, B.mT, C.mT, D, None, bias),
                delta_softplus=True,
                reverse=reverse,
                columns=x.shape[3] if by_column else 1,
            )

    def forward(self, x: Tensor) -> Tensor:
        scans = self.scans(x)
        y = next(scans).mT
        for _ in self.orders[1:]:  # a loop variable would keep each result alive through the next
            y = y + next(scans).mT
        return y.unflatten(1, x.shape[2:]).movedim(-1, 1)


class ChannelScan(nn.Module):
    """The transposed state-space layer of DenoMamba's Eq. 13: the sequence is the channels.

    Pixels are its features and share their weights, so any image size works. Δ comes from each
    pixel's own value; B and C come from the channel's mean over pixels.
    """

    def __init__(self, state: int) -> None:
        super().__init__()
        self.x_proj = nn.Linear(1, 2 * state)
        self.dt_weight = nn.Parameter(torch.empty(1).uniform_(-1, 1))
        self.dt_bias = nn.Parameter(_step_bias(1))
        self.A_log = nn.Parameter(torch.arange(1.0, state + 1).log())
        self.D = nn.Parameter(torch.ones(1))

    def forward(self, x: Tensor, gate: Tensor) -> Tensor:
        u = x.flatten(2).mT
        pixels = u.shape[1]
        B, C = self.x_proj(u.mean(1)[..., None]).mT.chunk(2, 1)
        y = selective_scan(
            *(u, u * self.dt_weight.to(u.dtype), (-self.A_log.exp()).expand(pixels, -1), B, C),
            *(self.D.expand(pixels), gate.flatten(2).mT, self.dt_bias.expand(pixels)),
            delta_softplus=True,
        )
        return y.unflatten(1, x.shape[2:]).movedim(-1, 1)


class GatedSSM(nn.Module):
    """Norm, embedding, depthwise 3×3, the sum of `scans`, gate and projection; no residual."""

    def __init__(self, width: int, inner: int, scans: list[nn.Module]) -> None:
        super().__init__()
        self.norm = ChannelNorm(width)
        self.embed = Pointwise(width, inner, bias=False)
        self.gate = Pointwise(width, inner, bias=False)
        self.conv: nn.Module = Depthwise(inner)
        self.scans = nn.ModuleList(scans)
        self.out = Pointwise(inner, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        u, gate = F.silu(self.conv(self.embed(x))), self.gate(x)
        first, *others = (scan(u, gate) for scan in self.scans)
        return self.out(sum(others, first))


class SpatialSSM(GatedSSM):
    """Eqs. 7–11 of DenoMamba. Two directions add the reversed scan; four add both by columns."""

    def __init__(self, width: int, state: int = 16, expand: int = 2, directions: int = 1) -> None:
        inner, rank = expand * width, math.ceil(width / 16)
        scans = [PixelScan(inner, rank, state, i % 2 == 1, i >= 2) for i in range(directions)]
        super().__init__(width, inner, [*scans])


class ChannelSSM(GatedSSM):
    """Eqs. 12–14 of DenoMamba."""

    def __init__(self, width: int, state: int = 16, expand: int = 2) -> None:
        super().__init__(width, expand * width, [ChannelScan(state)])
