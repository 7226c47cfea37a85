"""Pointwise and depthwise convolutions on feature maps (batch, C, H, W)."""

from torch import Tensor, nn


class Pointwise(nn.Linear):
    """A 1×1 convolution as one matrix product over channels-last pixels."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.movedim(1, -1)).movedim(-1, 1)


class Depthwise(nn.Conv2d):
    """A padded 3×3 convolution of each channel by itself."""

    def __init__(self, width: int, bias: bool = True) -> None:
        super().__init__(width, width, 3, padding=1, groups=width, bias=bias)


def channel_means(x: Tensor) -> Tensor:
    """Global average pooling to (batch, C), whose gradient keeps the channels last."""
    return x.movedim(1, -1).flatten(1, 2).sum(1) / x.shape[2:].numel()
