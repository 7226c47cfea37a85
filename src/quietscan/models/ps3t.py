"""PS³T, after the equations of its paper: a sinogram denoiser, FBP, then an image transformer."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.errors import QuietscanError
from quietscan.models.blocks.detail import SINOGRAM_UNIT, image_maps, pad_sinogram, sinogram_maps
from quietscan.models.blocks.hourglass import Stage
from quietscan.models.blocks.photon import PhotonAwareTransformer, StateSpaceEvolution, uncertainty
from quietscan.models.blocks.start import zero
from quietscan.models.blocks.vit import VisionTransformer, require_heads, shifts
from quietscan.models.blocks.windows import SwinBlock
from quietscan.models.weights import SCALES
from quietscan.physics.projections import Projections


class ProjectionDenoiser(nn.Module):
    """Eqs. 1–11: line integrals (batch, 1, views, detectors) to the same, in float32."""

    def __init__(self, width: int, rays: int, window: int, layers: Stage) -> None:
        super().__init__()
        self.rays, self.multiple = rays, rays * window
        self.embedding = nn.Conv2d(2, width, (3, rays + 2), (1, rays))
        self.layers = layers
        self.reconstruction = nn.Linear(width, rays)
        zero(self.reconstruction)

    def forward(self, S: Tensor) -> Tensor:
        detectors = S.shape[3]
        padded = F.pad(S, (0, -detectors % self.multiple, 0, 0), "replicate")
        maps = pad_sinogram(sinogram_maps(padded), 1).contiguous(memory_format=torch.channels_last)
        x = self.embedding(maps).movedim(1, -1)  # Eq. 1
        U = uncertainty(padded[:, 0]).unflatten(2, (-1, self.rays)).mean(3, keepdim=True)
        correction = self.reconstruction(self.layers(x, U)).flatten(2)  # Eq. 11
        return S + SINOGRAM_UNIT * correction[:, None, :, :detectors].float()


class PS3T(nn.Module):
    """Maps low-dose images (batch, 1, H, W), with their projections, to denoised ones.

    In the sinogram a token is `rays` neighbouring cells of one view, and attention spans `window`
    tokens. In the image it is a square of `patch` pixels, and attention spans `image_window` tokens
    each way. Table 8: `attention` and `state_space`; with neither, only the image transformer is
    left, and it needs no projections. `checkpoint` trades a second forward pass for memory.
    """

    def __init__(
        self,
        width: PositiveInt = 96,
        heads: PositiveInt = 3,
        rays: PositiveInt = 4,
        window: PositiveInt = 16,
        image_width: PositiveInt = 192,
        image_depth: PositiveInt = 9,
        image_heads: PositiveInt = 6,
        image_window: PositiveInt = 8,
        patch: PositiveInt = 4,
        expand: PositiveInt = 4,
        attention: bool = True,
        state_space: bool = True,
        checkpoint: bool = False,
    ) -> None:
        super().__init__()
        require_heads(width, heads, "ps3t: width")
        require_heads(image_width, image_heads, "ps3t: image_width")
        self.width, self.heads, self.rays, self.window = width, heads, rays, window
        self.attention, self.state_space = attention, state_space
        # Made first, so that from one seed every ablation starts with the same image transformer.
        blocks = [
            SwinBlock(image_width, image_heads, image_window, shift, expand)
            for shift in shifts(image_depth, image_window)
        ]
        self.vit = VisionTransformer(2, image_width, patch, blocks, checkpoint)
        layers = Stage([], checkpoint)
        if attention:
            layers.append(PhotonAwareTransformer(width, heads, window, expand))
        if state_space:
            layers.append(StateSpaceEvolution(width))
        self.projection = ProjectionDenoiser(width, rays, window, layers) if layers else None
        self.takes = "projections" if layers else None

    def refine(self, image: Tensor) -> Tensor:
        return image + self.vit(image_maps(image))

    def reconstruct(self, sinograms: Tensor, projections: Projections) -> Tensor:
        """Eq. 14, in the network's units."""
        return projections.reconstruct(sinograms) / SCALES["HU"]

    def forward(self, x: Tensor, projections: Projections | None = None) -> Tensor:
        if self.projection is None:
            return self.refine(x)
        if projections is None:
            raise QuietscanError("PS³T denoises sinograms: pass each image's projections")
        return self.refine(self.reconstruct(self.projection(projections.sinograms), projections))


OBJECTIVE = "ps3t"
NETWORK = PS3T
