"""DnCNN: the plain stack of convolutions of Zhang et al. (2017), which predicts the noise."""

from typing import Annotated

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from quietscan.models.blocks.start import keep_variance, see_detail, zero


class DnCNN(nn.Module):
    """Maps (batch, 3, H, W) to the same. The defaults are the colour network without batch norm."""

    def __init__(self, width: PositiveInt = 64, layers: Annotated[int, Field(ge=2)] = 20) -> None:
        super().__init__()
        self.body = nn.ModuleList(
            nn.Conv2d(width if k else 3, width, 3, padding=1) for k in range(layers - 1)
        )
        self.head = nn.Conv2d(width, 3, 3, padding=1)
        keep_variance(self.body)
        see_detail(self.body[0], slice(None))  # type: ignore[arg-type]
        zero(self.head)

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for layer in self.body:
            y = layer(y).relu_()
        return x - self.head(y)


NETWORK = DnCNN
OBJECTIVE = "charbonnier"
CAPTURABLE = True
