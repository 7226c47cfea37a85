"""The check of all of params.yaml, at every scale, that comes before any work."""

import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch

from quietscan.arguments import checked, checked_arguments
from quietscan.data.own import refuse_linked_folders
from quietscan.data.sources.catalogue import CATALOGUE, PHOTOS
from quietscan.errors import QuietscanError, nearest
from quietscan.models.registry import build_model, model_module
from quietscan.pipeline import params, studies
from quietscan.pipeline.recipes import read_recipe
from quietscan.pipeline.schema import Listing, Params, ScaleName
from quietscan.training.settings import Recipe
from quietscan.training.trainer import objective_class


def _require(where: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise QuietscanError(f"{where}: {value!r} is not defined: {nearest(value, choices)}")


def _network(where: str, model: str) -> Any:
    try:
        return model_module(model).NETWORK
    except QuietscanError as error:
        raise QuietscanError(f"{where}: {error}") from None


def _check_spelling(names: Iterable[str]) -> None:
    """Names become paths and words of commands."""
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
            raise QuietscanError(f"{name!r}: a name may hold only letters, digits, - and _")


def _check_listing(study: str, listing: Listing, sets: list[str]) -> None:
    _check_spelling([*listing.filters, *listing.runs])
    for name in listing.filters.keys() & listing.runs.keys():
        raise QuietscanError(f"{name!r} is in both filters and runs: rename one")
    photos = study == "ossmdnet"
    entries: dict[str, Any] = {f"filters.{n}": entry for n, entry in listing.filters.items()}
    for name, entry in (entries | {f"runs.{n}": run for n, run in listing.runs.items()}).items():
        where = studies.key(study, name)
        _require(f"{where}.data", entry.data, sets)
        if photos != (entry.sigma is not None):
            raise QuietscanError(f"{where}: {'needs a' if photos else 'CT has no'} sigma")
        if name in entries:
            if study != studies.FIRST:
                _require(f"{where}.model", entry.model, ["input"])
            continue
        network = _network(f"{where}.model", entry.model)
        tests = [f"test/{name}" for name in sets] if photos else ["test"]
        _require(f"{where}.score", entry.score, [*tests, *(f"val/{name}" for name in sets)])
        checked_arguments(network, entry.network, f"{where}.network")
        checked_arguments(objective_class(entry.model), entry.objective, f"{where}.objective")


def _check_data(p: Params, name: ScaleName) -> None:
    scale, at = p.scales[name], f"scales.{name}"
    for part, entries in (("cohorts", scale.cohorts), ("scanners", scale.scanners)):
        for cohort in entries:
            _require(f"{at}.{part}", cohort, p.scans)
        for cohort in p.scans:
            _require(f"{at}.{part}", cohort, entries)
    for cohort, settings in scale.cohorts.items():
        doses = [pairs.dose for pairs in p.sets.values() if pairs.cohort == cohort]
        if settings.low_dose and settings.low_dose not in doses:
            raise QuietscanError(
                f"{at}.cohorts.{cohort}.low_dose: no set of {cohort} has the dose "
                f"{settings.low_dose:g}, so its real pairs would go unused; give one that dose"
            )
        for sample in settings.packaged:
            _require(f"{at}.cohorts.{cohort}.packaged", sample, scale.packaged)
    for source in scale.sources:
        _require(f"{at}.sources", source, CATALOGUE)


def _check_networks(p: Params, scale: ScaleName, study: str) -> None:
    for model, sizes in p.scales[scale].sizing(study).models.items():
        where = studies.key(study, "models", scale)
        checked_arguments(_network(where, model), sizes.network, f"{where}.{model}.network")
        checked_arguments(objective_class(model), sizes.objective, f"{where}.{model}.objective")
    built = []
    for name in p.listing(study).runs:
        recipe = read_recipe(name, scale, study)
        held_out = recipe.schedule.for_validation()
        if held_out.validate_whole and held_out.validation_images % held_out.batch:
            raise QuietscanError(
                f"{studies.key(study, 'training', scale)}: validation_images must be a multiple of "
                f"{name}'s batch, {held_out.batch}, or its curve is of other images than the rest"
            )
        if scale == p.scale and (recipe.model, recipe.network) not in built:
            built.append((recipe.model, recipe.network))
            # The meta device spares the paper's networks their memory, but is slow to start.
            with torch.device("meta") if scale == "paper" else nullcontext():
                _check_builds(studies.key(study, f"runs.{name}"), recipe, study)


def _check_builds(where: str, recipe: Recipe, study: str) -> None:
    model, arguments = recipe.model, recipe.network
    try:
        with warnings.catch_warnings(action="ignore"):
            network = build_model(model, **arguments)
            if not all(p.numel() for p in network.parameters()):
                raise ValueError("a layer has no weights")
    except (ArithmeticError, AssertionError, LookupError, RuntimeError, ValueError) as error:
        raise QuietscanError(f"{where}: cannot build {model} with {arguments}: {error}") from None
    told = ["sigma"] if recipe.sigma else ["dose"]
    if study == "ps3t" and recipe.schedule.whole_images:
        told.append("projections")
    if (takes := getattr(network, "takes", None)) and takes not in told:
        hint = ", which ps3t runs have without patch and augment" if takes == "projections" else ""
        raise QuietscanError(f"{where}: {model} needs each image's {takes}{hint}")


def _check(p: Params) -> None:
    _require("scale", p.scale, p.scales)
    _check_spelling([*p.scans, *p.sets])
    for name, pairs in p.sets.items():
        _require(f"sets.{name}.cohort", pairs.cohort, p.scans)
    for name in p.datasets:
        _require("datasets", name, PHOTOS)
    for section, folders in (("scans", p.scans), ("datasets", p.datasets)):
        for name, folder in folders.items():
            refuse_linked_folders(f"{section}.{name}", Path(folder))
    for name in p.papers_data:
        _require("papers_data", name, CATALOGUE)
    for domain, members in p.ossmdnet.photos.items():
        for name in members:
            _require(f"ossmdnet.photos.{domain}", name, PHOTOS)
    data: list[list[str]] = [list(p.sets), ["all"], list(p.ossmdnet.photos)]
    for study, sets in zip(studies.STUDIES, data, strict=True):
        _check_listing(study, p.listing(study), sets)
    for scale in p.scales:
        _check_data(p, scale)
        for study in studies.STUDIES:
            _check_networks(p, scale, study)


def validate() -> None:
    """Raise an error that names the first fault in params.yaml, if there is one."""
    try:
        _check(checked(Params, params.document(), ""))
    except QuietscanError as error:
        text = str(error).removeprefix(": ")
        raise QuietscanError(
            text if str(params.FILE) in text else f"{params.FILE}: {text}"
        ) from None
