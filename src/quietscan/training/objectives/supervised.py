"""The pixel-wise L1 loss of DenoMamba's Eq. 17."""

from collections.abc import Iterator

import torch.nn.functional as F
from torch import Tensor

from quietscan.models.weights import apply_network
from quietscan.training.objective import NETWORK, Batch, Objective


class Supervised(Objective):
    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        yield (
            NETWORK,
            F.l1_loss(apply_network(self.network, batch.noisy, batch.context), batch.clean),
        )


OBJECTIVE = Supervised
CAPTURABLE = True
