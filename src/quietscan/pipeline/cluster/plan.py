"""The stages of one Snakemake run, and the files that put its rules in order."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from quietscan.files import write_atomically

# SLURM hands the environment on, and with it the plan, to the Snakemake inside each job.
PLAN_VARIABLE = "QUIETSCAN_PLAN"


@dataclass(frozen=True)
class Request:
    """What a job asks the scheduler for. Memory and time double with each attempt."""

    local: bool
    threads: int
    first_mem_mb: int
    max_mem_mb: int
    first_minutes: int
    max_minutes: int
    other: dict[str, int | str]  # further Snakemake resources

    def mem_mb(self, _wildcards: object, attempt: int) -> int:
        return min(self.first_mem_mb * 2 ** (attempt - 1), self.max_mem_mb)

    def minutes(self, _wildcards: object, attempt: int) -> int:
        return min(self.first_minutes * 2 ** (attempt - 1), self.max_minutes)


@dataclass(frozen=True)
class Step:
    """A DVC stage as Snakemake needs to know it."""

    name: str
    pending: bool
    after: list[str]  # the pending stages directly upstream
    local: bool
    gpu: bool

    @property
    def kind(self) -> str:
        return self.name.partition("@")[0]


@dataclass(frozen=True)
class Plan:
    """The jobs that a run may start.

    Every run has a new folder. So Snakemake finds no marker of a pending stage, whatever its own
    ideas of staleness, and no lock or half-written file of a run that was killed.
    """

    folder: str
    requests: dict[str, Request]  # by stage

    def order(self, stage: str) -> str:
        return f"{self.folder}/{stage}.order"

    def outcome(self, stage: str) -> str:
        return f"{self.folder}/{stage}.outcome"

    def recorded(self, stage: str) -> str:
        return f"{self.folder}/{stage}.recorded"

    def publish(self) -> None:
        """Make this the plan that jobs submitted from now on will load."""
        path = Path(self.folder, "plan.json")
        path.parent.mkdir(parents=True)
        write_atomically(path, json.dumps(asdict(self)).encode())
        os.environ[PLAN_VARIABLE] = str(path)

    @classmethod
    def published(cls) -> Self:
        stored = json.loads(Path(os.environ[PLAN_VARIABLE]).read_text("utf-8"))
        requests = {stage: Request(**request) for stage, request in stored["requests"].items()}
        return cls(stored["folder"], requests)
