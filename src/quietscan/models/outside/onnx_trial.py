"""Trying a stranger's ONNX model on flat images, since its file does not say what it does."""

import math
from functools import partial

import numpy as np
import torch

from quietscan.errors import QuietscanError
from quietscan.models.outside.denoiser import OutsideDenoiser
from quietscan.models.outside.onnx_network import TRIAL_SIDE, OnnxNetwork
from quietscan.models.weights import Card
from quietscan.physics.units import LOWEST_HU

LEVELS = {"HU": (-800, 40, 1000), "RGB": (64, 192)}  # lung, soft tissue and bone; dark and bright
DENSE_BONE_HU = 2000
LEAST_CONTRAST_HU = 100  # a narrower range is a unit, and no window
MOST_GAIN = 4
MOST_SHIFT = 4  # HU, as `inspect` allows, or grey levels
BEND = 0.05  # the share of a value's excess over the range that a scored model may lose or add
HALVINGS = 4


def _response(card: Card, network: OnnxNetwork, level: float) -> float:
    """What becomes of a nearly flat image. A wholly flat one would upset a model that scales it."""
    shape = (1, network.inputs.colours, TRIAL_SIDE, TRIAL_SIDE)
    middle = np.s_[..., TRIAL_SIDE // 4 : -TRIAL_SIDE // 4, TRIAL_SIDE // 4 : -TRIAL_SIDE // 4]
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0)) / 100
    x = (level - card.offset) / card.scale + noise - noise[middle].mean()
    return network(x)[middle].mean().item() * card.scale + card.offset


def _line(card: Card, network: OnnxNetwork) -> tuple[float, float]:
    """The gain and the offset that the model gives to levels within its range."""
    centre, step = card.offset + card.scale / 2, max(card.scale / 4, LEAST_CONTRAST_HU / 2)
    dark, bright = LEVELS["RGB"] if card.units == "RGB" else (centre - step, centre + step)
    first, second = (_response(card, network, level) for level in (dark, bright))
    if not 1 / MOST_GAIN < (gain := (second - first) / (bright - dark)) < MOST_GAIN:
        raise QuietscanError(
            f"turns flat images of {dark:g} and {bright:g} into {first:.0f} and {second:.0f}. "
            "Check its range: the values that it sees as 0 and 1. It must give the image on that "
            "scale, so if it gives the noise, export the input minus the noise"
        )
    return gain, first - gain * dark


def tried(card: Card, network: OnnxNetwork, for_scoring: bool) -> OutsideDenoiser:
    """The model, which is shown CT values beyond its range only as far as it keeps them.

    A score must be the model's own, so `for_scoring` holds back only what it clips or bends.
    """
    (gain, offset), response = _line(card, network), partial(_response, card, network)

    def limit(end: int, farthest: float) -> float:
        for halvings in range(HALVINGS):
            excess = (farthest - end) / 2**halvings
            hu = card.offset + (end + excess) * card.scale
            due, allowed = hu, float(MOST_SHIFT)
            if for_scoring:
                due, allowed = gain * hu + offset, BEND * abs(excess) * card.scale
            if abs(response(hu) - due) <= allowed:
                return end + excess if halvings else math.copysign(math.inf, excess)
        return end

    model = OutsideDenoiser(card, network)
    if card.units == "HU":
        air, bone = ((hu - card.offset) / card.scale for hu in (LOWEST_HU, DENSE_BONE_HU))
        limits = limit(0, min(air, -0.5)), limit(1, max(bone, 1.5))
        model = OutsideDenoiser(card, network, limits)
    if not for_scoring:
        low, high = (card.offset + end * card.scale for end in model.limits)
        shifts = {x: response(x) - x for x in LEVELS[card.units] if low <= x <= high}
        if said := [f"{x} by {by:+.0f}" for x, by in shifts.items() if abs(by) > MOST_SHIFT]:
            unit = "HU" if card.units == "HU" else "grey levels"
            model.note(f"it shifts flat images of {' and '.join(said)} {unit}: check its range")
    return model
