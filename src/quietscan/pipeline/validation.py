"""The check of all of params.yaml, at every scale, that comes before any work."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch

from quietscan.arguments import checked, checked_arguments, require_defined
from quietscan.data import folds
from quietscan.data.layout import EXTERNAL
from quietscan.data.own import refuse_linked_folders
from quietscan.data.sources.catalogue import CATALOGUE, PHOTOS
from quietscan.errors import QuietscanError
from quietscan.evaluation.bm3d import require_bm3d
from quietscan.models.registry import build_model, model_module
from quietscan.pipeline import params
from quietscan.pipeline.comparison_checks import check_comparisons
from quietscan.pipeline.comparisons import Outside
from quietscan.pipeline.recipes import Run, read_recipe
from quietscan.pipeline.schema import ListedFilter, Params, Scale, StudyScale
from quietscan.pipeline.studies import open_task
from quietscan.pipeline.tracing import PACKAGE
from quietscan.training.settings import Recipe
from quietscan.training.trainer import objective_class

REPORT_FOLDERS = ("metrics", "provenance", "splits", "headline", "curves", "compare", "comparisons")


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


def _check_filter(where: str, entry: ListedFilter, kind: str) -> None:
    if entry.model != "input" and kind != "sets" and not entry.comparison:
        raise QuietscanError(f"{where}: the paper has no row for a filter; give it a `comparison`")
    if entry.model == "nlmeans" and kind == "photos":
        raise QuietscanError(f"{where}.model: nlmeans is for CT; photographs have bm3d")
    if entry.model == "bm3d":
        require_bm3d()


def _check_method(p: Params, where: str, entry: Run | ListedFilter | Outside) -> None:
    require_defined(f"{where}.study", entry.study, p.studies)
    sets = p.sets_of(entry.study)
    require_defined(f"{where}.data", entry.data, sets)
    photos = sets[entry.data] == "photos"
    if photos != (entry.sigma is not None):
        raise QuietscanError(f"{where}: {'needs a' if photos else 'CT has no'} sigma")
    tests = [f"test/{name}" for name in sets] if photos else ["test"]
    for_paper = not (isinstance(entry, Outside) or entry.comparison)
    if sets[entry.data] == "sets" and not for_paper:  # a paper's tables read every set
        tests += [f"test/{name}" for name in sets]
    if not isinstance(entry, Run):
        require_defined(f"{where}.score", entry.score, tests)
        if isinstance(entry, ListedFilter):
            _check_filter(where, entry, sets[entry.data])
        return
    network = _network(f"{where}.model", entry.model)
    require_defined(f"{where}.score", entry.score, [*tests, *(f"val/{name}" for name in sets)])
    checked_arguments(network, entry.network, f"{where}.network")
    checked_arguments(objective_class(entry.model), entry.objective, f"{where}.objective")


def _check_data(p: Params, scale: Scale, at: str) -> None:
    for part, entries in (("cohorts", scale.cohorts), ("scanners", scale.scanners)):
        for cohort in entries:
            require_defined(f"{at}.{part}", cohort, p.scans)
        for cohort in p.scans:
            require_defined(f"{at}.{part}", cohort, entries)
    for cohort, settings in scale.cohorts.items():
        doses = [pairs.dose for pairs in p.sets.values() if pairs.cohort == cohort]
        if settings.low_dose and settings.low_dose not in doses:
            raise QuietscanError(
                f"{at}.cohorts.{cohort}.low_dose: no set of {cohort} has the dose "
                f"{settings.low_dose:g}, so its real pairs would go unused; give one that dose"
            )
        if settings.folds > 1 and any(cohort in own.anatomies for own in p.sinograms.values()):
            raise QuietscanError(f"{at}.cohorts.{cohort}.folds: sinograms have no folds; remove it")
        for sample in settings.packaged:
            require_defined(f"{at}.cohorts.{cohort}.packaged", sample, scale.packaged)
    for source in scale.sources:
        require_defined(f"{at}.sources", source, CATALOGUE)


def _check_study(p: Params, scale: str, study: str) -> None:
    at = f"scales.{scale}.{study}"
    sizes, sets = params.read(at, StudyScale), p.sets_of(study)
    for kind in set(sets.values()) - {"sets"}:
        if getattr(sizes, kind) is None:
            raise QuietscanError(f"{at}: needs `{kind}`, the size of the study's {kind}")
    for model, own in sizes.models.items():
        where = f"{at}.models.{model}"
        checked_arguments(_network(f"{at}.models", model), own.network, f"{where}.network")
        checked_arguments(objective_class(model), own.objective, f"{where}.objective")
    tasks = params.entries("tasks", study)
    for name in sizes.tasks:
        require_defined(f"{at}.tasks", name, tasks)
    for name in tasks:
        open_task(name, scale)
    built = []
    for name in params.entries("runs", study):
        recipe = read_recipe(name, scale)
        held_out = recipe.schedule.for_validation()
        if held_out.validate_whole and held_out.validation_images % held_out.batch:
            raise QuietscanError(
                f"{at}.training: validation_images must be a multiple of {name}'s batch, "
                f"{held_out.batch}, or its curve is of other images than the rest"
            )
        if scale == p.scale and (recipe.model, recipe.network) not in built:
            built.append((recipe.model, recipe.network))
            # The meta device spares the paper's networks their memory, but is slow to start.
            with torch.device("meta") if "paper" in params.lineage(scale) else nullcontext():
                _check_builds(f"runs.{name}", recipe, sets[recipe.data] == "sinograms")


def _check_builds(where: str, recipe: Recipe, sinograms: bool) -> None:
    model, arguments = recipe.model, recipe.network
    try:
        with warnings.catch_warnings(action="ignore"):
            network = build_model(model, **arguments)
            if not all(p.numel() for p in network.parameters()):
                raise ValueError("a layer has no weights")
    except (ArithmeticError, AssertionError, LookupError, RuntimeError, ValueError) as error:
        raise QuietscanError(f"{where}: cannot build {model} with {arguments}: {error}") from None
    told = ["sigma"] if recipe.sigma else ["dose"]
    if sinograms and recipe.schedule.whole_images:
        told.append("projections")
    if (takes := getattr(network, "takes", None)) and takes not in told:
        hint = ", which sinograms have without patch and augment" if takes == "projections" else ""
        raise QuietscanError(f"{where}: {model} needs each image's {takes}{hint}")


def _check_names(p: Params) -> None:
    filters = [(entry.study, entry.name) for entry in p.filters.values()]
    _check_spelling([*p.scans, *p.sets, *p.photos, *p.filters, *p.runs, *p.tasks, *p.scales])
    _check_spelling([*p.studies, *(name for _, name in filters)])
    _check_spelling([*p.outside, *p.comparisons, *p.rows, *(row.run for row in p.rows.values())])
    others = [(own.study, name) for listed in (p.runs, p.outside) for name, own in listed.items()]
    methods = Counter([*filters, *others])
    for study, name in [method for method, count in methods.items() if count > 1]:
        raise QuietscanError(f"{study} has two methods called {name!r}: rename one")
    for section, names, taken in (
        ("scans", p.scans, {*p.photos}),
        ("sets", p.sets, {EXTERNAL, *filter(folds.NAME.fullmatch, p.sets)}),
        ("scales", p.scales, {"published", "scans", "sets", "downloads"}),  # folders of data/
        ("studies", p.studies, {*Scale.model_fields, *REPORT_FOLDERS}),
    ):
        for name in taken.intersection(names):
            raise QuietscanError(f"{section}: the name {name!r} is taken; choose another")


def _check_lists(p: Params) -> None:
    folders = [file.parent.name for file in (PACKAGE / "studies").glob("*/study.py")]
    for study in p.studies:
        require_defined("studies", study, folders)
    for study in p.sinograms:
        require_defined("sinograms", study, p.studies)
    for name, pairs in p.sets.items():
        require_defined(f"sets.{name}.study", pairs.study, p.studies)
        require_defined(f"sets.{name}.cohort", pairs.cohort, p.scans)
    for domain, photos in p.photos.items():
        require_defined(f"photos.{domain}.study", photos.study, p.studies)
        for name in photos.sets:
            require_defined(f"photos.{domain}.sets", name, PHOTOS)
    for name, task in p.tasks.items():
        require_defined(f"tasks.{name}.study", task.study, p.studies)
        scripts = (PACKAGE / "studies" / task.study / "tasks").glob("[a-z]*.py")
        require_defined("tasks", name, [script.stem for script in scripts])
    for name in p.datasets:
        require_defined("datasets", name, PHOTOS)
    for name in p.papers_data:
        require_defined("papers_data", name, CATALOGUE)
    for name, run in p.runs.items():
        _check_method(p, f"runs.{name}", run)
    for name, entry in p.filters.items():
        _check_method(p, f"filters.{name}", entry)
    for name, method in p.outside.items():
        _check_method(p, f"outside.{name}", method)


def _check_external(p: Params) -> None:
    """A run that `runs` lacks is passed over, so that deleting its one line is enough."""
    external = p.external
    _check_spelling([external.study, *external.runs])
    for key in ("cohort", "apart_from"):
        require_defined(f"external.{key}", getattr(external, key), p.scans)
    if external.cohort == external.apart_from:
        raise QuietscanError("external.cohort: must be another cohort than apart_from")
    for name in (name for name in external.runs if name in p.runs):
        run = p.runs[name]
        pairs = p.sets.get(run.data)
        if run.comparison:
            raise QuietscanError(f"external.runs: {name} belongs to a comparison; remove it there")
        if run.study != external.study or not pairs or pairs.cohort != external.apart_from:
            raise QuietscanError(
                f"external.runs: {name} is not a run of {external.study} that is trained on the "
                f"cohort {external.apart_from}, so its patients were not checked; remove it there"
            )
        require_defined("external.beside", external.beside, p.sets)


def _check(p: Params) -> None:
    require_defined("scale", p.scale, p.scales)
    _check_names(p)
    _check_lists(p)
    _check_external(p)
    check_comparisons(p)
    for section, folders in (("scans", p.scans), ("datasets", p.datasets)):
        for name, folder in folders.items():
            refuse_linked_folders(f"{section}.{name}", Path(folder))
    for scale, tree in p.scales.items():
        at = f"scales.{scale}"
        for key in tree.keys() & StudyScale.model_fields.keys():
            raise QuietscanError(f"{at}.{key}: belongs in a study's section, {at}.<study>.{key}")
        for key in tree:
            require_defined(at, key, [*Scale.model_fields, *p.studies])
        shared = {key: value for key, value in tree.items() if key not in p.studies}
        _check_data(p, checked(Scale, shared, at), at)
        # A new study needs a section only in the scales that it is run at.
        for study in p.studies if scale == p.scale else [s for s in p.studies if s in tree]:
            _check_study(p, scale, study)


def validate() -> None:
    """Raise an error that names the first fault in params.yaml, if there is one."""
    try:
        _check(checked(Params, params.document(), ""))
    except QuietscanError as error:
        text = str(error).removeprefix(": ")
        raise QuietscanError(
            text if str(params.FILE) in text else f"{params.FILE}: {text}"
        ) from None
