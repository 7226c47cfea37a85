"""Finished trainings and evaluations, kept by all that decides their numbers.

DVC deletes a stage's outputs before it runs the stage, and knows only whole stages. With these
copies a new seed trains alone, runs with one recipe train once, and an undone edit costs nothing.
"""

import fcntl
import hashlib
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from quietscan.pipeline.experiments import home

FOLDER = Path(".work", "finished")


def key_of(identity: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


def is_forced() -> bool:
    """Whether `dvc repro --force` started this process. DVC tells a stage in no other way."""
    for parent in psutil.Process().parents()[:2]:  # a shell may stand between
        with suppress(psutil.Error):
            if "repro" in (words := parent.cmdline()):
                return any(
                    re.fullmatch(r"--force(-downstream)?|-[a-zA-Z]*f[a-zA-Z]*", w) for w in words
                )
    return False


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    else:
        shutil.copyfile(source, target)


@dataclass(frozen=True)
class Finished:
    """The `paths`, all of different names, that a stage writes for one `key`."""

    key: str
    paths: list[Path]

    @property
    def folder(self) -> Path:
        return home() / FOLDER / self.key

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with self.folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def discard_if_forced(self) -> bool:
        """Whether the user has asked for this finished work to be done again."""
        with self._alone():
            if forced := self.folder.exists() and is_forced():
                shutil.rmtree(self.folder)
            return forced

    @contextmanager
    def making(self) -> Iterator[bool]:
        """Put the paths in place and yield False, or yield True and keep what the caller writes."""
        with self._alone():
            if self.folder.exists():
                for path in self.paths:
                    _copy(self.folder / path.name, path)
                yield False
            else:
                yield True
                self._keep()

    def adopt(self) -> None:
        """Keep paths that were made elsewhere, such as those that `dvc pull` brought."""
        with self._alone():
            if not self.folder.exists() and all(path.exists() for path in self.paths):
                self._keep()

    def _keep(self) -> None:
        partial = self.folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        for path in self.paths:
            _copy(path, partial / path.name)
        partial.rename(self.folder)
