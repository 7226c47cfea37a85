"""DRL's loss: squared errors of the pixels and of a VGG's first three blocks."""

from collections.abc import Iterator
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.training.objective import NETWORK, Batch, Objective
from quietscan.training.objectives.perceptual import PerceptualLoss

PIXEL_WEIGHT, PERCEPTUAL_WEIGHT = 30.0, 70.0
BLOCKS = 3


class PixelsAndFeatures(Objective):
    """`perceptual` is the folder that the download stage writes."""

    def __init__(self, network: nn.Module, perceptual: str) -> None:
        super().__init__(network)
        vgg = PerceptualLoss(Path(perceptual))
        pools = [i for i, layer in enumerate(vgg.features) if isinstance(layer, nn.MaxPool2d)]
        ends = pools[:BLOCKS]
        self.blocks = nn.ModuleList(
            vgg.features[start:end] for start, end in zip([0, *ends], ends, strict=False)
        )
        self.notes = list(vgg.notes)

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        image = self.network(batch.noisy)
        loss = PIXEL_WEIGHT * F.mse_loss(image, batch.clean)
        ours, theirs = (x.expand(-1, 3, -1, -1) for x in (image, batch.clean))
        for block in self.blocks:
            ours, theirs = block(ours), block(theirs)
            loss = loss + PERCEPTUAL_WEIGHT / BLOCKS * F.mse_loss(ours.float(), theirs.float())
        yield NETWORK, loss


OBJECTIVE = PixelsAndFeatures
