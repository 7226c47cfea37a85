"""DRL: the dilated residual network with an edge layer of Gholizadeh-Ansari et al. (2019)."""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.models.blocks.detail import damped, image_noise, pad_image
from quietscan.models.blocks.sobel import SobelEdges
from quietscan.models.blocks.start import see_detail, zero


def dilated(inputs: int, outputs: int, dilation: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class DRL(nn.Module):
    """Eight layers, with shortcuts from 2 to 6, 1 to 7 and the input to 8. (batch, 1, H, W).

    Layer 8 is held as its difference from the identity, in units of the image's noise, so that a
    step of Adam does not shift every CT number.
    `image_texture` serves short trainings: see `damped`.
    """

    def __init__(
        self, width: PositiveInt = 64, edges: bool = True, image_texture: NonNegativeFloat = 0.0
    ) -> None:
        super().__init__()
        self.image_texture = image_texture
        self.edges = SobelEdges() if edges else None
        inputs = 5 if edges else 1
        self.layer1 = nn.Conv2d(inputs, width, 5)
        self.layer2 = dilated(width, width, 2)
        self.layers3to5 = nn.Sequential(*(dilated(width, width, d) for d in (3, 4, 3)))
        self.layer6 = dilated(2 * width, width, 2)
        self.layer7 = nn.Conv2d(2 * width, 1, 3, padding=1)
        self.layer8 = nn.Conv2d(1 + inputs if edges else 1, 1, 3)
        see_detail(self.layer1)
        zero(self.layer7)
        zero(self.layer8)
        with torch.no_grad():
            self.layer8.weight[0, 0, 1, 1] = 1

    def forward(self, x: Tensor) -> Tensor:
        seen = x if self.edges is None else torch.cat([x, self.edges(x)], 1)
        first = F.relu(self.layer1(pad_image(seen, 2)))
        second = self.layer2(first)
        sixth = self.layer6(torch.cat([self.layers3to5(second), second], 1))
        seventh = self.layer7(torch.cat([sixth, first], 1))
        last = seventh if self.edges is None else torch.cat([seventh, seen], 1)
        unit = damped(image_noise(x), self.image_texture)
        return x + unit * self.layer8(pad_image(last, 1)).float()


OBJECTIVE = "drl"
NETWORK = DRL
