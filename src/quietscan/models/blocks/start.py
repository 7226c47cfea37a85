"""Initial weights that make a denoiser start as the identity and learn quickly from there."""

import torch
from torch import nn


def zero(layer: nn.Module) -> None:
    """Silence a layer. It still gets gradients, and earlier layers do from the second step."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)


def zero_biases(network: nn.Module) -> None:
    """Random biases dwarf CT noise, and hold many rectifiers open or shut for all of it."""
    for name, parameter in network.named_parameters():
        if name.endswith(".bias"):
            nn.init.zeros_(parameter)


def keep_variance(network: nn.Module) -> None:
    """He's initialisation, without which a signal fades along a stack of rectified convolutions."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            zero(layer)
            nn.init.kaiming_normal_(layer.weight)


@torch.no_grad()
def see_detail(layer: nn.Conv2d, channel: int | slice = 0) -> None:
    """Start a layer that reads an image at `channel` with filters that sum to zero there.

    Noise is some forty times smaller than the step from air to tissue, which would drown it.
    """
    keep_variance(layer)
    filters = layer.weight[:, channel]
    filters -= filters.mean((-2, -1), keepdim=True)


@torch.no_grad()
def carry(layer: nn.Conv2d, reads: dict[int, float]) -> None:
    """Make output 0 the sum of the input channels in `reads`, so weighted, and output 1 minus it.

    The pair takes a signed image through a rectifier, after which `rectified_pair` reads it back.
    """
    for parameter in layer.parameters():
        parameter[:2] = 0
    centre = layer.kernel_size[0] // 2
    for output, sign in zip(range(layer.out_channels), (1, -1), strict=False):
        for channel, weight in reads.items():
            layer.weight[output, channel, centre, centre] = sign * weight


def rectified_pair(slope: float = 0.0) -> dict[int, float]:
    """The weights that recover x from f(x) and f(-x), where f is a rectifier that leaks `slope`."""
    return {0: 1 / (1 + slope), 1: -1 / (1 + slope)}
