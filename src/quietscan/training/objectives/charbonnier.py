"""The Charbonnier loss of OSSMDNet's Eq. 15, a smooth L1, on images in [0, 1]."""

from collections.abc import Iterator

from pydantic import PositiveFloat
from torch import Tensor, nn

from quietscan.models.weights import apply_network
from quietscan.training.objective import NETWORK, Batch, Objective


class Charbonnier(Objective):
    def __init__(self, network: nn.Module, epsilon: PositiveFloat = 1e-6) -> None:
        super().__init__(network)
        self.epsilon = epsilon

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        error = apply_network(self.network, batch.noisy, batch.context).float() - batch.clean
        yield NETWORK, (error.square() + self.epsilon).sqrt().mean()


OBJECTIVE = Charbonnier
CAPTURABLE = True
