"""Each run's training and scoring: how much of it is still to do, and how long that takes."""

import functools
import hashlib
import json
from dataclasses import dataclass
from typing import Any

from quietscan.data.layout import Layout
from quietscan.data.stack import Split
from quietscan.pipeline import params
from quietscan.pipeline.data_sets import Need, wanted
from quietscan.pipeline.external import read_external
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.repeats import Left, Repeats
from quietscan.pipeline.plan.speeds import Speed, measurements, on_an_h100
from quietscan.pipeline.recipes import read_hardware, read_recipe, read_repeats
from quietscan.training.settings import Recipe

VALIDATION_PASSES = 10  # at most; a diffusion model validates with a short chain


@dataclass(frozen=True)
class Pairs:
    """A set's images: the `shape` has their `size`, and for sinograms `views` and `detectors`."""

    shape: dict[str, int]
    trained_on: int | None  # None for photographs, which are not counted
    pixels: dict[Split, float]  # over all folds
    folds: int = 1


@dataclass(frozen=True)
class Training:
    """One run. Its steps and pixels are those of one seed, over all folds."""

    name: str
    layout: Layout
    recipe: Recipe
    pairs: Pairs
    key: str  # the same for trainings whose steps cost the same
    speed: Speed | None
    seeds: int
    left: Left
    scored_seeds: int  # whose scores still hold
    scored_pixels: float

    @property
    def steps(self) -> int | None:
        """None where they depend on images that cannot be counted."""
        schedule, images = self.recipe.schedule, self.pairs.trained_on
        known = schedule.steps or images
        return self.pairs.folds * schedule.total_steps(images or 0) if known else None

    def training_hours(self, seeds: int, steps_done: int = 0) -> float:
        """With validation. 0 where the speed or the steps are not known."""
        if not (self.speed and self.steps and seeds):
            return 0
        schedule = self.recipe.schedule
        side = schedule.for_validation().patch or self.pairs.shape["size"]
        pixels = schedule.curve_points * schedule.validation_images * side**2 * self.pairs.folds
        validation = pixels * min(self.speed.passes, VALIDATION_PASSES)
        seconds = (seeds * self.steps - steps_done) * self.speed.step_seconds
        return (seconds + seeds * validation * self.speed.pass_seconds_a_pixel) / 3600

    def scoring_hours(self, seeds: int, pixels: float) -> float:
        speed = self.speed
        return seeds * pixels * speed.passes * speed.pass_seconds_a_pixel / 3600 if speed else 0


def scored_seeds(layout: Layout, name: str) -> int:
    facts = json.loads(file.read_bytes()) if (file := layout.facts(name)).is_file() else {}
    return sum(seed.isdigit() for seed in facts.get("evaluation", {}).get("weights", ()))


class Runs:
    """Of one scale. Each is worked out when it is first asked for."""

    def __init__(self, scale: str) -> None:
        self.layout, self._repeats = Layout(scale, params.read("results", str)), Repeats(scale)
        self._measured, self._hardware = measurements(), read_hardware(scale)
        self.needs = functools.cache(lambda target: wanted(self.layout, target))
        self.pairs, self.of = functools.cache(self._pairs), functools.cache(self._of)

    def _side(self, layout: Layout, need: Need) -> int:
        resize = params.read(f"scales.{layout.scale}.resize", int | None)
        return resize or amounts.side(layout, need)

    def _pairs(self, study: str, name: str) -> Pairs:
        layout, sets = self.layout.of(study), params.entries("sets", study)
        targets = (
            [sets[name]["cohort"]] if name in sets else amounts.targets_for(layout, {"data": name})
        )
        needs = [need for target in targets for need in self.needs(target)]
        held_out: tuple[Split, ...] = ("val", "test")
        if name in params.entries("photos", study):
            pixels = {s: sum(amounts.photo_pixels(layout, n, s) for n in needs) for s in held_out}
            return Pairs({"size": amounts.CLINICAL_SIDE}, None, pixels)
        shape = (
            {"size": self._side(layout, needs[0])} if name in sets else amounts.sinograms(layout)
        )
        counts = [amounts.slices(layout, need) for need in needs]
        folds = amounts.cohort_of(layout, needs[0].key).folds
        pixels = {s: folds * shape["size"] ** 2 * sum(own[s] for own in counts) for s in held_out}
        return Pairs(shape, sum(own["train"] for own in counts), pixels, folds)

    def _of(self, name: str) -> Training:
        entry: dict[str, Any] = params.document()["runs"][name]
        layout, recipe = self.layout.of(entry["study"]), read_recipe(name, self.layout.scale)
        pairs, schedule = self.pairs(layout.study, recipe.data), recipe.schedule
        cost: list[Any] = [
            layout.study,
            recipe.model,
            recipe.network,
            recipe.objective,
            pairs.shape,
        ]
        cost += [schedule.batch, schedule.patch, schedule.augment, schedule.mixed_precision]
        key = hashlib.sha256(repr([cost, self._hardware]).encode()).hexdigest()[:16]
        pixels = schedule.batch * (schedule.patch or pairs.shape["size"]) ** 2
        measured = self._measured.get(key)
        speed = Speed(**measured) if measured else on_an_h100(layout.study, recipe, pixels)
        scored = amounts.scored_sets(layout, entry) or [recipe.data]
        split = entry["score"].partition("/")[0]
        seeds, left = read_repeats(name), self._repeats.of(layout, name, recipe)
        return Training(
            *(name, layout, recipe, pairs, key, speed, seeds, left),
            scored_seeds=min(scored_seeds(layout, name), seeds - left.seeds),
            scored_pixels=sum(self.pairs(layout.study, s).pixels[split] for s in scored),
        )

    @functools.cached_property
    def external_patients(self) -> int | None:
        """None if they are the user's own."""
        [need] = self.needs(read_external().cohort)
        return amounts.patients(need, "low-images") if need.given or need.source else 0

    @functools.cached_property
    def external_pixels(self) -> float:
        settings = read_external()
        side = self._side(self.layout, self.needs(settings.cohort)[0])
        return (self.external_patients or 0) * settings.slices * side**2
