"""An ONNX file as a denoiser, with the card that it holds or one for a stranger's."""

import json
from pathlib import Path

from pydantic import ValidationError

from quietscan.errors import QuietscanError
from quietscan.models.outside.denoiser import OutsideDenoiser, ValueRange, outside_card
from quietscan.models.outside.onnx_files import CARD, metadata
from quietscan.models.outside.onnx_network import OnnxNetwork
from quietscan.models.outside.onnx_trial import tried
from quietscan.models.weights import FORMAT, Card


def _own_card(text: str) -> Card:
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise QuietscanError(f"has weights format {stored['format']}: upgrade Quietscan")
        # The arguments are those of a class, which the file no longer is.
        return Card.model_validate(stored | {"arguments": {}})
    except (json.JSONDecodeError, KeyError, TypeError, ValidationError) as error:
        raise QuietscanError("its Quietscan card is damaged: export it again") from error


def load_onnx(
    path: Path, value_range: ValueRange | None, sigma: float | None, for_scoring: bool = False
) -> OutsideDenoiser:
    network = OnnxNetwork(path)
    if text := metadata(network.model).get(CARD):
        return OutsideDenoiser(_own_card(text), network)
    card = outside_card("onnx", {}, network.inputs.colours, value_range, sigma)
    return tried(card, network, for_scoring)
