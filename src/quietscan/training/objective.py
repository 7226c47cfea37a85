"""What the trainer needs to know about a way of training."""

from collections.abc import Iterator

from torch import Tensor, nn

from quietscan.data.batch import Batch

__all__ = ["NETWORK", "Batch", "Objective"]
NETWORK = "network"


class Objective(nn.Module):
    """Losses for a network and for whatever is trained beside it, such as a critic.

    All that must survive a restart lives in `state_dict()`. The trainer seeds PyTorch's generators
    before each step, so an objective draws from those and keeps no random state.
    """

    least_steps = 1

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def parts(self) -> dict[str, nn.Module]:
        """The modules that each get an optimiser."""
        return {NETWORK: self.network}

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Tensor]]:
        """Yield (part, loss) pairs. That part is updated on that loss before the next is drawn.

        The batch's images are normalised as the network sees them.
        """
        raise NotImplementedError
