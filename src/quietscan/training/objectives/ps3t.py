"""PS³T's Eq. 12: projection, reconstruction and Poisson terms."""

from collections.abc import Iterator

from torch import Tensor
from torch.nn import functional as F

from quietscan.models.blocks.fbp import to_image
from quietscan.models.ps3t import PS3T
from quietscan.training.objective import NETWORK, Batch, Objective
from quietscan.training.objectives.sinograms import sinogram_pair

# λ1, λ2 and λ3 of §2.6.
PROJECTION_WEIGHT, RECONSTRUCTION_WEIGHT, POISSON_WEIGHT = 0.4, 0.4, 0.2


def poisson_loss(predicted: Tensor, reference: Tensor) -> Tensor:
    """Eqs. 16–18 for line integrals, as a mean. log P is -S, so no small count is ever logged."""
    return ((-predicted).exp() + (-reference).exp() * predicted).mean()


class PhysicsGuided(Objective):
    """The reconstruction term is on the final image, as nothing else would train the ViT.

    With `mse_only` (Table 8), each domain has its own squared error, and no gradient crosses FBP.
    """

    network: PS3T

    def __init__(self, network: PS3T, mse_only: bool = False) -> None:
        super().__init__(network)
        self.mse_only = mse_only

    def image_loss(self, image: Tensor, batch: Batch) -> Tensor:
        refined = self.network.refine(image)
        self.report(refined, batch.clean, batch.noisy)
        if self.mse_only:
            return F.mse_loss(refined, batch.clean)
        return RECONSTRUCTION_WEIGHT * F.l1_loss(refined, batch.clean)  # Eq. 15

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        if self.network.projection is None:
            yield NETWORK, self.image_loss(batch.noisy, batch)
            return
        projections, full = sinogram_pair(batch, "ps3t")
        predicted = self.network.projection(projections.sinograms)
        if self.mse_only:
            loss, predicted = F.mse_loss(predicted, full), predicted.detach()
        else:
            loss = PROJECTION_WEIGHT * F.l1_loss(predicted, full)  # Eq. 13
            loss = loss + POISSON_WEIGHT * poisson_loss(predicted, full)
        image = to_image(predicted, projections)  # Eq. 14
        yield NETWORK, loss + self.image_loss(image, batch)


OBJECTIVE = PhysicsGuided
