"""The authors' released checkpoints as denoisers, with the scaling and padding of their code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from quietscan.errors import QuietscanError, nearest
from quietscan.models.context import Context
from quietscan.models.outside import converters
from quietscan.models.outside.checkpoints import Checkpoint
from quietscan.models.outside.denoiser import UNLIMITED, OutsideDenoiser, ValueRange, outside_card
from quietscan.models.weights import Card


@dataclass(frozen=True)
class Architecture:
    """`sign` is a pattern that only its keys have. Their code pads images to `multiple`."""

    convert: Callable[[Checkpoint], converters.Converted]
    sign: str
    multiple: int = 1
    padding: str = "replicate"
    scales_each_slice: bool = False


ARCHITECTURES = {
    "denomamba_released": Architecture(
        converters.denomamba_released, r"\.mamba_trp\.", scales_each_slice=True
    ),
    "dncnn": Architecture(converters.dncnn, r"^model\.\d+\.weight$"),
    "drunet": Architecture(converters.drunet, r"^m_body\.\d+\.res\."),
    "mambair": Architecture(converters.mambair, r"\.self_attention\.A_logs$"),
    "restormer": Architecture(converters.restormer, r"\.attn\.qkv_dwconv\.", 8, "reflect"),
    "scunet": Architecture(converters.scunet, r"\.trans_block\.", 64),
}


class ReleasedDenoiser(OutsideDenoiser):
    """With `own_range`, the network sees each image's lowest value as 0 and its highest as 1."""

    def __init__(self, card: Card, network: nn.Module, own_range: bool) -> None:
        windowed = card.units == "HU" and not own_range
        super().__init__(card, network, (0, 1) if windowed else UNLIMITED)
        self.own_range = own_range
        if own_range:
            self.note("each slice is scaled by its own extremes, as the authors' code does")

    def _padded(self, x: Tensor, context: Context) -> Tensor:
        how, (height, width) = ARCHITECTURES[self.card.model], x.shape[2:]
        padded = F.pad(x, (0, -width % how.multiple, 0, -height % how.multiple), how.padding)
        return super().restore(padded, context)[..., :height, :width]

    def restore(self, x: Tensor, context: Context) -> Tensor:
        if not self.own_range:
            return self._padded(x, context)
        low = x.amin((1, 2, 3), keepdim=True)
        span = x.amax((1, 2, 3), keepdim=True) - low
        return low + span * self._padded((x - low) / span.where(span > 0, 1), context)


def _recognised(file: Checkpoint) -> str | None:
    for model, architecture in ARCHITECTURES.items():
        if any(re.search(architecture.sign, key) for key in file.tensors):
            return model
    return None


def _architecture(file: Checkpoint, model: str | None) -> str:
    # Our `denomamba` follows the paper, which the authors' code does not.
    model = "denomamba_released" if model == "denomamba" else model
    if model is not None and model not in ARCHITECTURES:
        raise QuietscanError(f"no checkpoint of {model!r} is read: {nearest(model, ARCHITECTURES)}")
    if (found := _recognised(file)) is None:
        raise QuietscanError(
            f"is not an authors' checkpoint of {model or ', '.join(ARCHITECTURES)}; its first keys "
            f"are {list(file.tensors)[:3]}. Export any other network to ONNX"
        )
    if model not in (None, found):
        raise QuietscanError(f"has the keys of {found}, not of {model}")
    return found


def load_released(
    path: Path, model: str | None, value_range: ValueRange | None, sigma: float | None
) -> ReleasedDenoiser:
    """A network for grey images is one for CT, and needs a range, but for DenoMamba."""
    file = Checkpoint(path)
    model = _architecture(file, model)
    with torch.random.fork_rng([]):  # the weights that it starts with are all replaced
        network, arguments, colours = ARCHITECTURES[model].convert(file)
    file.require_whole(model)
    if colours == 3 and value_range and tuple(value_range) != (0, 255):
        raise QuietscanError("sees the grey levels 0 and 255 as 0 and 1: give it no range")
    own_range = ARCHITECTURES[model].scales_each_slice and value_range is None
    if own_range or colours == 3:
        value_range = (0, 255)  # a slice's own extremes undo any range
    card = outside_card(model, arguments, colours, value_range, sigma)
    denoiser = ReleasedDenoiser(card, network, own_range)
    return denoiser.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
