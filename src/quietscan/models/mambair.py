"""MambaIR: the residual state-space groups of Guo et al. (2024), at their size for denoising."""

from typing import Annotated

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.attention import ChannelAttention
from quietscan.models.blocks.groups import PlanarMixer, ResidualGroups, ScaledSkip, local_block


class VSSM(PlanarMixer):
    """The vision state-space module. The blocks around it differ in their drop rate."""

    compilable = True


class DropPath(nn.Dropout):
    """Stochastic depth: drops whole images of a batch."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p):
            return input
        return input * super().forward(input.new_ones(len(input), 1, 1, 1))


class MambaIR(ResidualGroups):
    """`groups` groups of `depth` blocks, on (batch, 3, H, W) in [0, 1].

    In training, each image skips a block's scans with a chance that rises to `drop_path`.
    """

    def __init__(
        self,
        width: Annotated[int, Field(ge=3)] = 180,
        groups: PositiveInt = 6,
        depth: PositiveInt = 6,
        state: PositiveInt = 16,
        expand: Annotated[float, Field(ge=1)] = 1.2,
        squeeze: PositiveInt = 30,
        drop_path: Annotated[float, Field(ge=0, lt=1)] = 0.1,
    ) -> None:
        def block(place: int) -> nn.Module:
            mixer = VSSM(width, int(expand * width), state, bias=False)
            drop = DropPath(drop_path * place / max(groups * depth - 1, 1))
            return nn.Sequential(
                ScaledSkip(width, mixer, drop),
                ScaledSkip(width, local_block(width, width // 3), ChannelAttention(width, squeeze)),
            )

        super().__init__(
            width, [[block(g * depth + k) for k in range(depth)] for g in range(groups)]
        )


NETWORK = MambaIR
OBJECTIVE = "charbonnier"
CAPTURABLE = True
