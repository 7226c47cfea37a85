"""SADiff's two phases: the sinogram network learns first, and then guides the diffusion."""

from collections.abc import Iterator
from contextlib import contextmanager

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

    @contextmanager
    def validating(self, steps: int) -> Iterator[None]:
        self.network.diffuses = steps > self.first_phase
        with super().validating(steps):
            yield

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        projections, full = sinogram_pair(batch, "sadiff")
        if step < self.first_phase:
            restored = self.network.prior(projections.sinograms)
            self.report(restored, full, projections.sinograms)
            yield NETWORK, F.l1_loss(restored, full)
            return
        with torch.no_grad():
            guidance = self.network.guidance(batch.noisy, projections)
        yield NETWORK, self.hybrid_loss(batch.clean, *guidance)


OBJECTIVE = TwoPhases
