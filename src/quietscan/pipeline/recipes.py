"""What params.yaml says about one training, and about the machine."""

from typing import Any

from quietscan.arguments import checked
from quietscan.ops.hardware import Hardware
from quietscan.pipeline import params, studies
from quietscan.training.settings import ModelSettings, Recipe, Run, Schedule


def read_hardware(scale: str) -> Hardware:
    at = f"scales.{scale}"
    given = {name: params.read(f"{at}.{name}", object) for name in Hardware.model_fields}
    return checked(Hardware, given, at)


def read_recipe(name: str, scale: str, study: str = studies.FIRST) -> Recipe:
    def at(key: str) -> str:
        return studies.key(study, key, scale)

    run = params.read(studies.key(study, f"runs.{name}"), Run)
    model = params.read(at(f"models.{run.model}"), ModelSettings, ModelSettings())
    layers = {
        at(f"models.{run.model}.training"): model.training,
        at(f"budgets.{run.budget}"): params.read(at(f"budgets.{run.budget}"), dict[str, Any]),
    }
    schedule = params.read(at("training"), Schedule)
    for where, changes in layers.items():
        length = {"steps": None, "epochs": None} if {"steps", "epochs"} & set(changes) else {}
        schedule = checked(Schedule, schedule.model_dump() | length | changes, where)
    return Recipe(
        seed=params.read("seed", int) + params.read(at("seed_offset"), int, 0),
        model=run.model,
        data=run.data,
        sigma=run.sigma,
        network=model.network | run.network,
        objective=model.objective | run.objective,
        schedule=schedule,
    )
