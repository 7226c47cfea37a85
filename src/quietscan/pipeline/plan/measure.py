"""Timing a few steps of each training on generated data of the right shape."""

import json
import logging
import tempfile
import time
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
from quietscan.evaluation.networks import denoiser
from quietscan.evaluation.pace import Pace
from quietscan.files import write_atomically
from quietscan.models.blocks.diffusion import GuidedDiffusion, short_chain
from quietscan.ops.compute import Compute, computing
from quietscan.pipeline import params
from quietscan.pipeline.claim_targets import Work
from quietscan.pipeline.plan.runs import Runs, Training
from quietscan.pipeline.plan.speeds import MEASURED, Speed, measurements
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.recipes import read_hardware
from quietscan.progress import progress
from quietscan.training.timing import step_seconds
from quietscan.training.trainer import Trainer

log = logging.getLogger(__name__)
LONG = 10**9  # steps
TIMED_PASSES = 4  # of a diffusion model


def _generated(layout: Layout, training: Training, folder: Path) -> Stack:
    rng, size = np.random.default_rng(0), training.pairs.shape["size"]
    about: dict[str, Any] = {"split": "train", "origin": "synthetic", "source": "noise"}
    about |= {"patient": "noise", "slice": 0, "height": size, "width": size}
    row = Slice(**about, anatomy="abdomen", pixel_mm=350 / size, dose=0.25)
    images = list(rng.normal(0, 50, (2, size, size)))
    if training.recipe.sigma:
        photo = rng.integers(0, 256, (size, size, 3), np.uint8)
        PhotoStack.write(folder, ["full"], [(Item(**about), [photo])])
    elif "views" in training.pairs.shape:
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


def _pass_seconds(trainer: Trainer, stack: Stack, pace: Pace) -> tuple[float, int]:
    """Of one pass over one pixel as it is scored, and the passes that an image takes."""
    network, low = trainer.model.network, np.array(stack.pair(0)[0], np.float32)
    passes = len(network.chain.times) if isinstance(network, GuidedDiffusion) else 1
    [batch, *_] = pace.batches([stack.slices[0]] * pace.batch)
    denoise, seconds = denoiser(trainer.model.eval(), trainer.device, 0), []
    with short_chain(network, TIMED_PASSES):
        for _ in range(2):  # the first loads the kernels
            start = time.perf_counter()
            denoise([low] * len(batch), stack, [0] * len(batch))
            seconds.append(time.perf_counter() - start)
    pixels = len(batch) * low.shape[0] * low.shape[1]
    return min(seconds) / min(passes, TIMED_PASSES) / pixels, passes


def _timed(training: Training, compute: Compute, threads: int) -> Speed:
    with tempfile.TemporaryDirectory() as scratch:
        stack = _generated(training.layout, training, Path(scratch))
        # Epochs of this one image would be too few steps for an objective with phases.
        schedule = training.recipe.schedule.model_copy(update={"steps": LONG, "epochs": None})
        recipe = training.recipe.model_copy(update={"schedule": schedule})
        trainer = Trainer(recipe, stack, stack, compute.device)
        return Speed(
            step_seconds(trainer),
            *_pass_seconds(trainer, stack, Pace.on(compute.device.type, threads)),
            _bytes(trainer.model),
            _bytes(trainer.state),
            f"times measured on {(environment() | compute.facts())['device']}",
        )


def measure(scale: str, work: Work) -> None:
    """Record the speed of each kind of run that is still to train or to score."""
    MEASURED.parent.mkdir(exist_ok=True)
    runs, hardware = map(Runs(scale).of, work.runs), read_hardware(scale)
    kinds = {run.key: run for run in runs if run.scored_seeds < run.seeds}
    with computing(hardware) as compute:
        for key, training in progress(kinds.items(), "timing", len(kinds)):
            try:
                recorded = measurements() | {key: vars(_timed(training, compute, hardware.threads))}
            except (QuietscanError, OSError, torch.OutOfMemoryError) as error:
                log.warning("%s is not measured: %s", training.name, str(error).split("\n")[0])
                continue
            write_atomically(MEASURED, json.dumps(recorded, indent=2).encode())
