"""How well a pixel classifier that has learnt from a clean scene does on the denoised one."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage.filters import threshold_multiotsu, threshold_otsu
from sklearn.svm import SVC

from quietscan.arguments import Settings
from quietscan.data.layout import Layout
from quietscan.data.masks import CLASSES, UNLABELLED, given_files, read_mask
from quietscan.data.opening import stacks_below
from quietscan.data.photo_sets import CLASSIFIED, role
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.evaluator import shown_slices
from quietscan.report.setup import Setup
from quietscan.seeds import derive_seed
from quietscan.studies.ossmdnet.confusion import (
    SIGMA,
    Classification,
    Matrix,
    compared_runs,
    maps_folder,
)

DERIVED = ["bright and less green", "bright and greener", "dark"]
GREY = ["dark", "middle", "bright"]
PAINTED = ["class 1", "class 2", "class 3"]
PIXELS_A_CLASS = 200
SETTINGS = Settings  # it has none


def derive_labels(clean: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """(H, W) classes and their names: Otsu's threshold on R + G + B, then on 2G − R − B.

    A grey scene, of which DOTA has some, is cut into three by its brightness alone.
    Nothing is smoothed first, since smooth labels would reward a method for blurring.
    """
    red, green, blue = np.moveaxis(clean.astype(np.int32), 2, 0)
    brightness, greenness = red + green + blue, 2 * green - red - blue
    bright = brightness > threshold_otsu(brightness)
    if bright.any() and np.ptp(greenness[bright]):
        return np.where(bright, greenness > threshold_otsu(greenness[bright]), 2), DERIVED
    if len(np.unique(brightness)) < CLASSES:
        raise QuietscanError(
            "the scene to classify has too few colours for three classes: put another image, or "
            "a mask, in data/sets/classes (see docs/data.md)"
        )
    return np.digitize(brightness, threshold_multiotsu(brightness, CLASSES), right=True), GREY


def training_pixels(labels: np.ndarray, seed: int) -> np.ndarray:
    """(H, W) bool: PIXELS_A_CLASS of each class, or half of a smaller one."""
    rng = np.random.default_rng(derive_seed(seed, "classification"))
    chosen = np.zeros(labels.shape, bool)
    for label in range(CLASSES):
        places = np.flatnonzero(labels == label)
        count = min(PIXELS_A_CLASS, (len(places) + 1) // 2)
        chosen.flat[rng.choice(places, count, replace=False)] = True
    return chosen


def class_maps(svm: SVC, images: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each pixel's class. A colour is classified once, however many pixels have it."""
    known = np.full((256, 256, 256), UNLABELLED, np.int8)
    maps = {}
    for name, image in images.items():
        channels = tuple(np.moveaxis(image, 2, 0))
        wanted = np.zeros(known.shape, bool)
        wanted[channels] = True
        colours = np.nonzero(wanted & (known == UNLABELLED))
        if len(colours[0]):
            known[colours] = svm.predict(np.transpose(colours) / 255)
        maps[name] = known[channels]
    return maps


def confusion(labels: np.ndarray, predicted: np.ndarray) -> Matrix:
    counts = np.bincount(labels * CLASSES + predicted, minlength=CLASSES**2)
    return counts.reshape(CLASSES, CLASSES).tolist()


def scene_set(layout: Layout) -> Stack:
    """The user's scene, or else DOTA or what replaces it."""
    sets = [s for s in stacks_below(layout.pairs("test", "remote"), sigma=SIGMA) if len(s)]
    by_role = {role(s.folder.name, s.slices[0].source): s for s in reversed(sets)}
    if not sets:
        raise QuietscanError("no remote test set has a scene to classify: see docs/data.md")
    return by_role.get(CLASSIFIED) or by_role.get("dota") or sets[0]


def classify(
    layout: Layout, runs: list[str], mask: Path | None, seed: int
) -> tuple[Classification, dict[str, np.ndarray]]:
    """Scores, and arrays by name: `scene`, `labels`, `clean` and `run.<name>` for each run."""
    pairs = scene_set(layout)
    index = min(shown_slices(pairs))
    row, clean = pairs.slices[index], np.array(pairs.image("full", index))
    if mask:
        labels, classes = read_mask(mask, clean.shape, given_files(layout).get("image")), PAINTED
    else:
        labels, classes = derive_labels(clean)
    training = training_pixels(labels, seed)
    svm = SVC(C=100).fit(clean[training] / 255, labels[training])
    sample = f"test.{pairs.folder.name}.{row.origin}.npy"
    images = {f"run.{run}": np.load(layout.samples(run) / sample) for run in runs}
    maps = class_maps(svm, {"clean": clean, **images})
    scored = (labels != UNLABELLED) & ~training
    counts = {name: confusion(labels[scored], found[scored]) for name, found in maps.items()}
    result = Classification(
        set=pairs.folder.name,
        origin=row.origin,
        scene=row.patient,
        labels="own mask" if mask else "machine-derived",
        classes=classes,
        training_pixels=int(training.sum()),
        clean=counts["clean"],
        confusion={run: counts[f"run.{run}"] for run in runs},
    )
    return result, {"scene": clean, "labels": labels.astype(np.int8), **maps}


def measure(setup: Setup, settings: Settings, device: torch.device) -> Classification:
    """Classify one aerial scene as each method has denoised it, and keep the class maps."""
    layout, runs = setup.layout, compared_runs(setup.filters, setup.runs, "remote", SIGMA)
    result, arrays = classify(layout, runs, given_files(layout).get("mask"), setup.value("seed"))
    folder = maps_folder(layout)
    Image.fromarray(arrays.pop("scene")).save(folder / "scene.png")  # to paint a mask over
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return result
