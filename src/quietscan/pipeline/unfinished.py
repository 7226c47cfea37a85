"""Which of a study's results are here, and are what the graph would make of today's parameters."""

import functools
import json
import os
from pathlib import Path
from typing import Any

from quietscan.data.folds import fold_digest
from quietscan.data.layout import Layout
from quietscan.files import digest
from quietscan.pipeline import params
from quietscan.pipeline.jobs import Job, current_jobs
from quietscan.pipeline.lock import Lock
from quietscan.pipeline.trainings import changed_settings

NOT_RUN = "has not been run yet"
OUT_OF_DATE = "was made with other code, settings or images, and has not been run again"


def task_digest(layout: Layout, name: str) -> str:
    """Of the task's result and all the results that it read."""
    also = Path(os.path.normpath(layout.data / params.read(f"tasks.{name}.also", str)))
    return digest(layout.task(name), layout.scored("test"), also)


class Results:
    """Of one scale. A run that has fewer seeds than it is now to get still counts."""

    def __init__(self, scale: str) -> None:
        self.jobs, self.lock = current_jobs(scale), Lock()
        self._digest = functools.cache(lambda f: fold_digest(f) if f.is_dir() else None)

    def _made_by(self, facts: dict[str, Any], stage: str) -> bool:
        was, now = Job(facts.get("job", {}), facts.get("code", {})), self.jobs[stage]
        return was.code == now.code and not changed_settings(was, now)

    def _is_current(self, layout: Layout, name: str, entry: dict[str, Any], key: str) -> bool:
        facts = json.loads(layout.facts(name).read_bytes())
        stages = {"evaluation": f"filter@{key}"}
        if "training" in facts:
            stages = {"training": f"train@{key}", "evaluation": f"evaluate@{key}"}
        used = [layout.pairs(split, entry["data"]) for split in ("train", "val")]
        makers = self.lock.makers(*used, layout.pairs(entry["score"]))
        scored = facts["evaluation"]["data"].items()
        return (
            all(self._made_by(facts[part], stage) for part, stage in stages.items())
            and all(map(self.lock.has_inputs, self.lock.makers(layout.run(name))))
            and not any(self.lock.stale(makers, self.jobs))
            and all(self._digest(layout.pairs(pairs)) == was for pairs, was in scored)
        )

    def _why(self, layout: Layout, key: str, entry: dict[str, Any]) -> str:
        name = entry.get("name", key)
        here = all(f(name).is_file() for f in (layout.facts, layout.metrics, layout.records))
        if here and self._is_current(layout, name, entry, key):
            return ""
        for stage in (f"train@{key}", f"evaluate@{key}"):
            if layout.failure(stage).is_file():
                return f"has stopped: {json.loads(layout.failure(stage).read_bytes())}"
        return OUT_OF_DATE if here else NOT_RUN

    def unfinished_methods(self, layout: Layout) -> dict[str, str]:
        """Why each of the study's filters and runs that is not finished is not, by its name."""
        listed = (params.read(section, dict).items() for section in ("filters", "runs"))
        own = [(key, e) for part in listed for key, e in part if e["study"] == layout.study]
        found = {e.get("name", key): self._why(layout, key, e) for key, e in own}
        return {name: why for name, why in found.items() if why}

    def task_is_finished(self, layout: Layout, name: str) -> bool:
        stored = layout.scored("tasks", name, "digest.json")
        return (
            stored.is_file()
            and layout.task(name).is_file()
            and json.loads(stored.read_bytes()) == task_digest(layout, name)
            and not any(self.lock.stale(self.lock.makers(stored.parent), self.jobs))
        )
