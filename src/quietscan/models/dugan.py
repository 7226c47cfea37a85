"""The generator of DU-GAN (Huang et al., 2021). Its discriminators live with its objective."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.start import see_detail, zero, zero_biases


class DUGANGenerator(nn.Module):
    """`layers` convolutions and as many transposed ones, with a shortcut across every mirror pair.

    Maps (batch, 1, H, W) to the same shape. The last rectifier is dropped, as images are signed.
    """

    def __init__(self, width: int = 32, layers: int = 11) -> None:
        super().__init__()
        steps = list(pairwise([1] + [width] * layers))
        encoder = [nn.Conv2d(a, b, 3, padding=1) for a, b in steps]
        self.encoder = nn.ModuleList(encoder)
        self.decoder = nn.ModuleList(
            nn.ConvTranspose2d(b, a, 3, padding=1) for a, b in reversed(steps)
        )
        zero_biases(self)
        see_detail(encoder[0])
        zero(self.decoder[-1])

    def forward(self, x: Tensor) -> Tensor:
        shortcuts = []
        for layer in self.encoder:
            shortcuts.append(x)
            x = F.relu(layer(x), inplace=True)
        for layer in self.decoder[:-1]:
            x = F.relu(layer(x) + shortcuts.pop(), inplace=True)
        return self.decoder[-1](x) + shortcuts.pop()


OBJECTIVE = "dugan"
NETWORK = DUGANGenerator
CAPTURABLE = True
