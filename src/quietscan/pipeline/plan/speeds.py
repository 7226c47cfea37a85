"""How fast each kind of training runs: as `plan --measure` found it here, or else on an H100."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from quietscan.pipeline.tracing import PACKAGE
from quietscan.training.settings import Recipe

MEASURED = Path(".work", "speeds.json")
H100, LIKE_H100 = "an H100's step times", "those of like networks where it timed none"
PASSES_A_STEP = 3  # a backward pass costs about two forward ones
COPIES_IN_A_CHECKPOINT = 3  # the weights, and Adam's two moments


@dataclass(frozen=True)
class Speed:
    """`passes` of the network denoise an image. `weights` and a checkpoint's `state` are bytes."""

    step_seconds: float
    pass_seconds_a_pixel: float
    passes: int
    weights: float
    state: float
    source: str


def measurements() -> dict[str, Any]:
    return json.loads(MEASURED.read_bytes()) if MEASURED.exists() else {}


@functools.cache
def _table(study: str) -> dict[str, Any]:
    file = PACKAGE / "studies" / study / "h100.yaml"
    return YAML(typ="safe").load(file) if file.exists() else {"networks": []}


def sized_by(recipe: Recipe) -> dict[str, Any]:
    """The arguments that make its network another than the paper's."""
    return {name: value for name, value in recipe.network.items() if name != "checkpoint"}


def on_an_h100(study: str, recipe: Recipe, pixels: int) -> Speed | None:
    """For steps of so many `pixels`. None for a network that the study's table lacks."""
    for row in _table(study)["networks"]:
        if (row["model"], row.get("network", {})) == (recipe.model, sized_by(recipe)):
            a_pixel, size = row["ms"] / 1000 / _table(study)["pixels"], 4e6 * row["millions"]
            return Speed(
                a_pixel * pixels,
                a_pixel / PASSES_A_STEP,
                row.get("passes", 1),
                size,
                COPIES_IN_A_CHECKPOINT * size,
                LIKE_H100 if "estimated" in row else H100,
            )
    return None
