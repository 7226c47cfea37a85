"""Parts common to Restormer and both forms of DenoMamba. Maps are (batch, C, H, W)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from quietscan.errors import QuietscanError
from quietscan.models.blocks.local import Depthwise, Pointwise
from quietscan.models.blocks.norm import ChannelNorm
from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import see_detail, zero


def conv3(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


def down(width: int) -> nn.Module:
    """Half the resolution, twice the channels."""
    return nn.Sequential(conv3(width, width // 2), nn.PixelUnshuffle(2))


def up(width: int) -> nn.Module:
    """Twice the resolution, half the channels."""
    return nn.Sequential(conv3(width, 2 * width), nn.PixelShuffle(2))


def stem(width: int, bias: bool, colours: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(colours, width, 3, padding=1, bias=bias)
    see_detail(layer, slice(None))
    return layer


def head(width: int, colours: int = 1) -> nn.Conv2d:
    """The last layer. It starts at zero, so that a new network returns its input."""
    layer = conv3(width, colours)
    zero(layer)
    return layer


class Stage(nn.ModuleList):
    """Blocks in a row. With `recompute`, their activations are rebuilt in the backward pass.

    The blocks must then draw no random numbers.
    """

    def __init__(self, blocks: Sequence[nn.Module], recompute: bool) -> None:
        super().__init__(blocks)
        self.recompute = recompute

    def forward(self, x: Tensor, *context: Tensor | None) -> Tensor:
        for block in self:
            if self.recompute and torch.is_grad_enabled():
                # Saving the generator's state is work on the host, which a graph cannot replay.
                x = checkpoint(block, x, *context, use_reentrant=False, preserve_rng_state=False)
            else:
                x = block(x, *context)
        return x


class JoinedHourglass(nn.Module):
    """Restormer's hourglass, whose skips are concatenated, around any `block(width, level)`.

    `encoder` counts blocks from full resolution (level 0) down. `decoder` counts them back up, and
    ends with a refinement stage.
    """

    def __init__(
        self,
        block: Callable[[int, int], nn.Module],
        colours: int,
        width: int,
        encoder: Sequence[int],
        decoder: Sequence[int],
        recompute: bool,
    ) -> None:
        super().__init__()
        if len(encoder) != len(decoder) or len(encoder) < 2 or width % 2:
            raise QuietscanError(
                f"{type(self).__name__} needs an even width, and an encoder and a decoder that "
                "list equally many stages, at least two"
            )
        levels = range(len(encoder))
        widths = [width << k for k in levels]
        halved = widths[-2:0:-1]  # the full-resolution level keeps its concatenated width

        def stage(channels: int, level: int, depth: int) -> Stage:
            return Stage([block(channels, level) for _ in range(depth)], recompute)

        self.stem = stem(width, False, colours)
        self.encoder = nn.ModuleList(map(stage, widths, levels, encoder))
        self.down = nn.ModuleList(map(down, widths[:-1]))
        self.up = nn.ModuleList(map(up, widths[:0:-1]))
        self.halve = nn.ModuleList(
            [*(Pointwise(2 * w, w, bias=False) for w in halved), nn.Identity()]
        )
        self.decoder = nn.ModuleList(
            map(stage, [*halved, 2 * width, 2 * width], [*levels[-2::-1], 0], decoder)
        )
        self.head = head(2 * width, colours)

    def forward(self, x: Tensor) -> Tensor:
        z, skips = self.stem(pad_to_multiple(x, 1 << len(self.down))), []
        for stage, shrink in zip(self.encoder, self.down, strict=False):
            skips.append(stage(z))
            z = shrink(skips[-1])
        z = self.encoder[-1](z)
        for stage, grow, halve in zip(self.decoder, self.up, self.halve, strict=False):
            z = stage(halve(torch.cat([grow(z), skips.pop()], 1)))
        return x + self.head(self.decoder[-1](z))[..., : x.shape[2], : x.shape[3]]


class GatedConv(nn.Module):
    """The gated convolution network of DenoMamba's Eqs. 15–16, without its residual."""

    def __init__(
        self,
        width: int,
        hidden: int,
        activation: Callable[[Tensor], Tensor],
        norm: Callable[[int], nn.Module] = ChannelNorm,
    ) -> None:
        super().__init__()
        # Without the norm, each block's product squares large features until they overflow.
        self.norm, self.activation = norm(width), activation
        self.gate, self.value = (
            nn.Sequential(Pointwise(width, hidden, bias=False), Depthwise(hidden, bias=False))
            for _ in range(2)
        )
        self.out = Pointwise(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        return self.out(self.activation(self.gate(x)) * self.value(x))
