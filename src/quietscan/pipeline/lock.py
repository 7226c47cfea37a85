"""What dvc.lock says, for code that cannot wait for DVC to load."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from quietscan.pipeline.jobs import Job, job_name

FILE = Path("dvc.lock")


class Lock:
    def __init__(self) -> None:
        self.stages: dict[str, Any] = YAML(typ="safe").load(FILE)["stages"] if FILE.exists() else {}
        self.outputs = {
            out["path"]: (stage, out["md5"])
            for stage, entry in self.stages.items()
            for out in entry.get("outs", ())
        }

    def _dependencies(self, stage: str) -> dict[str, str]:
        return {dep["path"]: dep["md5"] for dep in self.stages.get(stage, {}).get("deps", ())}

    def has_job(self, stage: str, job: bytes) -> bool:
        """Whether the stage was last recorded with this job file."""
        return (
            hashlib.md5(job, usedforsecurity=False).hexdigest()
            in self._dependencies(stage).values()
        )

    def upstream(self, stage: str) -> list[str]:
        """The stages whose whole outputs this one reads."""
        return [self.outputs[path][0] for path in self._dependencies(stage) if path in self.outputs]

    def makers(self, *folders: Path) -> list[str]:
        """The stages that wrote in these folders."""
        inside = (
            own
            for path, own in self.outputs.items()
            if any(map(Path(path).is_relative_to, folders))
        )
        return [*dict.fromkeys(stage for stage, _ in inside)]

    def stale(self, stages: Iterable[str], jobs: Mapping[str, Job]) -> Iterator[str]:
        """Those of `stages`, and of the stages before them, that the graph would run again."""
        for stage in stages:
            job = jobs.get(job_name(stage))
            if not (job and self.has_job(stage, job.content) and self.has_inputs(stage)):
                yield stage
            yield from self.stale(self.upstream(stage), jobs)

    def has_inputs(self, stage: str) -> bool:
        """Whether the stage was last recorded with what those stages last wrote."""
        read = self._dependencies(stage).items()
        return all(self.outputs[path][1] == md5 for path, md5 in read if path in self.outputs)
