"""The checks of params.yaml's comparisons, rows, tries and outside methods."""

from collections import Counter
from pathlib import Path

from quietscan.arguments import checked_arguments, require_defined
from quietscan.data.own import refuse_linked_folders
from quietscan.errors import QuietscanError
from quietscan.models.registry import model_module
from quietscan.models.weights import SHIPPED
from quietscan.pipeline.comparisons import Comparison, Outside
from quietscan.pipeline.experiments import in_experiment
from quietscan.pipeline.recipes import Run, read_recipe
from quietscan.pipeline.schema import ListedFilter, Params
from quietscan.pipeline.tries import grid
from quietscan.training.trainer import objective_class

IGNORED = Path("data", "outside")
TUNABLE = ("network", "objective", "training")


def require_ignored(where: str, path: Path) -> None:
    """Images of the user's patients, and weights made from them, must stay out of git."""
    if str(path).startswith("~"):  # which DVC would take for a folder's name
        raise QuietscanError(f"{where} starts with ~: write the whole path")
    here, real = Path.cwd().resolve(), path.resolve()
    if real.is_relative_to(here) and not real.is_relative_to((here / IGNORED).resolve()):
        raise QuietscanError(
            f"{where} is inside the project, where git could pick its files up: "
            f"choose a place in {IGNORED} or out of the project"
        )


def _test_sets(p: Params, entry: Run | ListedFilter | Outside) -> list[str]:
    """Those that the method is scored on, as a comparison names them."""
    split, _, name = entry.score.partition("/")
    kind = p.sets_of(entry.study)[entry.data]
    if kind == "photos":
        every = [s for s, own in p.photos[name].sets.items() if "test" in own.shares]
    elif kind == "sinograms":
        every = [*p.sinograms[entry.study].anatomies]
    else:
        own = (s for s, pairs in p.sets.items() if pairs.study == entry.study)
        every = [s for s in own if name in ("", s) and "test" in p.sets[s].splits]
    return every if split == "test" else []


def _check_comparison(p: Params, name: str, comparison: Comparison) -> None:
    where, methods = f"comparisons.{name}", p.filters | p.runs | p.outside
    require_defined(f"{where}.study", comparison.study, p.studies)
    rows = {key: row for key, row in p.rows.items() if row.comparison == name}
    runs = Counter(row.run for row in rows.values())
    if len(runs) < 2:
        raise QuietscanError(f"{where}: needs two entries of `rows` with `comparison: {name}`")
    for run in (run for run, count in runs.items() if count > 1):
        raise QuietscanError(f"{where}: two of its rows name {run}; remove one")
    if len({*comparison.sets}) < len(comparison.sets):
        raise QuietscanError(f"{where}.sets: a set is listed twice; remove one")
    if comparison.against not in runs:
        raise QuietscanError(f"{where}.against: must be the run of a row: {', '.join(runs)}")
    for key, row in rows.items():
        if not (entry := methods.get(row.run)) or comparison.against not in methods:
            continue
        if entry.study != comparison.study:
            raise QuietscanError(
                f"rows.{key}: {row.run} is not scored on {comparison.study}'s data"
            )
        if entry.sigma != methods[comparison.against].sigma:
            raise QuietscanError(
                f"rows.{key}: {row.run} has another sigma than {comparison.against}"
            )
        scored = _test_sets(p, entry)
        # A sweep scores a run on validation images, and makes no table.
        if (scored or not in_experiment()) and (missing := {*comparison.sets} - {*scored}):
            raise QuietscanError(
                f"{where}.sets: {row.run} is not scored on {min(missing)!r}, but on "
                f"{', '.join(scored) or 'validation images'}"
            )


def _check_tries(p: Params, name: str, run: Run) -> None:
    where = f"runs.{name}.tries"
    if run.tries and not run.comparison:
        raise QuietscanError(f"{where}: only a run with a `comparison` is swept")
    for key in run.tries:
        group, _, setting = key.partition(".")
        if group not in TUNABLE or not setting or "." in setting:
            raise QuietscanError(f"{where}: {key!r} is not one of {'.X, '.join(TUNABLE)}.X")
    if any(isinstance(value, dict) for values in run.tries.values() for value in values):
        raise QuietscanError(f"{where}: a value must be a number, a word or a list")
    for changes in grid(run.tries) if run.tries else ():
        recipe = read_recipe(name, p.scale, changes)
        checked_arguments(model_module(run.model).NETWORK, recipe.network, f"{where}.network")
        checked_arguments(objective_class(run.model), recipe.objective, f"{where}.objective")


def check_comparisons(p: Params) -> None:
    keys = Counter([*p.filters, *p.runs, *p.outside])
    for key in (key for key, count in keys.items() if count > 1):
        raise QuietscanError(f"{key!r} is in two of filters, runs and outside: rename one")
    for section, entries in (("runs", p.runs), ("filters", p.filters), ("rows", p.rows)):
        for key, entry in entries.items():
            if entry.comparison is not None:
                require_defined(f"{section}.{key}.comparison", entry.comparison, p.comparisons)
    for key, row in p.rows.items():
        if not p.comparisons[row.comparison].skip_missing:
            require_defined(f"rows.{key}.run", row.run, keys)
    for name, comparison in p.comparisons.items():
        _check_comparison(p, name, comparison)
    for name, run in p.runs.items():
        _check_tries(p, name, run)
    for name, method in p.outside.items():
        if method.path.parts[-2:] != SHIPPED.parent.parts[-2:]:
            require_ignored(f"outside.{name}.path", method.path)
        refuse_linked_folders(f"outside.{name}.path", method.path)
