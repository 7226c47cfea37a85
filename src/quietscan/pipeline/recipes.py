"""What params.yaml says about one run, and about the machine."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt

from quietscan.arguments import Settings, checked
from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.ops.hardware import Hardware
from quietscan.pipeline import params, tuned
from quietscan.pipeline.comparisons import read_comparison
from quietscan.pipeline.finished import key_of
from quietscan.pipeline.tracing import code_hash
from quietscan.training.settings import Recipe, Schedule

BUDGET = {*params.LENGTHS, "batch", "patch"}  # how much a network gets to see


class Run(Settings):
    """An entry of `runs`. `network` and `objective` set it apart from the scale's model.

    `sigma` is the deviation of the noise on photographs, in grey levels. `repeats` takes the place
    of the one at the top of the file. A run with a `comparison` belongs to that and not to the
    study's paper, and `tries` lists the values that its sweep tries.
    """

    study: str
    model: str
    data: str
    budget: str = "full"
    score: str
    sigma: PositiveFloat | None = None
    repeats: PositiveInt | None = None
    network: dict[str, Any] = Field(default={})
    objective: dict[str, Any] = Field(default={})
    training: dict[str, Any] = Field(default={})
    comparison: str | None = None
    tries: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default={})

    @property
    def is_tested_in_comparison(self) -> bool:
        """During its sweep it is not, as it is then scored on validation images."""
        return bool(self.comparison) and self.score.startswith("test")


class ModelSettings(Settings):
    """Arguments of the network and of its objective, and departures from the scale's schedule."""

    network: dict[str, Any] = Field(default={})
    objective: dict[str, Any] = Field(default={})
    training: dict[str, Any] = Field(default={})


def read_hardware(scale: str) -> Hardware:
    at = f"scales.{scale}"
    given = {name: params.read(f"{at}.{name}", object) for name in Hardware.model_fields}
    return checked(Hardware, given, at)


def read_run(name: str, scale: str = "", changes: tuned.Try | None = None) -> Run:
    """With `changes`, which by default are those that a sweep chose at the scale."""
    run = params.read(f"runs.{name}", Run)
    if changes is None and run.is_tested_in_comparison:
        found = current_tuning(name, scale or params.read("scale", str))
        changes = found.chosen if found else {}
    for key, value in (changes or {}).items():
        group, _, setting = key.partition(".")
        run = run.model_copy(update={group: params.merged(getattr(run, group), {setting: value})})
    return run


def read_repeats(name: str) -> int:
    return read_run(name).repeats or params.read("repeats", PositiveInt)


def read_seeds(name: str, recipe: Recipe) -> list[int]:
    """One for each repeat."""
    return [recipe.seed + repeat for repeat in range(read_repeats(name))]


def read_recipe(name: str, scale: str, changes: tuned.Try | None = None) -> Recipe:
    run = read_run(name, scale, changes)
    at = f"scales.{scale}.{run.study}"
    model = params.read(f"{at}.models.{run.model}", ModelSettings, ModelSettings())
    budget = f"{at}.budgets.{run.budget}"
    # In a comparison, no model keeps a budget of its own.
    own = {k: v for k, v in model.training.items() if not (run.comparison and k in BUDGET)}
    shared = read_comparison(run.comparison).training if run.comparison else {}
    layers = {
        f"{at}.models.{run.model}.training": own,
        budget: params.read(budget, dict[str, Any]),
        f"comparisons.{run.comparison}.training": shared,
        f"runs.{name}.training": run.training,
    }
    schedule = params.read(f"{at}.training", Schedule)
    for where, layer in layers.items():
        if layer:
            schedule = checked(Schedule, params.merged(schedule.model_dump(), layer), where)
    objective = model.objective | run.objective
    inherited = [str(Layout(parent).data / "perceptual") for parent in params.lineage(scale)]
    if objective.get("perceptual") in inherited:  # each scale downloads its own
        objective["perceptual"] = inherited[0]
    return Recipe(
        seed=params.read("seed", int) + params.read(f"{at}.seed_offset", int, 0),
        model=run.model,
        data=run.data,
        sigma=run.sigma,
        network=model.network | run.network,
        objective=objective,
        schedule=schedule,
    )


def try_key(name: str, scale: str, changes: tuned.Try) -> str:
    """Two tries are the same if their recipe and their model's file are."""
    recipe = read_recipe(name, scale, changes)
    file = Path("src", "quietscan", "models", f"{recipe.model}.py")  # which may not be installed
    if not file.is_file():
        raise QuietscanError(f"runs.{name}.model: there is no {file}")
    return key_of(recipe.identity() | {"code": code_hash(file)})[:16]


def sweep_key(name: str, scale: str) -> str:
    """Changes with anything in the run that could change its sweep's choice."""
    tries = read_run(name, scale, {}).tries
    return key_of({"run": try_key(name, scale, {}), "tries": tries})[:16]


def current_tuning(name: str, scale: str) -> tuned.Tuned | None:
    found = tuned.read(scale).get(name)
    return found if found and found.swept == sweep_key(name, scale) else None
