"""The files of each seed's training, and the code that each run was made with."""

import json
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.files import digest, same_digest, write_json
from quietscan.pipeline import params
from quietscan.pipeline.experiments import home
from quietscan.pipeline.finished import Finished
from quietscan.pipeline.jobs import Job
from quietscan.pipeline.recipes import read_recipe, read_run
from quietscan.training.settings import Recipe

SEED_FACTS, RUN_FACTS = "seed.json", "training.json"
OF_ONE_TRAINING = ("key", "weights", "seconds", "curve")


def finished_seed(folder: Path, key: str) -> Finished:
    names = ("weights.safetensors", "curve.csv", SEED_FACTS)
    return Finished(key, [folder / name for name in names])


def adopt_trainings(layout: Layout) -> None:
    for run in params.read("runs", dict):
        for file in layout.of(read_run(run).study).run(run).rglob(SEED_FACTS):
            facts, weights = json.loads(file.read_bytes()), file.with_name("weights.safetensors")
            finished = finished_seed(file.parent, facts["key"])
            if (
                not finished.folder.exists()
                and weights.exists()
                and same_digest(digest(weights), facts["weights"])
            ):
                finished.adopt()


def checkpoint_file(layout: Layout, run: str, repeat: int, fold: int, key: str) -> Path:
    """An experiment's copy is deleted when it stops, and several may train one run at once."""
    return home() / layout.checkpoint(run if home() == Path() else f"{run}@{key}", repeat, fold)


def write_run_facts(
    layout: Layout, run: str, job: Job, recipe: Recipe, data: list[dict[str, Any]]
) -> None:
    """With the first training's machine and commit, and under `seeds` what is each seed's own.

    `data` says what each fold was trained on. The later folds come under `folds`.
    """

    def stored(repeat: int, fold: int) -> dict[str, Any]:
        return json.loads((layout.run(run, repeat, fold) / SEED_FACTS).read_bytes())

    def own(repeat: int, fold: int) -> dict[str, Any]:
        return {k: v for k, v in stored(repeat, fold).items() if k not in shared or shared[k] != v}

    shared = {k: v for k, v in stored(0, 1).items() if k not in OF_ONE_TRAINING}
    first, *later = (
        about | {"seeds": {str(seed): own(n, fold) for n, seed in enumerate(job.params["seeds"])}}
        for fold, about in enumerate(data, 1)
    )
    facts = (
        shared | first | {"parameters": recipe.model_dump(), "job": job.params, "code": job.code}
    )
    if later:
        facts["folds"] = {str(fold): about for fold, about in enumerate(later, 2)}
    write_json(layout.run(run) / RUN_FACTS, facts)


def _started_file(layout: Layout, run: str) -> Path:
    return layout.checkpoint(run).with_suffix(".json")


def note_start(layout: Layout, run: str, job: Job) -> None:
    """Remember the job of a training that is not finished, or whose outputs DVC has deleted."""
    write_json(_started_file(layout, run), vars(job))


def last_job(layout: Layout, run: str) -> Job | None:
    """The job that the run was trained with, or else started with."""
    if (file := layout.run(run) / RUN_FACTS).exists():
        facts = json.loads(file.read_bytes())
        return Job(facts["job"], facts["code"]) if "job" in facts else None
    started = _started_file(layout, run)
    return Job(**json.loads(started.read_bytes())) if started.exists() else None


def changed_settings(was: Job, now: Job) -> list[str]:
    """But for the seeds, each of which is a training of its own."""
    keys = sorted({*was.params, *now.params} - {"seed", "seeds"})
    return [key for key in keys if was.params.get(key) != now.params.get(key)]


def same_trainings(scale: str) -> dict[str, str]:
    """For each run whose recipe an earlier run has too, that run."""
    first: dict[str, str] = {}
    found = {}
    for run in params.read("runs", dict):
        recipe = json.dumps(
            [read_run(run).study, read_recipe(run, scale).identity()], sort_keys=True
        )
        if first.setdefault(recipe, run) != run:
            found[run] = first[recipe]
    return found
