"""All that differs between two snapshots of the results."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from quietscan.files import same_digest
from quietscan.pipeline.audit.score_changes import Flip, Move, flips, moves
from quietscan.pipeline.audit.snapshots import Snapshot
from quietscan.pipeline.audit.stored import differences, flat


@dataclass(frozen=True)
class Change:
    key: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Changes:
    """`data`, `code` and `environment` map what changed to the runs that it touched."""

    numbers: list[Move]
    rankings: list[Flip]
    verdicts: list[Change]
    added: list[str]
    removed: list[str]
    other_records: list[str]  # runs whose records or metric file differ at all
    unexplained: list[str]  # metric and task files that changed or went, though no record did
    repeated: list[str]  # runs whose provenance shows that they were made again
    tasks: list[str]
    parameters: list[Change]
    data: dict[str, list[str]]
    code: dict[str, list[str]]
    environment: dict[str, list[str]]

    @property
    def identical(self) -> bool:
        return not (self.other_records or self.added or self.removed or self.tasks or self.verdicts)

    @property
    def matters(self) -> bool:
        """Whether a result that someone may have relied on is no longer true."""
        return self._broken or any(move.size != "noise" for move in self.numbers)

    @property
    def tolerated(self) -> bool:
        return not self._broken and all(move.tolerated for move in self.numbers)

    @property
    def _broken(self) -> bool:
        return bool(self.verdicts or self.removed or self.unexplained)


def _causes(facts: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """What a run's provenance says of its data, code and environment."""
    trained, scored = facts.get("training", {}), facts.get("evaluation", {})
    training_data = {f"train/{trained['parameters']['data']}": trained["data"]} if trained else {}
    return {
        "data": scored.get("data", {}) | training_data,
        "code": scored.get("code", {}) | (c if isinstance(c := trained.get("code"), dict) else {}),
        "environment": {k: (trained or scored).get(k) for k in ("device", "packages", "threads")},
    }


def _made_again(*provenances: dict[str, Any]) -> bool:
    """With its times and commit, provenance differs between any two makings of a run."""
    old, new = (facts.get("training") or facts.get("evaluation") for facts in provenances)
    return not all(same_digest(was, now) for _, was, now in differences(old, new))


def changed_parameters(before: Snapshot, after: Snapshot) -> list[Change]:
    if ("studies" in before.params) == ("studies" in after.params):
        return [Change(*change) for change in differences(before.params, after.params)]

    # One is from before params.yaml listed studies, and most keys have moved since. Those that
    # stayed are compared, and the recipes that the runs were trained with.
    def settings(side: Snapshot) -> dict[str, Any]:
        recipes = {
            run.partition("/")[2]: facts["training"]["parameters"]
            for run, facts in side.provenance.items()
            if "training" in facts
        }
        return flat(side.params) | flat(recipes, "runs")

    old, new = settings(before), settings(after)
    return [Change(key, old[key], new[key]) for key in old if old[key] != new.get(key, old[key])]


def compare(before: Snapshot, after: Snapshot) -> Changes:
    shared = [run for run in after.records if run in before.records]
    causes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for run in shared:
        old, new = (_causes(side.provenance.get(run, {})) for side in (before, after))
        for kind in old:
            for key, was, now in differences(old[kind], new[kind]):
                if key:
                    causes[kind][f"{key}: {was} → {now}" if kind == "environment" else key] += [run]
    old_verdicts, new_verdicts = (
        {f"{c['study']}/{c['id']}": c["verdict"] for c in side.claims} for side in (before, after)
    )
    rescored = [run for run in shared if before.records[run] != after.records[run]]
    restated = [run for run in shared if before.methods[run] != after.methods[run]]
    tasks = [
        t
        for t in sorted({*before.tasks, *after.tasks})
        if before.tasks.get(t) != after.tasks.get(t)
    ]
    added = [run for run in after.records if run not in before.records]
    lost = [
        t for t in tasks if t not in after.tasks or (t in before.tasks and not (rescored or added))
    ]
    means = [r for r in restated if before.methods[r].get("seeds") != after.methods[r].get("seeds")]
    return Changes(
        numbers=moves(before, after),
        rankings=flips(before, after),
        verdicts=[
            Change(claim, old_verdicts[claim], verdict)
            for claim, verdict in new_verdicts.items()
            if old_verdicts.get(claim, verdict) != verdict
        ],
        added=added,
        removed=[run for run in before.records if run not in after.records],
        other_records=[run for run in shared if run in rescored or run in restated],
        unexplained=[*(run for run in means if run not in rescored), *lost],
        repeated=[
            run
            for run in shared
            if _made_again(before.provenance.get(run, {}), after.provenance.get(run, {}))
        ],
        tasks=tasks,
        parameters=changed_parameters(before, after),
        **{kind: dict(causes[kind]) for kind in ("data", "code", "environment")},
    )
