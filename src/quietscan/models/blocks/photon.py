"""PS³T's layers in the projection domain.

Features are (batch, views, tokens, C), where a token is a few neighbouring rays of one view, and
their uncertainties are (batch, views, tokens, 1).
"""

import math

import torch
from torch import Tensor, nn

from quietscan.ops.scan.api import selective_scan

EPSILON = 1e-6  # of Eq. 3, which caps the uncertainty at 1,000
FIRST_ALPHA = 0.03  # about 1 / U behind 350 mm of water


def uncertainty(sinograms: Tensor) -> Tensor:
    """Eqs. 2–3: U = 1 / √(exp(-S) + ε), for line integrals S."""
    return ((-sinograms).exp() + EPSILON).rsqrt()


def _log_alpha(count: int) -> nn.Parameter:
    """Learning the logarithm keeps α positive, and so U's effect in the paper's direction."""
    return nn.Parameter(torch.full((count,), math.log(FIRST_ALPHA)))


class PhotonAwareAttention(nn.Module):
    """Eqs. 4–6, within each view, in runs of `window` tokens. `window` must divide the tokens."""

    def __init__(self, width: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.qkv = nn.Linear(width, 3 * width)
        self.log_alpha = _log_alpha(heads)

    def attend(self, x: Tensor, U: Tensor) -> tuple[Tensor, Tensor]:
        """A (runs, heads, queries, keys) in float32, and V (runs, heads, keys, C / heads)."""
        runs = self.qkv(x).view(-1, self.window, 3, self.heads, x.shape[-1] // self.heads)
        Q, K, V = runs.permute(2, 0, 3, 1, 4)  # Eq. 4
        penalty = self.log_alpha.exp()[:, None, None] * U.reshape(-1, 1, 1, self.window)
        return ((Q / Q.shape[-1] ** 0.5) @ K.mT - penalty).softmax(-1), V  # Eq. 5

    def forward(self, x: Tensor, U: Tensor) -> Tensor:
        A, V = self.attend(x, U)
        return (A @ V).transpose(1, 2).reshape(x.shape)  # Eq. 6


class PhotonAwareTransformer(nn.Module):
    """The PT module: that attention, then an MLP, each pre-normed and residual."""

    def __init__(self, width: int, heads: int, window: int, expand: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = PhotonAwareAttention(width, heads, window)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, expand * width),
            nn.GELU(),
            nn.Linear(expand * width, width),
        )

    def forward(self, x: Tensor, U: Tensor) -> Tensor:
        x = x + self.attention(self.norm(x), U)
        return x + self.mlp(x)


class StateSpaceEvolution(nn.Module):
    """The PS³ module, Eqs. 7–10: each token's state h runs through the views in order.

    Eq. 8 as printed passes 1 for a starved ray, and the state then overflows. With the step
    Δ = 1 / (1 + α_A U), here A(U) = A₀^Δ and B(U) = Δ (B₀ + α_B (1 - Δ)). For small α_A U both are
    linear in U, as in the paper. A stays in (0, 1) and rises with U. A₀ is diagonal.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        # A₀ = exp(-exp(A_log)): memories from half a view to eight.
        self.A_log = nn.Parameter(torch.linspace(math.log(2), math.log(1 / 8), width))
        self.log_alpha_A = _log_alpha(width)
        self.alpha_B = nn.Parameter(torch.zeros(width))
        self.B0, self.C, self.D = (nn.Linear(width, width, bias=False) for _ in range(3))
        nn.init.eye_(self.D.weight)

    def step(self, U: Tensor) -> Tensor:
        return (1 + self.log_alpha_A.exp() * U).reciprocal()

    def states(self, z: Tensor, U: Tensor) -> Tensor:
        """h of Eq. 7, in float32: half precision would round a slow decay to 1."""
        batch, views, tokens, _ = z.shape
        step = self.step(U)
        driven = torch.addcmul(self.B0(z), self.alpha_B * (1 - step), z)  # Eq. 9, but for Δ
        rate = -self.A_log.exp().repeat(tokens)[:, None]  # Eq. 8
        # Every channel of every token is one channel of the scan, so nothing is transposed.
        ones = step.new_ones(batch, 1, views)
        h = selective_scan(driven.flatten(2).mT, step.flatten(2).mT, rate, ones, ones)
        return h.mT.unflatten(2, (tokens, -1))

    def forward(self, z: Tensor, U: Tensor) -> Tensor:
        return self.C(self.states(z, U)) + self.D(z)  # Eq. 10
