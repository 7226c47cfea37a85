"""The trainings that are still to do, and the step times that have been measured for them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.pipeline import params
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.repeats import Repeats
from quietscan.pipeline.recipes import read_hardware, read_recipe
from quietscan.training.settings import Recipe

MEASURED = Path(".work", "step-times.json")


@dataclass(frozen=True)
class Training:
    """`shape` has the `size` of its images, and for sinograms their `views` and `detectors`."""

    name: str
    recipe: Recipe
    shape: dict[str, int]
    steps: int | None  # still to do; None where they depend on images that cannot be counted
    key: str  # the same for trainings whose steps cost the same
    done: bool
    why: str  # it is to do


def measurements() -> dict[str, Any]:
    return json.loads(MEASURED.read_bytes()) if MEASURED.exists() else {}


def _data(layout: Layout) -> dict[str, tuple[dict[str, int], int | None]]:
    """The shape and the number of training images of each of the study's sets."""
    side = {"size": amounts.CLINICAL_SIDE}  # matters only without a patch
    found: dict[str, Any] = dict.fromkeys(params.entries("photos", layout.study), (side, None))
    needs = {need.key: need for need in amounts.needs_of(layout) if need.section == "scans"}
    counts = {key: amounts.slices(layout, need)["train"] for key, need in needs.items()}
    if anatomies := params.read(f"sinograms.{layout.study}.anatomies", dict, {}):
        found["all"] = amounts.sinograms(layout), sum(counts[anatomy] for anatomy in anatomies)
    resize = params.read(f"scales.{layout.scale}.resize", int | None)
    for name, entry in params.entries("sets", layout.study).items():
        size = resize or amounts.side(layout, needs[entry["cohort"]])
        found[name] = {"size": size}, counts[entry["cohort"]]
    return found


def _of_study(layout: Layout, repeats: Repeats) -> list[Training]:
    data, hardware, found = _data(layout), read_hardware(layout.scale), []
    for name in params.entries("runs", layout.study):
        recipe = read_recipe(name, layout.scale)
        schedule, (shape, images) = recipe.schedule, data[recipe.data]
        cost = [layout.study, recipe.model, recipe.network, recipe.objective, shape, hardware]
        cost += [schedule.batch, schedule.patch, schedule.augment, schedule.mixed_precision]
        key = hashlib.sha256(repr(cost).encode()).hexdigest()[:16]
        left, steps = repeats.of(layout, name, recipe), None
        if schedule.steps or images:
            steps = left.seeds * schedule.total_steps(images or 0) - left.steps_done
        found.append(Training(name, recipe, shape, steps, key, not left.seeds, left.why))
    return found


def trainings(layouts: list[Layout]) -> dict[Layout, list[Training]]:
    """Of each study. All `layouts` are of one scale."""
    repeats = Repeats(layouts[0].scale) if layouts else None
    return {layout: _of_study(layout, repeats) for layout in layouts if repeats}
