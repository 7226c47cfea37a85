"""A vision transformer that estimates a correction to an image."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.errors import QuietscanError
from quietscan.models.blocks.detail import pad_image
from quietscan.models.blocks.hourglass import Stage
from quietscan.models.blocks.local import Pointwise
from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.models.blocks.start import zero


def require_heads(width: int, heads: int, where: str) -> None:
    if width % heads:
        raise QuietscanError(f"{where} is {width}; give a multiple of its {heads} heads")


def shifts(depth: int, window: int) -> list[int]:
    """Every second block moves its windows by half their side."""
    return [i % 2 * (window // 2) for i in range(depth)]


class PatchEmbedding(nn.Conv2d):
    """One token for each square of `patch` pixels. It sees a pixel further, which hides seams."""

    def __init__(self, inputs: int, width: int, patch: int) -> None:
        super().__init__(inputs, width, patch + 2, patch)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(pad_image(pad_to_multiple(input, self.stride[0]), 1))


class VisionTransformer(nn.Module):
    """Maps (batch, `inputs`, H, W) to a correction (batch, 1, H, W), which starts at zero."""

    def __init__(
        self, inputs: int, width: int, patch: int, blocks: Sequence[nn.Module], checkpoint: bool
    ) -> None:
        super().__init__()
        self.patch = patch
        self.embed = PatchEmbedding(inputs, width, patch)
        self.blocks = Stage(blocks, checkpoint)
        self.head = Pointwise(width, patch**2)
        zero(self.head)

    def forward(self, maps: Tensor, *context: Tensor) -> Tensor:
        pixels = F.pixel_shuffle(self.head(self.blocks(self.embed(maps), *context)), self.patch)
        return pixels[..., : maps.shape[2], : maps.shape[3]].float()
