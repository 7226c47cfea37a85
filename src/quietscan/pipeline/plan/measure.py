"""Timing a few steps of each training on generated data of the right shape."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from quietscan.data.layout import Layout
from quietscan.data.opening import open_stack
from quietscan.data.photo_stack import PhotoStack
from quietscan.data.projecting import Protocols, Sampling
from quietscan.data.sinogram_stack import write_sinograms
from quietscan.data.stack import Item, Slice, Stack
from quietscan.errors import QuietscanError
from quietscan.files import write_atomically
from quietscan.ops.compute import Compute, computing
from quietscan.pipeline import params
from quietscan.pipeline.plan.runs import MEASURED, Training, measurements, trainings
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.recipes import read_hardware
from quietscan.progress import progress
from quietscan.training.timing import step_seconds
from quietscan.training.trainer import Trainer

log = logging.getLogger(__name__)
LONG = 10**9  # steps


def _generated(layout: Layout, training: Training, folder: Path) -> Stack:
    rng, size = np.random.default_rng(0), training.shape["size"]
    about: dict[str, Any] = {"split": "train", "origin": "synthetic", "source": "noise"}
    about |= {"patient": "noise", "slice": 0, "height": size, "width": size}
    row = Slice(**about, anatomy="abdomen", pixel_mm=350 / size, dose=0.25)
    images = list(rng.normal(0, 50, (2, size, size)))
    if training.recipe.sigma:
        photo = rng.integers(0, 256, (size, size, 3), np.uint8)
        PhotoStack.write(folder, ["full"], [(Item(**about), [photo])])
    elif "views" in training.shape:
        sampling = params.read(f"scales.{layout.scale}.{layout.study}.sinograms", Sampling)
        geometry = sampling.geometry(
            params.read(f"sinograms.{layout.study}.anatomies", Protocols).values()
        )
        sinograms = list(rng.normal(2, 0.01, (2, geometry.views, geometry.detectors)))
        write_sinograms(folder, geometry, [(row, images, sinograms)])
    else:
        Stack.write(folder, ["low", "full"], [(row, images)])
    return open_stack(folder, training.recipe.sigma)


def _bytes(module: torch.nn.Module) -> int:
    return sum(tensor.nbytes for tensor in module.state_dict().values())


def _timed(layout: Layout, training: Training, compute: Compute) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        stack = _generated(layout, training, Path(scratch))
        # Epochs of this one image would be too few steps for an objective with phases.
        schedule = training.recipe.schedule.model_copy(update={"steps": LONG, "epochs": None})
        recipe = training.recipe.model_copy(update={"schedule": schedule})
        trainer = Trainer(recipe, stack, stack, compute.device)
        seconds = step_seconds(trainer)
    return {
        "seconds": seconds,
        "device": (environment() | compute.facts())["device"],
        "weights": _bytes(trainer.model),
        "state": _bytes(trainer.state),
    }


def measure(layouts: list[Layout]) -> None:
    """Record a step's time for each kind of training that is still to do."""
    MEASURED.parent.mkdir(exist_ok=True)
    for layout, runs in trainings(layouts).items():
        kinds = {training.key: training for training in runs if not training.done}
        with computing(read_hardware(layout.scale)) as compute:
            for key, training in progress(kinds.items(), f"timing {layout.study}", len(kinds)):
                try:
                    recorded = measurements() | {key: _timed(layout, training, compute)}
                except (QuietscanError, OSError, torch.OutOfMemoryError) as error:
                    log.warning("%s is not measured: %s", training.name, str(error).split("\n")[0])
                    continue
                write_atomically(MEASURED, json.dumps(recorded, indent=2).encode())
