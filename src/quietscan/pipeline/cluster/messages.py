"""What the submit host hands to a job, and what the job hands back. Neither needs DVC."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML, YAMLError

from quietscan.files import write_atomically
from quietscan.pipeline.cluster.stamps import comes_true, contents_of_trees, stamp, stamp_trees

STATE = Path(".work/cluster")
# Running jobs share this lock. A new Snakemake takes it alone, and so waits for an old one's jobs.
JOBS_LOCK = STATE / "jobs.lock"
OUT_OF_TIME = "was stopped before its time limit"


class Stored:
    """A dataclass that is kept as JSON."""

    def save(self: Any, path: Path) -> None:
        write_atomically(path, json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text("utf-8")))


@dataclass(frozen=True)
class Inputs:
    """A stage's inputs at one moment, in a form that is cheap to look at again."""

    files: dict[str, list[str]]  # by dependency
    keys: dict[str, list[str]]  # by parameter file; "" is the whole file

    def state(self) -> dict[str, str]:
        """For each dependency and parameter, a text that changes when it does."""
        state = {dependency: stamp(files) for dependency, files in self.files.items()}
        for file, keys in self.keys.items():
            state |= {f"{file}:{key}".rstrip(":"): _parameter(file, key) for key in keys}
        return state


@dataclass(frozen=True)
class Order(Stored):
    """The order to run one stage on given inputs."""

    stage: str
    key: str  # a digest of the command and of DVC's hashes of the inputs
    commands: list[str]
    wdir: str
    environment: dict[str, str | None]  # None unsets a variable
    setup: str
    outputs: list[str]
    persistent: list[str]
    files: dict[str, list[str]]
    keys: dict[str, list[str]]
    state: dict[str, str]
    gpus: list[str] = field(default_factory=list)  # to take one of, where no scheduler gives it

    def edited_inputs(self) -> list[str]:
        """The dependencies and parameters that are no longer as they were when this was issued."""
        now = Inputs(self.files, self.keys).state()
        return [name for name, state in self.state.items() if now[name] != state]


@dataclass(frozen=True)
class Outcome(Stored):
    """Proof that an order's commands succeeded, on inputs that nobody touched meanwhile."""

    stage: str
    key: str
    outputs: str  # their stamp
    paths: list[str] = field(default_factory=list)
    contents: str = ""  # their digest, if another machine is to record them

    def as_seen_here(self, latency_s: float) -> Self:
        """With this machine's stamp of the outputs, once it sees them as the job left them."""
        here = self.outputs

        def same() -> bool:
            nonlocal here
            here = stamp_trees(self.paths)
            return here == self.outputs or contents_of_trees(self.paths) == self.contents

        seen = self.contents and comes_true(same, latency_s)
        return replace(self, outputs=here) if seen else self


def _parameter(file: str, key: str) -> str:
    try:
        value = _parse(Path(file).read_text("utf-8"))
        for part in filter(None, key.split(".")):
            value = value[int(part) if isinstance(value, list) else part]
    except (OSError, YAMLError, LookupError, TypeError, ValueError):
        return "unreadable"
    return json.dumps(value, default=str)


@lru_cache(maxsize=4)
def _parse(text: str) -> Any:
    return YAML(typ="safe").load(text)
