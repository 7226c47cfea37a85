"""All that needs DVC's private interface, which is why pyproject.toml caps DVC's version.

Mostly this is DVC's side of a Snakemake run: `dvc repro`, cut in two around a stage's command. Only
the submit host uses that, and it holds DVC's lock for one question or one record at a time.
"""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dvc.cli import main
from dvc.config import Config
from dvc.dvcfile import LOCK_FILE, PROJECT_FILE, Lockfile, ProjectFile
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.graph import build_graph
from dvc.repo.reproduce import plan_repro
from dvc.stage import PipelineStage
from dvc.stage.cache import RunCacheNotFoundError
from dvc.stage.serialize import to_single_stage_lockfile
from dvc.stage.utils import split_params_deps
from dvc.utils.serialize import dumps_yaml

from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.cluster.lockfile import write_entry
from quietscan.pipeline.cluster.messages import Inputs, Order, Outcome
from quietscan.pipeline.cluster.plan import Step
from quietscan.pipeline.cluster.stamps import stamp, stamp_trees

# Snakemake sets these for its jobs and DVC does not. Sums depend on them in their last bits.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


def cache_folder() -> Path:
    configured = Config(".dvc" if Path(".dvc").is_dir() else None).get("cache", {}).get("dir")
    return Path(configured or ".dvc/cache")


def repro(arguments: list[str]) -> int:
    """`dvc repro`, which here replaces each stage's entry in dvc.lock and leaves the rest."""

    def dump_stages(lock: Lockfile, stages: list[PipelineStage], **options: Any) -> None:
        for stage in stages:
            entry = to_single_stage_lockfile(stage, **options)
            write_entry(Path(lock.path), stage.name, entry, dumps_yaml)
        lock.repo.scm_context.track_file(lock.relpath)

    Lockfile.dump_stages = dump_stages  # type: ignore[assignment]
    return main(["repro", *arguments])


class DvcProject:
    """The DVC project in the working directory. Its methods may be called from any thread."""

    def __init__(self) -> None:
        self._repo = Repo(_wait_for_lock=True)
        self._mutex = threading.Lock()
        self._file = ProjectFile(self._repo, str(Path(PROJECT_FILE).absolute()))
        self._file_stamp = ""

    def steps(self) -> list[Step]:
        """Every stage, upstream first. One is pending if it is stale or follows a pending one."""
        with self._turn():
            graph = build_graph(list(self._file.stages.values()))
            steps: dict[str, Step] = {}
            for stage in plan_repro(graph):
                after = sorted(up.name for up in graph[stage] if steps[up.name].pending)
                meta = stage.meta or {}
                steps[stage.name] = Step(
                    name=stage.name,
                    pending=not stage.frozen and (bool(after) or stage.changed()),
                    after=after,
                    local=meta.get("local", False),
                    gpu=meta.get("gpu", False),
                )
            return list(steps.values())

    def check(self, name: str, setup: str) -> Order | None:
        """An order for the stage, or None if it is up to date or came out of the run cache."""
        with self._turn():
            stage = self._stage(name)
            if not stage.changed():
                return None
            stage.remove_outs()
            try:
                self._repo.stage_cache.restore(stage)
            except RunCacheNotFoundError:
                return self._order(stage, setup)
            stage.save_deps()
            self._commit(stage)
            return None

    def record(self, outcome: Outcome) -> None:
        """Put a finished job into the cache, the run cache and the lock file."""
        with self._turn():
            stage = self._stage(outcome.stage)
            stage.save_deps()
            if _key(stage) != outcome.key:
                problem = "its command, parameters or dependencies changed after it was submitted"
            elif stamp_trees(_outputs(stage)) != outcome.outputs:
                problem = "its outputs changed after its job ended"
            else:
                return self._commit(stage)
            raise QuietscanError(f"{stage.name} is not recorded: {problem}; run Snakemake again")

    def reload(self) -> None:
        """Read dvc.yaml, the parameters and dvc.lock again when they are next needed."""
        self._file = ProjectFile(self._repo, self._file.path)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._mutex, self._repo.lock, self._repo.scm_context(quiet=True):
            # Parsing takes seconds on the whole graph, so it is repeated only after an edit.
            if (now := stamp([PROJECT_FILE, str(params.FILE)])) != self._file_stamp:
                self._file_stamp = now
                self.reload()
            try:
                yield
            except DvcException as error:
                raise QuietscanError(f"DVC: {error}") from None

    def _stage(self, name: str) -> PipelineStage:
        """A new object every time: hashing a stage's inputs overwrites what dvc.lock said."""
        return self._file.stages[name]

    def _order(self, stage: PipelineStage, setup: str) -> Order:
        parameters, dependencies = split_params_deps(stage)
        # Values in `${...}`, such as the scale, shape the stage without being listed in it.
        keys = {file: list(used) for file, used in stage.tracked_vars.items()}
        for file in parameters:
            keys.setdefault(os.path.relpath(file.fs_path), []).extend(file.params or [""])
        files = {dep.def_path: self._files(dep.fs_path) for dep in dependencies}
        inputs = Inputs(files, keys)
        state = inputs.state()  # before the hashes, so that an edit in between is noticed
        stage.save_deps()
        return Order(
            stage=stage.name,
            key=_key(stage),
            commands=stage.cmd if isinstance(stage.cmd, list) else stage.cmd.splitlines(),
            wdir=os.path.relpath(stage.wdir),
            environment={name: os.environ.get(name) for name in THREAD_VARIABLES}
            | {"DVC_ROOT": self._repo.root_dir, "DVC_STAGE": stage.name},
            setup=setup,
            outputs=_outputs(stage),
            persistent=[os.path.relpath(out.fs_path) for out in stage.outs if out.persist],
            files=inputs.files,
            keys=inputs.keys,
            state=state,
        )

    def _files(self, path: str) -> list[str]:
        """The files of a dependency that .dvcignore lets count."""
        if Path(path).is_dir():
            return list(self._repo.dvcignore.find(self._repo.fs, path))
        return [path]

    def _commit(self, stage: PipelineStage) -> None:
        stage.save_outs()
        # DVC's rule: a plain `cache: false` output keeps a stage out of the run cache.
        if all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs):
            self._repo.stage_cache.save(stage)
        stage.commit()
        write_entry(Path(LOCK_FILE), stage.name, to_single_stage_lockfile(stage), dumps_yaml)


def _outputs(stage: PipelineStage) -> list[str]:
    return [os.path.relpath(out.fs_path) for out in stage.outs]


def _key(stage: PipelineStage) -> str:
    hashes = [[dep.def_path, dep.hash_info.value] for dep in stage.deps]
    return hashlib.sha256(ascii([stage.cmd, hashes, _outputs(stage)]).encode()).hexdigest()
