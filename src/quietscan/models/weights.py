"""A trained network, and the safetensors file that holds it with all it needs to run."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, NonNegativeFloat, ValidationError
from torch import Tensor, nn

from quietscan.errors import QuietscanError
from quietscan.models.blocks.fusion import ConvFusion
from quietscan.models.context import Context
from quietscan.models.registry import build_model
from quietscan.physics.projections import Projections
from quietscan.physics.units import Units

FORMAT = 2  # format 1 held the plain weights of each ConvFusion
SHIPPED = Path(__file__).parent / "shipped" / "ct.safetensors"
SCALES: dict[Units, float] = {"HU": 500.0, "RGB": 255.0}


class Card(BaseModel, frozen=True):
    """What a weights file says of itself. The network sees (image - offset) / scale.

    `sigma` is the noise, in grey levels, that a network for photographs was trained to remove.
    `noise_hu` is the `noise_level` of the slices that a network for CT was trained on.
    """

    format: int = FORMAT
    model: str
    arguments: dict[str, Any]
    units: Units = "HU"
    offset: float = 0.0
    scale: float = SCALES["HU"]
    pixel_mm: float | None = None
    sigma: float | None = None
    noise_hu: NonNegativeFloat | None = None
    trained_on: str | None = None
    steps: int = 0
    notes: list[str] = []


class Denoiser(nn.Module):
    """Maps (batch, 1, H, W) in HU, or (batch, 3, H, W) in grey levels from 0 to 255, to the same.

    Dose-conditioned networks need `dose` (batch,), and sinogram networks their `projections`.
    """

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card
        self.network = build_model(card.model, **card.arguments)

    def normalise(self, images: Tensor) -> Tensor:
        scaled = (images.float() - self.card.offset) / self.card.scale
        return scaled.contiguous(memory_format=torch.channels_last)

    def forward(
        self, images: Tensor, dose: Tensor | None = None, projections: Projections | None = None
    ) -> Tensor:
        sigma = images.new_full((len(images),), self.card.sigma or 0, dtype=torch.float32) / 255
        context = Context(dose, sigma if self.card.sigma else None, projections)
        output = apply_network(self.network, self.normalise(images), context)
        return output.float() * self.card.scale + self.card.offset


def apply_network(network: nn.Module, x: Tensor, context: Context) -> Tensor:
    """Call a network, with the field of `context` that its `takes` names, if it has one."""
    if not (takes := getattr(network, "takes", None)):
        return network(x)
    if (told := getattr(context, takes)) is None:
        raise QuietscanError(f"this {type(network).__name__} needs each image's {takes}")
    return network(x, told)


def save_model(model: Denoiser, path: Path) -> None:
    tensors = {k: v.detach().cpu().contiguous() for k, v in model.network.state_dict().items()}
    path.write_bytes(safetensors.torch.save(tensors, {"quietscan": model.card.model_dump_json()}))


def load_model(path: str | Path | None = None) -> Denoiser:
    """The denoiser at `path`, or the built-in one for CT, on the CPU and in evaluation mode.

    Unlike `quietscan denoise`, it does not adapt a run's weights to a scan's noise or pixel size.
    On a scan that is cleaner than its training images, such a network removes anatomy.
    """
    path = SHIPPED if path is None else path
    if Path(path).is_dir():
        raise QuietscanError(f"{path} is a folder: give a run's weights.safetensors")
    try:
        with safetensors.safe_open(path, "pt") as file:
            stored = json.loads((file.metadata() or {})["quietscan"])
        if stored["format"] > FORMAT:
            raise QuietscanError(f"has weights format {stored['format']}: upgrade Quietscan")
        model = Denoiser(Card.model_validate(stored | {"format": FORMAT}))
        model.network.load_state_dict(safetensors.torch.load_file(path))
        if stored["format"] == 1:
            for module in model.modules():
                if isinstance(module, ConvFusion):
                    module.convert_plain_weights()
    except QuietscanError as error:
        raise QuietscanError(f"{path}: {error}") from None
    except OSError as error:
        raise QuietscanError(f"cannot read {path}: {error}") from error
    except (
        safetensors.SafetensorError,
        json.JSONDecodeError,
        KeyError,
        RuntimeError,
        TypeError,
        ValidationError,
    ) as error:
        raise QuietscanError(f"{path} is damaged or is not a Quietscan weights file") from error
    return model.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
