"""The trainings that are still to do, and the step times that have been measured for them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.pipeline import params, studies
from quietscan.pipeline.data_sets import PHOTOGRAPHS
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.recipes import read_hardware, read_recipe
from quietscan.training.settings import Recipe

MEASURED = Path(".work", "step-times.json")


@dataclass(frozen=True)
class Training:
    """`shape` has the `size` of its images, and for sinograms their `views` and `detectors`."""

    name: str
    recipe: Recipe
    shape: dict[str, int]
    steps: int | None  # of all its seeds; None where they depend on images that cannot be counted
    key: str  # the same for trainings whose steps cost the same
    done: bool


def measurements() -> dict[str, Any]:
    return json.loads(MEASURED.read_bytes()) if MEASURED.exists() else {}


def _is_done(layout: Layout, name: str, recipe: Recipe, repeats: int) -> bool:
    if not (file := layout.run(name) / "training.json").exists():
        return False
    facts = json.loads(file.read_bytes())
    return facts["parameters"] == recipe.model_dump(mode="json") and len(facts["seeds"]) == repeats


def _data(layout: Layout) -> dict[str, tuple[dict[str, int], int | None]]:
    """The shape and the number of training images of each of the study's sets."""
    if layout.study == PHOTOGRAPHS:
        side = {"size": amounts.CLINICAL_SIDE}  # matters only without a patch
        return dict.fromkeys(params.read("ossmdnet.photos", dict), (side, None))
    needs = {need.key: need for need in amounts.needs_of(layout)}
    counts = {key: amounts.slices(layout, need)["train"] for key, need in needs.items()}
    if layout.study != studies.FIRST:
        return {"all": (amounts.sinograms(layout), sum(counts.values()))}
    resize = params.read(f"scales.{layout.scale}.resize", int | None)
    cohorts = {name: entry["cohort"] for name, entry in params.read("sets", dict).items()}
    return {
        name: ({"size": resize or amounts.side(layout, needs[cohort])}, counts[cohort])
        for name, cohort in cohorts.items()
    }


def trainings(layout: Layout) -> list[Training]:
    data, repeats, found = _data(layout), params.read("repeats", int), []
    hardware = read_hardware(layout.scale)
    for name in params.read(studies.key(layout.study, "runs"), dict):
        recipe = read_recipe(name, layout.scale, layout.study)
        schedule, (shape, images) = recipe.schedule, data[recipe.data]
        cost = [layout.study, recipe.model, recipe.network, recipe.objective, shape, hardware]
        cost += [schedule.batch, schedule.patch, schedule.augment, schedule.mixed_precision]
        key = hashlib.sha256(repr(cost).encode()).hexdigest()[:16]
        steps = repeats * schedule.total_steps(images or 0) if schedule.steps or images else None
        found.append(
            Training(name, recipe, shape, steps, key, _is_done(layout, name, recipe, repeats))
        )
    return found
