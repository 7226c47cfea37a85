"""Which of a study's results are here, and are what the graph would make of today's parameters."""

import functools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from quietscan.data.folds import fold_digest
from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST
from quietscan.pipeline import params
from quietscan.pipeline.comparisons import METHODS
from quietscan.pipeline.external import read_external
from quietscan.pipeline.jobs import Job, current_jobs
from quietscan.pipeline.lock import Lock
from quietscan.pipeline.plan.amounts import targets_for
from quietscan.pipeline.task_digest import task_digest
from quietscan.pipeline.trainings import RUN_FACTS, changed_settings

NOT_RUN = "has not been run yet"
OUT_OF_DATE = "was made with other code, settings or images, and has not been run again"


def _same_training(scored: dict[str, Any] | None, file: Path) -> bool:
    """Whether the run has not been trained on other images or folds since it was scored."""
    if not (scored and file.is_file()):
        return True
    now = json.loads(file.read_bytes())
    return (now["data"], [*now.get("folds", ())]) == (scored["data"], [*scored.get("folds", ())])


def _failure(layout: Layout, own: Iterable[str], targets: Iterable[str]) -> str:
    """Of one of its `own` stages, or of one that makes the data of its `targets`."""
    sets = params.entries("sets", layout.study).items()
    before = ["download", f"project@{layout.study}"]
    for target in targets:
        before += [f"{kind}@{target}" for kind in ("fetch", "prepare", "photos")]
        before += [f"simulate@{name}" for name, entry in sets if entry["cohort"] == target]
    for stage in (*before, *own):
        if (file := layout.failure(stage)).is_file():
            waits = f"waits for {stage}, which " * (stage in before)
            return f"{waits}has stopped: {json.loads(file.read_bytes()).rstrip('.')}"
    return ""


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
        stages = {"evaluation": f"{'outside' if 'path' in entry else 'filter'}@{key}"}
        if "training" in facts:
            stages = {"training": f"train@{key}", "evaluation": f"evaluate@{key}"}
        used = [layout.pairs(split, entry["data"]) for split in ("train", "val")]
        makers = self.lock.makers(*used, layout.pairs(entry["score"]))
        scored, sets = facts["evaluation"]["data"], layout.pairs(entry["score"]).rglob(MANIFEST)
        return (
            all(self._made_by(facts[part], stage) for part, stage in stages.items())
            and _same_training(facts.get("training"), layout.run(name) / RUN_FACTS)
            and all(f.parent.relative_to(layout.pairs()).as_posix() in scored for f in sets)
            and all(map(self.lock.has_inputs, self.lock.makers(layout.run(name))))
            and not any(self.lock.stale(makers, self.jobs))
            and all(self._digest(layout.pairs(pairs)) == was for pairs, was in scored.items())
        )

    def _why(self, layout: Layout, key: str, entry: dict[str, Any]) -> str:
        name = entry.get("name", key)
        here = all(f(name).is_file() for f in (layout.facts, layout.metrics, layout.records))
        if here and self._is_current(layout, name, entry, key):
            return ""
        own = [f"{kind}@{key}" for kind in ("train", "evaluate", "filter", "outside")]
        return _failure(layout, own, targets_for(layout, entry)) or (
            OUT_OF_DATE if here else NOT_RUN
        )

    def why_no_external_set(self, layout: Layout) -> str:
        """Empty if it is finished, or is another study's."""
        settings, external = read_external(), layout.external
        here = external.facts("input").is_file()
        stale = any(self.lock.stale(self.lock.makers(external.pairs()), self.jobs))
        if settings.study != layout.study or (here and not stale):
            return ""
        failure = _failure(layout, ["prepare_external"], [settings.cohort, settings.apart_from])
        return failure or (OUT_OF_DATE if here else NOT_RUN)

    def unfinished_methods(self, layout: Layout) -> dict[str, str]:
        """Why each of the study's methods that is not finished is not, by its name."""
        listed = (params.read(section, dict).items() for section in METHODS)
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
