"""DU-GAN's objective: one U-Net discriminator for images and one for their edges, with CutMix."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.sobel import sobel_kernels
from quietscan.training.objective import NETWORK, Batch, Objective
from quietscan.training.objectives.discriminator import UNetDiscriminator

IMAGE_CRITIC = "image_critic"
EDGE_CRITIC = "edge_critic"

# λ_adv and λ_grd of DenoMamba's §4.3; λ_img is 1.
ADVERSARIAL_WEIGHT = 0.1
EDGE_WEIGHT = 20.0
CUTMIX_CHANCE = 0.5


def cutmix_mask(h: int, w: int, device: torch.device) -> Tensor:
    """(H, W) ones with a box of zeros, of uniform area and centre, that the edge may cut short."""
    area, row, column = torch.rand(3, device=device)
    rows, columns = (
        ((torch.arange(n, device=device) + 0.5) / n - centre).abs() < area.sqrt() / 2
        for n, centre in ((h, row), (w, column))
    )
    return 1 - (rows[:, None] & columns).float()


def least_squares(whole: Tensor, pixels: Tensor, label: float) -> Tensor:
    return (whole - label).square().mean() + (pixels - label).square().mean()


def critic_loss(
    critic: nn.Module, real: Tensor, fake: Tensor, noisy: Tensor, mask: Tensor, mixes: Tensor
) -> Tensor:
    """Real images should score 1; generated and low-dose ones 0.

    If `mixes`, so should the two parts of a collage that is real where `mask` is 1. As a whole it
    is fake, and its pixels should score as they did in the images they came from.
    """
    images = [real, fake, noisy, torch.lerp(fake, real, mask)]
    whole, pixels = (scores.chunk(len(images)) for scores in critic(torch.cat(images)))
    plain = sum(least_squares(whole[i], pixels[i], label) for i, label in enumerate((1, 0, 0)))
    mixed = whole[3].square().mean() + (pixels[3] - mask).square().mean()
    mixed = mixed + F.mse_loss(pixels[3], torch.lerp(pixels[1], pixels[0], mask))
    return plain + mixes * mixed  # a weight, as a graph would freeze a branch


class DualDomain(Objective):
    """Updates each discriminator, then the generator.

    `width` and `levels` size the discriminators. CutMix phases in over `cutmix_warmup` steps.
    """

    def __init__(
        self, network: nn.Module, width: int = 64, levels: int = 6, cutmix_warmup: int = 1000
    ) -> None:
        super().__init__(network)
        self.image_critic = UNetDiscriminator(width, levels)
        self.edge_critic = UNetDiscriminator(width, levels)
        self.sobel = nn.Buffer(sobel_kernels()[:2] / 4, persistent=False)
        self.cutmix_warmup = cutmix_warmup

    def parts(self) -> dict[str, nn.Module]:
        critics = {IMAGE_CRITIC: self.image_critic, EDGE_CRITIC: self.edge_critic}
        return {NETWORK: self.network, **critics}

    def edges(self, x: Tensor) -> Tensor:
        """The magnitude of Sobel's gradient, kept differentiable in flat regions."""
        slopes = F.conv2d(x, self.sobel, padding=1).float()
        return (slopes.square().sum(1, keepdim=True) + 1e-4).sqrt()

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        image = self.network(batch.noisy).float()
        edges, clean_edges = self.edges(image), self.edges(batch.clean)
        chance = CUTMIX_CHANCE * (step / max(self.cutmix_warmup, 1)).clamp_max(1)
        mixes = torch.rand((), device=image.device) < chance
        loss = F.mse_loss(image, batch.clean) + EDGE_WEIGHT * F.l1_loss(edges, clean_edges)
        for name, critic, real, fake, noisy in (
            (IMAGE_CRITIC, self.image_critic, batch.clean, image, batch.noisy),
            (EDGE_CRITIC, self.edge_critic, clean_edges, edges, self.edges(batch.noisy)),
        ):
            mask = cutmix_mask(image.shape[2], image.shape[3], image.device)
            yield name, critic_loss(critic, real, fake.detach(), noisy, mask, mixes)
            whole, pixels = critic(fake)
            loss = loss + ADVERSARIAL_WEIGHT * least_squares(whole, pixels, 1)
        yield NETWORK, loss


OBJECTIVE = DualDomain
CAPTURABLE = True
