"""GEDFormer, as we read it: a pure vision transformer whose attention is gated by edges.

No code, sizes or description are public. docs/fidelity.md says what this reading rests on.
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.detail import damped, image_maps, image_noise
from quietscan.models.blocks.sobel import SobelEdges
from quietscan.models.blocks.vit import PatchEmbedding, VisionTransformer, require_heads, shifts
from quietscan.models.blocks.windows import SwinBlock


class GradientEdgeBlock(SwinBlock):
    """A transformer block in which each token's edges decide how much it takes from the others."""

    def __init__(self, width: int, heads: int, window: int, shift: int, expand: int) -> None:
        super().__init__(width, heads, window, shift, expand)
        self.gate = nn.Linear(width, width)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:  # type: ignore[override]
        x = x.movedim(1, -1)
        x = x + self.gate(edges.movedim(1, -1)).sigmoid() * self.attention(self.norm(x))
        return (x + self.mlp(x)).movedim(-1, 1)


class GEDFormer(nn.Module):
    """Maps (batch, 1, H, W) to the same. The defaults are those of PS³T's image transformer.

    `image_texture` serves short trainings: see `damped`.
    """

    def __init__(
        self,
        width: PositiveInt = 192,
        depth: PositiveInt = 9,
        heads: PositiveInt = 6,
        window: PositiveInt = 8,
        patch: PositiveInt = 4,
        expand: PositiveInt = 4,
        image_texture: NonNegativeFloat = 0.0,
        checkpoint: bool = False,
    ) -> None:
        super().__init__()
        require_heads(width, heads, "gedformer: width")
        self.image_texture = image_texture
        self.sobel = SobelEdges()
        self.embed_edges = PatchEmbedding(5, width, patch)
        blocks = [GradientEdgeBlock(width, heads, window, s, expand) for s in shifts(depth, window)]
        self.vit = VisionTransformer(2, width, patch, blocks, checkpoint)

    def forward(self, x: Tensor) -> Tensor:
        noise = image_noise(x)
        maps = image_maps(x, noise)  # the first is a Laplacian
        edges = torch.cat([self.sobel(x) / (8 * noise), maps[:, :1]], 1)
        # The logarithm keeps the edge of a bone from saturating every gate.
        correction = self.vit(maps, self.embed_edges(edges.abs().log1p()))
        return x + damped(noise, self.image_texture) * correction


NETWORK = GEDFormer
