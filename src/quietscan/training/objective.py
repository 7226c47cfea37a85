"""What the trainer needs to know about a way of training."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from quietscan.data.batch import Batch

__all__ = ["NETWORK", "Batch", "Objective"]
NETWORK = "network"


class Objective(nn.Module):
    """Losses for a network and for whatever is trained beside it, such as a critic.

    All that must survive a restart lives in `state_dict()`. The trainer seeds PyTorch's generators
    before each step, so an objective draws from those and keeps no random state.

    With `CAPTURABLE = True` in its file, it promises that a step reads nothing back from the
    device, draws only there, and decides nothing in Python that changes between steps.
    """

    least_steps = 1
    samples = False  # if so, poor output on validation images may only mean too little training
    errors: Tensor

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def parts(self) -> dict[str, nn.Module]:
        """The modules that each get an optimiser."""
        return {NETWORK: self.network}

    def report(self, output: Tensor, target: Tensor, trivial: Tensor | float) -> None:
        """Note how far `output` and a `trivial` answer are from `target`, which shows a blow-up.

        The trainer does this for each call of the whole network.
        """
        self.errors = torch.stack([(x - target).abs().mean() for x in (output.detach(), trivial)])

    @contextmanager
    def validating(self, steps: int) -> Iterator[None]:
        """Within this, the network is as it should be validated after so many steps."""
        self.eval()
        try:
            yield
        finally:
            self.train()

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        """Yield (part, loss) pairs. That part is updated on that loss before the next is drawn.

        The batch's images are normalised as the network sees them. `step` counts from 0.
        """
        raise NotImplementedError
