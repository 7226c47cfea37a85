"""The generator of WGAN-VGG (Yang et al., 2018). Its critic lives with its objective."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.start import carry, keep_variance, rectified_pair, see_detail


class WGANGenerator(nn.Module):
    """A stack of 3×3 convolutions without a residual. Maps (batch, 1, H, W) to the same shape.

    The last rectifier is dropped, as images are signed.
    """

    def __init__(self, width: int = 32, layers: int = 8) -> None:
        super().__init__()
        widths = [1] + [width] * (layers - 1) + [1]
        first, *rest = (nn.Conv2d(a, b, 3, padding=1) for a, b in pairwise(widths))
        self.layers = nn.ModuleList([first, *rest])
        keep_variance(self)
        see_detail(first)
        carry(first, {0: 1.0})
        for layer in rest:
            carry(layer, rectified_pair())

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            x = F.relu(layer(x), inplace=True)
        return self.layers[-1](x)


OBJECTIVE = "wgan"
NETWORK = WGANGenerator
CAPTURABLE = True
