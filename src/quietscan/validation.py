"""The check of all of params.yaml, at every scale, that comes before any work."""

import re
import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Annotated, Any, Literal

import torch
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from quietscan import params
from quietscan.arguments import Settings, checked, checked_arguments, require_known
from quietscan.data.cohorts import Cohort
from quietscan.data.packaged import Packaged
from quietscan.data.pairs import PairSet, Size
from quietscan.errors import QuietscanError, nearest
from quietscan.evaluation.filters import Filter
from quietscan.hardware import Hardware
from quietscan.models.registry import build_model, model_module
from quietscan.physics.scanner import Scanner
from quietscan.tracing import model_names
from quietscan.training.settings import ModelSettings, Run, Schedule, read_recipe
from quietscan.training.trainer import objective_class

ScaleName = Literal["smoke", "demo", "paper"]


def _scanner_keys(value: Any) -> Any:
    require_known(value if isinstance(value, dict) else (), Scanner.model_fields)
    return value


class Sizing(Settings):
    """How one scale trains one study's networks."""

    seed_offset: NonNegativeInt = 0
    training: Schedule
    budgets: dict[str, dict[str, Any]]
    models: dict[str, ModelSettings] = Field(default={})


class Listing(Settings):
    """One study's runs."""

    filters: dict[str, Filter]
    runs: dict[str, Run]


class Scale(Hardware, Sizing):
    packaged: dict[str, Packaged]
    perceptual: str | None
    cohorts: dict[str, Cohort]
    scanners: dict[str, Annotated[Scanner, BeforeValidator(_scanner_keys)]]
    resize: Size | None
    ps3t: Sizing
    ossmdnet: Sizing


class Params(Listing):
    scale: ScaleName
    seed: NonNegativeInt
    repeats: PositiveInt = 1
    results: Literal["reports", "private"]
    scans: dict[str, str]
    sets: dict[str, PairSet]
    ps3t: Listing
    ossmdnet: Listing
    scales: dict[ScaleName, Scale]


def _require(where: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise QuietscanError(f"{where}: {value!r} is not defined: {nearest(value, choices)}")


def _check_names(p: Params) -> None:
    _require("scale", p.scale, p.scales)
    # Names become paths and words of commands.
    for name in (*p.scans, *p.sets, *p.filters, *p.runs):
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
            raise QuietscanError(f"{name!r}: a name may hold only letters, digits, - and _")
    for name in p.filters.keys() & p.runs.keys():
        raise QuietscanError(f"{name!r} is in both filters and runs: rename one")
    for name, pairs in p.sets.items():
        _require(f"sets.{name}.cohort", pairs.cohort, p.scans)
    for name, entry in p.filters.items():
        _require(f"filters.{name}.data", entry.data, p.sets)
    for name, run in p.runs.items():
        _require(f"runs.{name}.model", run.model, model_names())
        _require(f"runs.{name}.data", run.data, p.sets)
        _require(f"runs.{name}.score", run.score, ["test", *(f"val/{s}" for s in p.sets)])


def _check_scale(p: Params, name: ScaleName) -> None:
    scale, at = p.scales[name], f"scales.{name}"
    for part, entries in (("cohorts", scale.cohorts), ("scanners", scale.scanners)):
        for cohort in entries:
            _require(f"{at}.{part}", cohort, p.scans)
        for cohort in p.scans:
            _require(f"{at}.{part}", cohort, entries)
    for cohort, settings in scale.cohorts.items():
        for sample in settings.packaged:
            _require(f"{at}.cohorts.{cohort}.packaged", sample, scale.packaged)
    for model, sizes in scale.models.items():
        _require(f"{at}.models", model, model_names())
        where = f"{at}.models.{model}"
        checked_arguments(model_module(model).NETWORK, sizes.network, f"{where}.network")
        checked_arguments(objective_class(model), sizes.objective, f"{where}.objective")
    built = []
    for run_name, run in p.runs.items():
        if name != p.scale and run.model not in scale.models:
            continue  # a new model needs settings only at the scale in use
        checked_arguments(model_module(run.model).NETWORK, run.network, f"runs.{run_name}.network")
        network = run.model, read_recipe(run_name, name).network
        if name == p.scale and network not in built:
            built.append(network)
            # The meta device spares the paper's networks their memory, but is slow to start.
            with torch.device("meta") if name == "paper" else nullcontext():
                _check_builds(f"runs.{run_name}", *network)


def _check_builds(where: str, model: str, arguments: dict[str, Any]) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            if not all(p.numel() for p in build_model(model, **arguments).parameters()):
                raise ValueError("a layer has no weights")
    except (ArithmeticError, AssertionError, LookupError, RuntimeError, ValueError) as error:
        raise QuietscanError(f"{where}: cannot build {model} with {arguments}: {error}") from None


def validate() -> None:
    """Raise an error that names the first fault in params.yaml, if there is one."""
    try:
        p = checked(Params, params.document(), "")
        _check_names(p)
        for name in p.scales:
            _check_scale(p, name)
    except QuietscanError as error:
        text = str(error).removeprefix(": ")
        raise QuietscanError(
            text if str(params.FILE) in text else f"{params.FILE}: {text}"
        ) from None
