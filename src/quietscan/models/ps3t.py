"""PS³T, after the equations of its paper: a sinogram denoiser, FBP, then an image transformer."""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.errors import QuietscanError
from quietscan.models.blocks.detail import (
    damped,
    image_maps,
    image_noise,
    pad_sinogram,
    sinogram_maps,
    sinogram_noise,
)
from quietscan.models.blocks.fbp import to_image
from quietscan.models.blocks.hourglass import Stage
from quietscan.models.blocks.photon import PhotonAwareTransformer, StateSpaceEvolution, uncertainty
from quietscan.models.blocks.start import zero
from quietscan.models.blocks.vit import VisionTransformer, require_heads, shifts
from quietscan.models.blocks.windows import SwinBlock
from quietscan.physics.projections import Projections


class ProjectionDenoiser(nn.Module):
    """Eqs. 1–11: line integrals (batch, 1, views, detectors) to the same, in float32."""

    def __init__(self, width: int, rays: int, window: int, texture: float, layers: Stage) -> None:
        super().__init__()
        self.rays, self.multiple, self.texture = rays, rays * window, texture
        self.embedding = nn.Conv2d(2, width, (3, rays + 2), (1, rays))
        self.layers = layers
        self.reconstruction = nn.Linear(width, rays)
        zero(self.reconstruction)

    def forward(self, S: Tensor) -> Tensor:
        detectors, noise = S.shape[3], sinogram_noise(S)
        padded = F.pad(S, (0, -detectors % self.multiple, 0, 0), "replicate")
        maps = pad_sinogram(sinogram_maps(padded, noise), 1)
        x = self.embedding(maps.contiguous(memory_format=torch.channels_last))  # Eq. 1
        U = uncertainty(padded[:, 0]).unflatten(2, (-1, self.rays)).mean(3, keepdim=True)
        correction = self.reconstruction(self.layers(x.movedim(1, -1), U)).flatten(2)  # Eq. 11
        return S + damped(noise, self.texture) * correction[:, None, :, :detectors].float()


class PS3T(nn.Module):
    """Maps low-dose images (batch, 1, H, W), with their projections, to denoised ones.

    In the sinogram a token is `rays` neighbouring cells of one view, and attention spans `window`
    tokens. In the image it is a square of `patch` pixels, and attention spans `image_window` tokens
    each way. Table 8: `attention` and `state_space`; with neither, only the image transformer is
    left, and it needs no projections. `checkpoint` trades a second forward pass for memory.
    `texture` and `image_texture` serve short trainings: see `damped`.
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
        texture: NonNegativeFloat = 0.0,
        image_texture: NonNegativeFloat = 0.0,
        attention: bool = True,
        state_space: bool = True,
        checkpoint: bool = False,
    ) -> None:
        super().__init__()
        require_heads(width, heads, "ps3t: width")
        require_heads(image_width, image_heads, "ps3t: image_width")
        self.width, self.heads, self.rays, self.window = width, heads, rays, window
        self.attention, self.state_space, self.image_texture = attention, state_space, image_texture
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
        self.projection = (
            ProjectionDenoiser(width, rays, window, texture, layers) if layers else None
        )
        self.takes = "projections" if layers else None

    def refine(self, image: Tensor) -> Tensor:
        noise = image_noise(image)
        return image + damped(noise, self.image_texture) * self.vit(image_maps(image, noise))

    def forward(self, x: Tensor, projections: Projections | None = None) -> Tensor:
        if self.projection is None:
            return self.refine(x)
        if projections is None:
            raise QuietscanError("PS³T denoises sinograms: pass each image's projections")
        return self.refine(to_image(self.projection(projections.sinograms), projections))  # Eq. 14


OBJECTIVE = "ps3t"
NETWORK = PS3T
