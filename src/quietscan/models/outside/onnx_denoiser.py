"""An ONNX file as a denoiser: its card, and what it does with values outside its range."""

import json
import math
from pathlib import Path

import torch
from pydantic import ValidationError

from quietscan.errors import QuietscanError
from quietscan.models.outside.denoiser import OutsideDenoiser, ValueRange, outside_card
from quietscan.models.outside.onnx_files import CARD, metadata
from quietscan.models.outside.onnx_network import TRIAL_SIDE, OnnxNetwork
from quietscan.models.weights import FORMAT, Card
from quietscan.physics.units import LOWEST_HU

DENSE_BONE_HU = 2000
BEND = 0.05  # the share of a value's excess over the range that a model may lose or add


def _response(network: OnnxNetwork, level: float) -> float:
    """What becomes of a nearly flat image. A wholly flat one would upset a model that scales it."""
    shape = (1, network.inputs.colours, TRIAL_SIDE, TRIAL_SIDE)
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    return network(level + noise / 100).median().item()


def _tried(card: Card, network: OnnxNetwork) -> OutsideDenoiser:
    """A model that clips or bends CT values on one side of its range is not shown those."""
    dark, bright = _response(network, 0.25), _response(network, 0.75)
    slope, limits = 2 * (bright - dark), [-math.inf, math.inf]
    if card.units == "HU":
        air, bone = ((hu - card.offset) / card.scale for hu in (LOWEST_HU, DENSE_BONE_HU))
        for end, level in enumerate((min(air, -0.5), max(bone, 1.5))):
            straight = dark + slope * (level - 0.25)
            if not abs(_response(network, level) - straight) <= BEND * abs(level - end):
                limits[end] = end
    model = OutsideDenoiser(card, network, (limits[0], limits[1]))
    if not 0.5 < slope < 2:
        model.note(
            f"it turns the levels 0.25 and 0.75 into {dark:.2g} and {bright:.2g}: check that it "
            "gives the image, not the noise, and on the scale of its input"
        )
    return model


def _own_card(text: str) -> Card:
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise QuietscanError(f"has weights format {stored['format']}: upgrade Quietscan")
        # The arguments are those of a class, which the file no longer is.
        return Card.model_validate(stored | {"arguments": {}})
    except (json.JSONDecodeError, KeyError, TypeError, ValidationError) as error:
        raise QuietscanError("its Quietscan card is damaged: export it again") from error


def load_onnx(path: Path, value_range: ValueRange | None, sigma: float | None) -> OutsideDenoiser:
    network = OnnxNetwork(path)
    if text := metadata(network.model).get(CARD):
        return OutsideDenoiser(_own_card(text), network)
    return _tried(outside_card("onnx", {}, network.inputs.colours, value_range, sigma), network)
