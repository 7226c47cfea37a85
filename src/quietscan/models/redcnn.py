"""RED-CNN: the residual encoder-decoder network of Chen et al. (2017)."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.start import see_detail, zero, zero_biases

LAYERS = 5


class REDCNN(nn.Module):
    """Five unpadded convolutions, five transposed ones and three shortcuts between them.

    Maps (batch, 1, H, W) to the same shape. The last rectifier is dropped, as images are signed.
    """

    def __init__(self, width: int = 96, kernel: int = 5) -> None:
        super().__init__()
        widths = [1] + [width] * LAYERS
        steps = list(pairwise(widths))
        encoder = [nn.Conv2d(a, b, kernel) for a, b in steps]
        self.encoder = nn.ModuleList(encoder)
        self.decoder = nn.ModuleList(nn.ConvTranspose2d(b, a, kernel) for a, b in reversed(steps))
        self.smallest = LAYERS * (kernel - 1) + 1
        zero_biases(self)
        see_detail(encoder[0])
        zero(self.decoder[-1])

    def forward(self, x: Tensor) -> Tensor:
        h, w = x.shape[-2:]
        grow = (0, max(self.smallest - w, 0), 0, max(self.smallest - h, 0))
        y = F.pad(x, grow, mode="replicate")
        features = []
        for conv in self.encoder:
            y = F.relu(conv(y))
            features.append(y)
        y = F.relu(self.decoder[0](y) + features[3])
        y = F.relu(self.decoder[1](y))
        y = F.relu(self.decoder[2](y) + features[1])
        y = F.relu(self.decoder[3](y))
        return x + self.decoder[4](y)[..., :h, :w]


NETWORK = REDCNN
CAPTURABLE = True
