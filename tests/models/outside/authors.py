"""Checkpoints with the authors' keys and shapes, and what the authors' own classes make of them.

`stored/authors.safetensors` has each case's keys and shapes, and the output of that class, given
`seeded` weights, for `image`. A plain loop stood in for mamba-ssm's scan.
"""

import json
import math
import zlib
from pathlib import Path

import numpy as np
import safetensors
import torch

STORED = Path(__file__).parents[1] / "stored" / "authors.safetensors"


def seeded(key, shape):
    """Of a size at which every layer matters, and none overflows."""
    if key.endswith("num_batches_tracked"):
        return torch.tensor(7)
    values = torch.tensor(np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape))
    if len(shape) == 1 and not key.endswith(("bias", "mean")):
        return (1 + values / 2).float()
    if ".cc." in key:
        # DenoMamba has no residuals, so unless its fusion carries the input it is chaotic.
        carried = torch.eye(shape[1])[-shape[0] :, :, None, None] * ("skip" in key)
        return (carried + values / 2 / math.sqrt(math.prod(shape[1:]))).float()
    plain = len(shape) == 1 or "position" in key or "A_log" in key
    fan_in = shape[-1] if len(shape) == 3 else math.prod(shape[1:])
    return (values * (0.5 if plain else 1.5 / math.sqrt(fan_in))).float()


def image(colours, size):
    """On the authors' scale, whose ends it touches."""
    values = torch.tensor(np.random.RandomState(0).uniform(0, 1, (1, colours, *size))).float()
    return (values - values.min()) / (values.max() - values.min())


def case(name):
    """A state dict, and the authors' output."""
    with safetensors.safe_open(STORED, "pt") as file:
        shapes, output = json.loads(file.metadata()[name]), file.get_tensor(name)
    return {key: seeded(key, shape) for key, shape in shapes.items()}, output
