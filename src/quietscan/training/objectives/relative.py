"""The squared error as a share of the input's, so that quiet and noisy patches count alike."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from quietscan.training.objective import NETWORK, Batch, Objective

QUIETEST = 0.004**2  # 2 HU, as the network sees it


class Relative(Objective):
    """With `bfloat16` the convolutions train in that type, on a CPU too."""

    def __init__(self, network: nn.Module, bfloat16: bool = False) -> None:
        super().__init__(network)
        self.mixed = bfloat16

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        with torch.autocast(batch.noisy.device.type, torch.bfloat16, enabled=self.mixed):
            output = self.network(batch.noisy)
        after, before = ((x - batch.clean).square().mean((1, 2, 3)) for x in (output, batch.noisy))
        # The logarithm keeps a nearly clean patch with strong edges from ruling its batch.
        yield NETWORK, (2 * after / (before + QUIETEST)).log1p().mean()


OBJECTIVE = Relative
