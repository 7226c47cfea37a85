"""WGAN-VGG's objective: a Wasserstein critic with a gradient penalty, and a perceptual term."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.errors import QuietscanError
from quietscan.models.blocks.padding import pad_to_multiple
from quietscan.training.objective import NETWORK, Batch, Objective
from quietscan.training.objectives.perceptual import PerceptualLoss

CRITIC = "critic"
# λ, λ1 and λ2 of DenoMamba's §4.3.
PENALTY_WEIGHT = 10.0
PERCEPTUAL_WEIGHT = 0.1
PIXEL_WEIGHT = 0.1
# The last two weigh squared 8-bit grey levels, from -1000 to 1000 HU. In the network's own units
# they would count for nothing beside the critic, and the image would drift from its input.
GREY_LEVELS = 255 / 4
SMALLEST_TILE = 29


def build_critic(width: int, tile: int) -> nn.Sequential:
    """Six unpadded convolutions and two dense layers: (batch, 1, tile, tile) to (batch, 1)."""
    if tile < SMALLEST_TILE:
        raise QuietscanError(f"wgan: tile is {tile}; the critic needs at least {SMALLEST_TILE}")
    layers = nn.Sequential()
    inputs, side = 1, tile
    for outputs in (width, 2 * width, 4 * width):
        for stride in (1, 2):
            layers.extend([nn.Conv2d(inputs, outputs, 3, stride), nn.LeakyReLU(0.2)])
            inputs, side = outputs, (side - 3) // stride + 1
    dense = [nn.Linear(inputs * side**2, 16 * width), nn.LeakyReLU(0.2), nn.Linear(16 * width, 1)]
    return layers.extend([nn.Flatten(), *dense])


def to_tiles(images: Tensor, tile: int) -> Tensor:
    """(batch, 1, H, W) to (batch · tiles, 1, tile, tile)."""
    grid = pad_to_multiple(images, tile).unfold(2, tile, tile).unfold(3, tile, tile)
    return grid.reshape(-1, 1, tile, tile)


def gradient_penalty(critic: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    """How far the critic's slope is from 1, at a random point between each real and fake image."""
    share = torch.rand(len(real), 1, 1, 1, device=real.device)
    between = torch.lerp(fake, real, share).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (slope.flatten(1).norm(dim=1) - 1).square().mean()


class Wasserstein(Objective):
    """Updates the critic `critic_steps` times, then the generator once.

    The critic has dense layers, so it judges images in squares of side `tile`. `perceptual` is the
    folder that the download stage writes.
    """

    def __init__(
        self,
        network: nn.Module,
        perceptual: str,
        width: int = 64,
        tile: int = 64,
        critic_steps: int = 4,
    ) -> None:
        super().__init__(network)
        self.critic = build_critic(width, tile)
        self.perceptual = PerceptualLoss(Path(perceptual))
        self.tile, self.critic_steps = tile, critic_steps
        self.notes = list(self.perceptual.notes)

    def parts(self) -> dict[str, nn.Module]:
        return {NETWORK: self.network, CRITIC: self.critic}

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        image = self.network(batch.noisy).float()
        real, fake = to_tiles(batch.clean, self.tile), to_tiles(image, self.tile)
        for _ in range(self.critic_steps):
            on_real, on_fake = self.critic(torch.cat([real, fake.detach()])).float().chunk(2)
            penalty = gradient_penalty(self.critic, real, fake.detach())
            yield CRITIC, (on_fake - on_real).mean() + PENALTY_WEIGHT * penalty
        adversarial = -self.critic(fake).float().mean()
        perceptual = PERCEPTUAL_WEIGHT * self.perceptual(image, batch.clean)
        pixels = PIXEL_WEIGHT * F.mse_loss(image, batch.clean)
        yield NETWORK, adversarial + GREY_LEVELS**2 * (perceptual + pixels)


OBJECTIVE = Wasserstein
CAPTURABLE = True
