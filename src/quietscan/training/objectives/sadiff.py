"""SADiff's two phases: the sinogram network learns first, and then guides the diffusion."""

from collections.abc import Iterator

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional as F

from quietscan.models.sadiff import SADiff
from quietscan.training.objective import NETWORK, Batch
from quietscan.training.objectives.iddpm import Diffusion
from quietscan.training.objectives.sinograms import sinogram_pair


class TwoPhases(Diffusion):
    """L1 on sinograms for `first_phase` steps. After them that network is fixed."""

    network: SADiff
    estimate = "the restored sinogram's image"

    def __init__(self, network: SADiff, first_phase: PositiveInt) -> None:
        super().__init__(network)
        self.first_phase, self.least_steps = first_phase, first_phase + 1

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Tensor]]:
        projections, full = sinogram_pair(batch, "sadiff")
        self.network.diffuses = step >= self.first_phase
        if not self.network.diffuses:
            yield NETWORK, F.l1_loss(self.network.prior(projections.sinograms), full)
            return
        with torch.no_grad():
            guidance = self.network.guidance(batch.noisy, projections)
        yield NETWORK, self.hybrid_loss(batch.clean, *guidance)


OBJECTIVE = TwoPhases
