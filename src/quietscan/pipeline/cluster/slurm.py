"""Questions to SLURM, and its answers as values."""

import os
import subprocess
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from quietscan.errors import QuietscanError

TIMEOUT_S = 60
# Defaults such as SQUEUE_PARTITION would hide our jobs.
USER_DEFAULTS = ("SQUEUE_", "SACCT_", "SINFO_", "SCANCEL_")


class NoAnswer(QuietscanError):
    """A SLURM command failed, or is not there."""


@dataclass(frozen=True)
class Status:
    """A job's state, such as PENDING, and the reason that SLURM gives for it."""

    state: str
    reason: str = "None"

    def __str__(self) -> str:
        return self.state if self.reason == "None" else f"{self.state} ({self.reason})"


@dataclass(frozen=True)
class Partition:
    """The most that a job can get there. None is no limit."""

    minutes: int | None
    memory_mb: int


def _ask(*command: str) -> list[list[str]]:
    """The fields of each line that has several. Others are banners, such as `CLUSTER: name`."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(USER_DEFAULTS)}
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoAnswer(f"{command[0]}: {error}") from None
    if done.returncode:
        raise NoAnswer(f"{command[0]}: {' '.join(done.stderr.split())}")
    return [line.strip().split("|") for line in done.stdout.splitlines() if "|" in line]


def _on(clusters: Collection[str]) -> list[str]:
    return [f"--clusters={','.join(sorted(clusters))}"] if clusters else []


def queued(name: str, clusters: Collection[str]) -> dict[str, Status]:
    """By id, the jobs of this name that the controller knows. It forgets one soon after its end."""
    options = ["--noheader", "--all", "--states=all", f"--user={os.getuid()}", f"--name={name}"]
    rows = _ask("squeue", *options, "--format=%i|%T|%r", *(_on(clusters) or ["--federation"]))
    # A revoked copy's twin is running on another cluster of the federation.
    return {job: Status(state, why) for job, state, why, *_ in rows if state != "REVOKED"}


def accounted(jobs: Collection[str], clusters: Collection[str]) -> dict[str, Status]:
    """What accounting has on these jobs. It lags behind, and some clusters have none."""
    options = ["--noheader", "--allocations", "--parsable2", "--format=JobIDRaw,State"]
    with suppress(NoAnswer):
        rows = _ask("sacct", *options, f"--jobs={','.join(jobs)}", *_on(clusters))
        # As in `CANCELLED by 1234`.
        return {job: Status(*state.split(maxsplit=1)) for job, state, *_ in rows if state}
    return {}


def cancel(name: str, clusters: Collection[str], *jobs: str) -> None:
    """These jobs, or else all of this name."""
    _ask("scancel", *(jobs or [f"--user={os.getuid()}", f"--name={name}"]), *_on(clusters))


def partitions() -> dict[str, Partition]:
    """By name. The default partition is also under ""."""
    found: dict[str, Partition] = {}
    for name, time, memory in _ask("sinfo", "--noheader", "--all", "--exact", "--format=%P|%l|%m"):
        for key in {name.rstrip("*"), "" if name.endswith("*") else name}:
            other_nodes = found[key].memory_mb if key in found else 0
            found[key] = Partition(_minutes(time), max(other_nodes, int(memory.rstrip("+"))))
    return found


def _minutes(time: str) -> int | None:
    """From `[[days-]hours:]minutes:seconds`, or a word such as `infinite`."""
    if ":" not in time:
        return None
    days, _, clock = time.rpartition("-")
    hours, minutes, _seconds = ["0", *clock.split(":")][-3:]
    return (int(days or 0) * 24 + int(hours)) * 60 + int(minutes)
