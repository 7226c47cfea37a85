"""What dvc.lock says, for code that cannot wait for DVC to load."""

import hashlib
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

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

    def has_inputs(self, stage: str) -> bool:
        """Whether the stage was last recorded with what those stages last wrote."""
        read = self._dependencies(stage).items()
        return all(self.outputs[path][1] == md5 for path, md5 in read if path in self.outputs)
