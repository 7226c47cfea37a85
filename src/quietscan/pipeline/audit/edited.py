"""Setting aside the runs whose parameters a user has changed: they are no reproduction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from quietscan.pipeline.audit.changes import Change
from quietscan.pipeline.audit.snapshots import Snapshot

# These say where and how fast a result is made, so they excuse no difference.
MACHINE = {"scale", "results", "threads", "device", "backend", "checkpoint_every", "capture"}
OF_NO_RUN = {"papers_data", "rows", "studies", "tasks"}


def deliberate(changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if change.key.rpartition(".")[2] not in MACHINE]


def _bears_on(key: str, run: str, params: dict[str, Any]) -> bool:
    """Whether the dotted `key` of `params` can move the numbers of `<study>/<name>`."""
    study, _, name = run.partition("/")
    name, external, _ = name.partition("+")
    entry = params.get("runs", {}).get(name, {})
    match key.split("."):
        case [section, *_] if section in OF_NO_RUN:
            return False
        case ["external", *_]:
            return bool(external)
        case ["runs" | "outside", listed, *_]:
            return listed == name
        case ["comparisons", listed, *below]:
            return listed == entry.get("comparison") and below[:1] == ["training"]
        case ["filters", listed, *_]:
            own = params.get("filters", {}).get(listed, {})
            return (own.get("study"), own.get("name")) == (study, name)
        case ["sets" | "photos" as section, listed, *_]:
            return params.get(section, {}).get(listed, {}).get("study") == study
        case ["sinograms", listed, *_]:
            return listed == study
        case ["scales", _, listed, *below] if listed in params.get("studies", ()):
            match below:
                case ["models", model, *_]:
                    return listed == study and entry.get("model") == model
                case ["budgets", budget, *_]:
                    return listed == study and bool(entry) and entry.get("budget", "full") == budget
                case ["tasks", *_]:
                    return False
            return listed == study
    return True


def unaffected(before: Snapshot, after: Snapshot, changes: Sequence[Change]) -> list[Snapshot]:
    """Both without the runs that `changes` bear on, nor tasks and verdicts, which span runs."""
    listed = after.params.get("studies", ())

    def kept(run: str) -> bool:
        sides = (side.params for side in (before, after) if "studies" in side.params)
        touched = any(_bears_on(c.key, run, params) for params in sides for c in changes)
        return run.partition("/")[0] in listed and not touched

    def part(side: Snapshot) -> Snapshot:
        records = {run: lines for run, lines in side.records.items() if kept(run)}
        return replace(side, records=records, tasks={}, claims=[])

    return [part(side) if changes else side for side in (before, after)]
