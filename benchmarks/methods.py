"""A short training of each method with its scale's recipe, on images that need no download."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import skimage.data
import torch

from quietscan.data.opening import open_stack
from quietscan.data.photo_stack import PhotoStack
from quietscan.data.projecting import Protocols, Sampling, reconstructed
from quietscan.data.sinogram_stack import write_sinograms
from quietscan.data.stack import Item, Slice, Stack
from quietscan.physics.dose import lower_dose
from quietscan.physics.phantoms.patient import phantom
from quietscan.physics.rescan import rescan
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params
from quietscan.pipeline.recipes import read_recipe, read_run
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.divergence import Reading
from quietscan.training.objectives import perceptual_files
from quietscan.training.settings import Recipe
from quietscan.training.timing import step_seconds
from quietscan.training.trainer import Trainer

SLICES = {"train": 8, "val": 4}
PHOTOS = {"train": skimage.data.hubble_deep_field, "val": skimage.data.immunohistochemistry}
DOSE = 0.25


@dataclass(frozen=True)
class Outcome:
    """`error_share` is the held-out error over a trivial answer's."""

    error_share: float
    step_seconds: float
    validation_seconds: float
    replayed: bool


def first_runs() -> dict[str, str]:
    """The first run of each model in params.yaml."""
    runs: dict[str, str] = {}
    for name in params.read("runs", dict):
        runs.setdefault(read_run(name).model, name)
    return runs


def _about(split: str, shape: tuple[int, ...], index: int = 0) -> dict:
    names = {"split": split, "origin": "synthetic", "source": "benchmark", "patient": split}
    return names | {"slice": index, "height": shape[0], "width": shape[1]}


def _write_scans(folder: Path, split: str, scale: str, study: str) -> None:
    sampling = params.read(f"scales.{scale}.{study}.sinograms", Sampling | None, None)
    size = sampling.size if sampling else params.read(f"scales.{scale}.resize", int | None) or 128
    first = 100 * list(SLICES).index(split)
    made, seeds = phantom("abdomen", first, SLICES[split], size), first + np.arange(SLICES[split])
    scanner, mm = Scanner(views=2 * size, detectors=2 * size, photons=2e5), made.pixel_mm
    full = lower_dose(made.hu, mm, 0.5, scanner, seeds + 50, measure=False)
    rows = [
        Slice(**_about(split, (size, size), i), anatomy="abdomen", pixel_mm=mm, dose=DOSE)
        for i in range(len(full))
    ]
    if sampling:
        geometry = sampling.geometry(
            params.read(f"sinograms.{study}.anatomies", Protocols).values()
        )
        pairs = zip(*rescan(full, mm, geometry, DOSE, scanner, seeds.tolist()), strict=True)
        write_sinograms(folder, geometry, reconstructed(zip(rows, pairs, strict=True), geometry))
    else:
        pairs = zip(lower_dose(full, mm, DOSE, scanner, seeds), full, strict=True)
        Stack.write(folder, ["low", "full"], zip(rows, pairs, strict=True))


def _stacks(run: str, scale: str, scratch: Path) -> Iterator[Stack]:
    entry = read_run(run)
    for split in SLICES:
        if not (folder := scratch / entry.study / split).exists():
            if entry.sigma:
                photo = PHOTOS[split]()
                PhotoStack.write(folder, ["full"], [(Item(**_about(split, photo.shape)), [photo])])
            else:
                _write_scans(folder, split, scale, entry.study)
        yield open_stack(folder, entry.sigma)


def _shortened(recipe: Recipe, steps: int | None, compiled: bool, scratch: Path) -> Recipe:
    objective = dict(recipe.objective)
    if "perceptual" in objective and not Path(objective["perceptual"]).exists():
        perceptual_files.download(None, scratch / "perceptual")
        objective["perceptual"] = str(scratch / "perceptual")
    changes = {"curve_points": 1, "patience": None, "compile": compiled}
    if steps:
        changes |= {"steps": steps, "epochs": None}
        if "first_phase" in objective:
            objective["first_phase"] = max(steps // 3, 1)
    schedule = recipe.schedule.model_copy(update=changes)
    return recipe.model_copy(update={"objective": objective, "schedule": schedule})


def _error_share(trainer: Trainer) -> float:
    if not trainer.objective.samples:
        return trainer.at.curve[-1][trainer.columns[-1]] / trainer.input_error()
    # A few steps make no good samples, so the U-Net's predictions are judged against zero.
    batches = enumerate(trainer.val.batches(range(4), trainer.device), trainer.steps)
    readings = [Reading(*trainer.step.trial(batch, step).tolist()) for step, batch in batches]
    return sum(r.error for r in readings) / sum(r.trivial for r in readings)


def train(
    run: str, scale: str, steps: int | None, compiled: bool, device: str, scratch: Path
) -> Outcome:
    """Without `steps`, the recipe's own. `scratch` keeps the images from one call to the next."""
    recipe = _shortened(read_recipe(run, scale), steps, compiled, scratch)
    trainer = Trainer(recipe, *_stacks(run, scale, scratch), torch.device(device))
    checkpoint = Checkpoint(scratch / f"{run}.safetensors", {})
    trainer.fit(checkpoint)
    checkpoint.path.unlink()
    share, began = _error_share(trainer), time.perf_counter()
    trainer.validate()
    validation = time.perf_counter() - began
    return Outcome(share, step_seconds(trainer), validation, trainer.step.replayed)
