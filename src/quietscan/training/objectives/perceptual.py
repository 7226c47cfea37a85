"""WGAN-VGG's perceptual loss."""

from pathlib import Path

from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan.errors import QuietscanError
from quietscan.models.blocks.start import keep_variance
from quietscan.training.objectives.perceptual_files import WEIGHTS, read_repository

# Each stage's width, as a multiple of the first, and its number of convolutions.
STAGES = ((1, 2), (2, 2), (4, 4), (8, 4), (8, 4))
VGG_WIDTH = 64
STAND_IN_WIDTH = 4


def vgg19_features(width: int) -> nn.Sequential:
    """VGG-19 as far as its last convolution, with layers numbered as in the published weights."""
    layers = nn.Sequential()
    inputs = 3
    for multiple, convolutions in STAGES:
        for _ in range(convolutions):
            layers.extend([nn.Conv2d(inputs, width * multiple, 3, padding=1), nn.ReLU(True)])
            inputs = width * multiple
        layers.append(nn.MaxPool2d(2, ceil_mode=True))
    del layers[-1]
    return layers


class PerceptualLoss(nn.Module):
    """The mean squared distance between two batches (batch, 1, H, W) in VGG-19's last features.

    `folder` comes from the download stage. If it names no weights, a narrow network with fixed
    random ones stands in, and `notes` says so.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        repository = read_repository(folder)
        self.notes = []
        if repository is None:
            self.features = vgg19_features(STAND_IN_WIDTH)
            keep_variance(self.features)
            self.notes.append(
                f"perceptual term from VGG-19's layers at 1/{VGG_WIDTH // STAND_IN_WIDTH} width "
                "with fixed random weights, in place of the pretrained VGG-19"
            )
        else:
            self.features = vgg19_features(VGG_WIDTH)
            with safe_open(folder / WEIGHTS, "pt") as file:
                shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
                for name, tensor in self.state_dict().items():
                    if shapes.get(name) != list(tensor.shape):
                        raise QuietscanError(
                            f"{folder / WEIGHTS} from {repository} has no {name} of shape "
                            f"{tuple(tensor.shape)}; set scales.<scale>.perceptual in "
                            "params.yaml to a VGG-19 without batch norm, such as "
                            "timm/vgg19.tv_in1k"
                        )
                    tensor.copy_(file.get_tensor(name))
        self.requires_grad_(False)

    def forward(self, image: Tensor, reference: Tensor) -> Tensor:
        # HU / 500 already spans about what a standardised ImageNet photograph does.
        a, b = (self.features(x.expand(-1, 3, -1, -1)).float() for x in (image, reference))
        return F.mse_loss(a, b)
