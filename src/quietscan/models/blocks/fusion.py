"""The fusion module of both forms of DenoMamba. Maps are (batch, C, H, W)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from quietscan.models.blocks.hourglass import conv3
from quietscan.models.blocks.local import Pointwise

GAIN = 4.8  # over the width: 0.1 in the paper's first stage. Stored weights depend on it.


class ConvFusion(nn.Module):
    """The CFM of Eqs. 5–6, held as the sum of its inputs weighted by `shares`, plus a damped rest.

    A block has no residual of its own, so its input passes through these layers. Adam moves all
    their weights alike, which moves a plain layer's gain in proportion to its width, and the gains
    of 42 blocks multiply. Shares and gain fold into the weights, so the equations are unchanged.
    """

    def __init__(self, width: int, shares: Sequence[float]) -> None:
        super().__init__()
        pooled = len(shares) * width
        self.shares, self.gain = tuple(shares), GAIN / width
        self.direct = Pointwise(pooled, width, bias=False)
        self.first, self.second = conv3(pooled, width), conv3(width, width)

    def forward(self, paths: list[Tensor]) -> Tensor:
        pooled = torch.cat(paths, 1)
        learned = self.second(self.first(pooled)) + self.direct(pooled)
        # Half precision would round the small learned part off the carried one.
        fused = self.gain * learned.to(torch.promote_types(learned.dtype, torch.float32))
        for share, path in zip(self.shares, paths, strict=True):
            fused = fused.add(path, alpha=share)
        return fused

    @torch.no_grad()
    def convert_plain_weights(self) -> None:
        """Given the weights of Eq. 6 as printed, take those that compute the same function here."""
        for share, part in zip(
            self.shares, self.direct.weight.chunk(len(self.shares), 1), strict=True
        ):
            part.diagonal().sub_(share)
        self.direct.weight.div_(self.gain)
        self.second.weight.div_(self.gain)
