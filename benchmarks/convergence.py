"""Does a paper-size run learn? Train it briefly on 64² crops with the paper's optimiser.

For a CT run, FOLDER holds real pairs, as for `mayo.py`; for a run with a `sigma`, photographs. The
last quarter of them is held out. Prints JSON, and exits with 1 unless the network beats its input
there.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mayo import read_pairs

from quietscan import build_model
from quietscan.data.batch import context_of
from quietscan.data.photo_stack import PhotoStack
from quietscan.data.sinogram_stack import SinogramStack, write_sinograms
from quietscan.data.stack import TISSUE_HU, Item, Slice, Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.metrics import SOFT_TISSUE, psnr, rgb_scores, windowed
from quietscan.evaluation.networks import run_network
from quietscan.io.images import find_images, read_image
from quietscan.ops.compute import keep_freed_memory, pick_device
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections, beam_of
from quietscan.pipeline.recipes import read_recipe
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.settings import Recipe
from quietscan.training.trainer import Trainer

CROP, PIXEL_MM = 64, 0.7
GEOMETRY = Geometry(size=CROP, views=128, detectors=128, pitch_mm=1.0)
LEAST_GAIN_DB = 0.1  # a new network returns its input, and must not pass by rounding


class WholeSlices(Stack):
    """Crops come from the air too, as whole slices hold it. Tissue alone can hide a divergence."""

    def has_content(self, pixel: np.ndarray) -> bool:
        return True


def row(kind: type[Item], image: np.ndarray, number: int) -> Any:
    ct = {"anatomy": "abdomen", "pixel_mm": PIXEL_MM, "dose": 0.25} if kind is Slice else {}
    size = {"height": image.shape[0], "width": image.shape[1]}
    return kind(split="train", origin="real", source="", patient="", slice=number, **size, **ct)


def photo_stack(folder: Path, files: Sequence[Path], sigma: float) -> Stack:
    corners = (read_image(file).rgb8[:256, :256] for file in files)
    PhotoStack.write(folder, ["full"], ((row(Item, c, k), [c]) for k, c in enumerate(corners)))
    return PhotoStack(folder, sigma)


def image_stack(folder: Path, pairs: Sequence[np.ndarray]) -> Stack:
    Stack.write(folder, ["low", "full"], ((row(Slice, p[0], k), [*p]) for k, p in enumerate(pairs)))
    return WholeSlices(folder)


def crops(pairs: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    for pair in pairs:
        for top, left in np.ndindex(pair.shape[1] // CROP, pair.shape[2] // CROP):
            crop = pair[:, top * CROP : (top + 1) * CROP, left * CROP : (left + 1) * CROP]
            if crop[1].mean() > TISSUE_HU:
                yield crop


def sinogram_stack(folder: Path, pairs: Sequence[np.ndarray]) -> Stack:
    """Each crop is projected as an object of its own, and its images are then the FBP's."""

    def item(number: int, crop: np.ndarray) -> tuple:
        attenuation = (torch.from_numpy(crop).float() / 1000 + 1) * GEOMETRY.water_per_mm
        sinograms = beam_of(GEOMETRY, PIXEL_MM).project(attenuation[None])
        images = Projections(sinograms, GEOMETRY, (PIXEL_MM,)).reconstruct(sinograms)
        return row(Slice, crop[0], number), images[0].numpy(), sinograms[0].numpy()

    folder.mkdir()
    write_sinograms(folder, GEOMETRY, (item(*each) for each in enumerate(crops(pairs))))
    return SinogramStack(folder)


def stacks(recipe: Recipe, source: Path, scratch: Path) -> list[Stack]:
    """The training images and the held-out ones."""
    found: list[Any] = find_images(source) if recipe.sigma else read_pairs(source)
    if len(found) < 2:
        kind = "photographs" if recipe.sigma else "pairs of *_input.npy and *_target.npy"
        sys.exit(f"{source} has {len(found)} {kind}: give a folder with at least 2")
    cut = 3 * len(found) // 4
    parts = {scratch / "train": found[:cut], scratch / "held-out": found[cut:]}
    if recipe.sigma:
        return [photo_stack(folder, files, recipe.sigma) for folder, files in parts.items()]
    with torch.device("meta"):
        takes = getattr(build_model(recipe.model, **recipe.network), "takes", None)
    stack = sinogram_stack if takes == "projections" else image_stack
    return [stack(folder, [*map(np.stack, pairs)]) for folder, pairs in parts.items()]


def shortened(recipe: Recipe, steps: int, train: Stack) -> Recipe:
    """The start of the paper's schedule. An epoch is a few steps here, so the rate is held."""
    changes = {"steps": steps, "epochs": None, "halve_every": None, "decay": "none"}
    changes |= {"patch": None if isinstance(train, SinogramStack) else CROP, "patience": None}
    changes |= {"curve_points": 10, "validation_images": 4, "validate_whole": False}
    return recipe.model_copy(update={"schedule": recipe.schedule.model_copy(update=changes)})


def decibels(clean: np.ndarray, image: np.ndarray) -> float:
    if clean.ndim == 3:
        return rgb_scores(clean, image)["psnr"]
    return psnr(windowed(clean, SOFT_TISSUE), windowed(image, SOFT_TISSUE))


def outcome(recipe: Recipe, source: Path, steps: int, device: torch.device) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        train, held_out = stacks(recipe, source, Path(scratch))
        trainer = Trainer(shortened(recipe, steps, train), train, held_out, device)
        trainer.fit(Checkpoint(Path(scratch, recipe.model), {}))
        model, scores = trainer.model.eval(), []
        for index in range(len(held_out)):
            noisy, clean = (np.asarray(image, np.float32) for image in held_out.pair(index))
            denoised = run_network(model, noisy, context_of(held_out, [index]), device)
            scores.append([decibels(clean, noisy), decibels(clean, denoised)])
    before, after = np.mean(scores, 0).tolist()
    learns = after >= before + LEAST_GAIN_DB
    return {"input_db": round(before, 2), "output_db": round(after, 2), "learns": learns}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a name under `runs` in params.yaml")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--scale", default="paper", help="whose sizes and optimiser to take")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    given = parser.parse_args()
    keep_freed_memory()
    try:
        recipe = read_recipe(given.run, given.scale)
        result = outcome(recipe, given.folder, given.steps, pick_device(given.device))
    except QuietscanError as error:
        result = {"error": str(error), "learns": False}
    print(json.dumps({"run": given.run, "steps": given.steps, **result}))
    sys.exit(0 if result["learns"] else 1)


if __name__ == "__main__":
    main()
