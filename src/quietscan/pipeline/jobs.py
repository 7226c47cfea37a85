"""Each stage's job: exactly the parameters and the code that can change what it writes.

dvc.yaml makes a stage depend on its job's file. DVC could list neither the parameters of a scale
that extends another, nor code without its comments, and it rewrites all of dvc.lock after each
stage. `threads` moves only the last digits, as another processor does, so only the reports' jobs,
which take the whole scale, hold it.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import OF_COHORT
from quietscan.errors import QuietscanError
from quietscan.files import combined_digest, digest
from quietscan.models import model_file, model_names
from quietscan.pipeline import kept_edits, params, tuned
from quietscan.pipeline.comparisons import METHODS, find_method, read_comparison, rows_of
from quietscan.pipeline.recipes import read_recipe, read_run, read_seeds
from quietscan.pipeline.tracing import PACKAGE, Tracer, objective_file, require_own_source

STAGES = Path("stages")
ANATOMIES = ("abdomen", "chest", "head")
SCAN, PROJECTOR = PACKAGE / "ops/scan/api.py", PACKAGE / "physics/fanbeam.py"


@dataclass(frozen=True)
class Job:
    """`code` has a hash for each file."""

    params: dict[str, Any]
    code: dict[str, str]

    @property
    def without_seeds(self) -> dict[str, Any]:
        """The parameters that all of a run's seeds share."""
        return {key: value for key, value in self.params.items() if key != "seeds"}

    @property
    def content(self) -> bytes:
        return json.dumps(vars(self), indent=1, default=str).encode() + b"\n"


def job_file(layout: Layout, stage: str) -> Path:
    """`stage` is a script's name, with `@` and its argument if it takes one."""
    return layout.data / "jobs" / f"{stage.replace('@', '/')}.json"


def job_name(stage: str) -> str:
    """The script and argument of one of dvc.yaml's stages."""
    kind, at, key = stage.partition("@")
    return kind.removesuffix("-photos").replace("-", "_") + at + key


def load_job(layout: Layout, stage: str) -> Job:
    return Job(**json.loads(job_file(layout, stage).read_bytes()))


def _values(*keys: str) -> dict[str, Any]:
    return {key: params.read(key, Any, None) for key in keys}


Described = Iterator[tuple[str, dict[str, Any], list[Path]]]  # stage, parameters, code by name


def _series_taken(at: str, anatomy: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """What decides which of an anatomy's published images are taken, and which projections."""
    origins = {study: own["source"] for study, own in params.read("sinograms", dict).items()}
    in_sets = any(entry["cohort"] == anatomy for entry in params.read("sets", dict).values())
    rebinned = [study for study, origin in origins.items() if origin == "projections"]
    keys = [key for s in rebinned for key in (f"sinograms.{s}", f"{at}.{s}.sinograms")]
    keys += ["seed", f"{at}.cohorts.{anatomy}", f"{at}.scanners.{anatomy}"] if rebinned else []
    return {"sinograms": origins, "sets": in_sets}, _values(*keys)


def _source_keys(at: str, names: Iterable[str | None]) -> list[str]:
    return [f"{at}.sources.{name}" for name in names if name]


def _data_stages(at: str) -> Described:
    yield "download", _values(f"{at}.packaged"), []
    for name in params.read("scans", dict):
        found = "results", f"scans.{name}", *_source_keys(at, [OF_COHORT.get(name)])
        own = f"{at}.cohorts.{name}", f"{at}.scanners.{name}"
        images, projections = _series_taken(at, name) if name in ANATOMIES else ({}, {})
        yield f"fetch@{name}", _values(*found, f"photos.{name}") | images | projections, []
        yield f"prepare@{name}", _values("seed", *found, *own) | images, []
    for name, entry in params.read("sets", dict).items():
        scanner = f"{at}.scanners.{entry['cohort']}"
        own_set = _values("seed", f"sets.{name}", f"{at}.resize", scanner)
        # Of the study's other sets it reads only the cohorts, to compare their scans.
        cohorts = {other["cohort"] for other in params.entries("sets", entry["study"]).values()}
        yield f"simulate@{name}", own_set | {"sets": sorted(cohorts)}, []
    external = params.read("external", dict)
    described = {key: value for key, value in external.items() if key != "runs"}
    paired = _values("seed", f"sets.{external['beside']}", f"{at}.resize")
    yield "prepare_external", paired | {"external": described}, []
    for name in external["runs"]:
        yield f"evaluate_external@{name}", {"listed": name in params.read("runs", dict)}, []
    for study in params.read("sinograms", dict):
        own = f"sinograms.{study}", f"{at}.{study}.sinograms"
        parts = ("scans", f"{at}.cohorts", f"{at}.scanners")
        each = (f"{part}.{anatomy}" for part in parts for anatomy in ANATOMIES)
        sources = _source_keys(at, map(OF_COHORT.get, ANATOMIES))
        yield f"project@{study}", _values("seed", "results", *sources, *own, *each), []
    for name, entry in params.read("photos", dict).items():
        own = f"photos.{name}", f"{at}.{entry['study']}.photos"
        given = (f"datasets.{one}" for one in entry["sets"])
        found = "results", *given, *_source_keys(at, entry["sets"])
        yield f"fetch@{name}", _values(*found, f"photos.{name}"), []
        yield f"photos@{name}", _values("seed", *found, *own), []


def _studies_of(task: dict[str, Any]) -> list[str]:
    """Its own, and any whose results it also reads."""
    named = task["study"], *Path(task["also"]).parts
    return [study for study in params.read("studies", list) if study in named]


def _method_stages(scale: str, tracer: Tracer) -> Described:
    at = f"scales.{scale}"
    # Each device has one kernel of ours, which `auto` picks.
    backend = params.read(f"{at}.backend", str)
    machine = {"device": params.read(f"{at}.device", str)}
    scan = {"backend": "auto" if backend in ("numba", "triton") else backend}
    for name in params.read("runs", dict):
        run, recipe = read_run(name, scale), read_recipe(name, scale)
        scans = SCAN in tracer.closure(model_file(run.model))
        shared = machine | (scan if scans else {}) | {"seeds": read_seeds(name, recipe)}
        trained = dict(sorted(recipe.identity().items())) | shared
        if folder := recipe.objective.get("perceptual"):  # by what it holds, in whatever scale
            held = Path(folder, "description.json")
            trained["objective.perceptual"] = combined_digest(held)[:12] if held.exists() else None
        yield f"train@{name}", trained, [model_file(run.model), objective_file(run.model)]
        scored = run.model_dump(include={"data", "score", "sigma"}) | shared
        yield f"evaluate@{name}", scored | {"variant": sorted(run.network)}, [model_file(run.model)]
    for name in params.read("filters", dict):
        yield f"filter@{name}", _values("seed", f"filters.{name}"), []
    # A weights file may name any architecture.
    phantoms, any_model = _values("seed", f"{at}.scanners"), [*map(model_file, model_names())]
    for name in params.read("outside", dict):
        yield f"outside@{name}", _values(f"outside.{name}") | phantoms | machine | scan, any_model
    for key, row in params.read("rows", dict).items():
        run = params.read("runs", dict).get(row["run"])
        code = [model_file(run["model"])] if run else []
        code += any_model if row["run"] in params.read("outside", dict) else []
        own = {"run": row["run"], "sets": read_comparison(row["comparison"]).sets}
        yield f"measure@{key}", own | phantoms | machine | scan, code
    for name, task in params.read("tasks", dict).items():
        studies = _studies_of(task)
        listed = {
            f"{part} of {s}": params.entries(part, s)
            for s in studies
            for part in ("sets", "filters", "runs")
        }
        models = {run["model"] for s in studies for run in params.entries("runs", s).values()}
        own = _values("seed", f"tasks.{name}", f"{at}.scanners", f"{at}.{task['study']}.tasks")
        script = PACKAGE / "studies" / task["study"] / "tasks" / f"{name}.py"
        yield (
            f"task@{name}",
            own | machine | scan | listed,
            [script, *map(model_file, sorted(models))],
        )


def _report_stages(scale: str) -> Described:
    everything = {k: v for k, v in params.document().items() if k != "scales"}
    everything |= _values(f"scales.{scale}")
    code: list[Path] = []
    for study in params.read("studies", list[str]):
        listed = {part: params.entries(part, study) for part in METHODS}
        yield f"provenance@{study}", listed | {"kept": kept_edits.read(scale)}, []
        models = {run["model"] for run in listed["runs"].values()}
        tasks = params.entries("tasks", study).values()
        shown = {study, *(name for task in tasks for name in _studies_of(task))}
        own = [*(PACKAGE / "studies" / s / "study.py" for s in shown), *map(model_file, models)]
        yield f"render@{study}", everything, own
        code += own
    for name, comparison in params.read("comparisons", dict).items():
        rows = [(dict(row), find_method(row.run)) for row in rows_of(name)]
        swept = [tuned.read(scale).get(row.run) for row in rows_of(name)]
        used = {"comparison": comparison, "rows": rows, "tuned": swept}
        used |= {"kept": kept_edits.read(scale)}
        yield f"compare@{name}", used, [PACKAGE / "studies" / comparison["study"] / "study.py"]
    yield "report", everything, code
    yield "headline", everything, code


def _unused(stage: str) -> list[Path]:
    """Every network is handed a context that may hold sinograms, but only some reconstruct."""
    kind, _, run = stage.partition("@")
    if kind in ("train", "evaluate") and read_run(run).study not in params.read("sinograms", dict):
        return [PROJECTOR]
    return []


def current_jobs(scale: str, with_kept: bool = True) -> dict[str, Job]:
    """By stage, as params.yaml and the code now are. Edits that the user has kept do not show."""
    require_own_source()
    tracer, kept, jobs = Tracer(), kept_edits.read(scale) if with_kept else {}, {}
    for described in (
        _data_stages(f"scales.{scale}"),
        _method_stages(scale, tracer),
        _report_stages(scale),
    ):
        for stage, values, by_name in described:
            script = STAGES / f"{stage.partition('@')[0]}.py"
            code = tracer.code(script, *by_name, unused=_unused(stage))
            jobs[stage] = Job(values, kept_edits.undone(code, kept.get(stage)))
    return jobs


def _sources_file(layout: Layout) -> Path:
    return layout.data / "jobs" / "sources.txt"


def _sources() -> str:
    """Changes with any byte that a job is made from. It takes a hundredth of their time."""
    files = [f for f in sorted(PACKAGE.rglob("*.*")) if "__pycache__" not in f.parts]
    return digest(params.FILE, kept_edits.FILE, tuned.FILE, *sorted(STAGES.glob("*.py")), *files)


def write_jobs(layout: Layout) -> None:
    sources = _sources()  # first, so that an edit in between is noticed
    for stage, job in current_jobs(layout.scale).items():
        job_file(layout, stage).parent.mkdir(parents=True, exist_ok=True)
        job_file(layout, stage).write_bytes(job.content)
    _sources_file(layout).write_text(sources)


def require_current(layout: Layout, stage: str) -> None:
    """Refuse to work under a job file that no longer says what would run."""
    traced, file = _sources_file(layout), job_file(layout, stage)
    # Without the file, the script was started by hand.
    if not file.exists() or traced.read_text() == _sources():
        return
    job = current_jobs(layout.scale).get(stage)
    if job and file.read_bytes() != job.content:
        raise QuietscanError(
            f"{stage} is not started: its parameters or code have changed since `trace` ran. "
            "Run the graph again, or `dvc repro trace` before `--single-item`"
        )
