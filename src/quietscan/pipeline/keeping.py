"""`quietscan keep`: declare the edits to the code since some runs were made harmless."""

import json

from quietscan.arguments import require_known
from quietscan.pipeline import kept_edits, params
from quietscan.pipeline.jobs import current_jobs
from quietscan.pipeline.recipes import read_run
from quietscan.pipeline.trainings import changed_settings, last_job, same_trainings


def keep(runs: list[str], reason: str) -> str:
    """Keep `runs`, or all, and say what was done."""
    listed, scale = params.read("runs", dict), params.layout().scale
    require_known(runs, listed, "run")
    jobs, lines = current_jobs(scale, with_kept=False), []
    same = same_trainings(scale)
    changes: dict[str, tuple[kept_edits.Code, kept_edits.Code]] = {}
    for run in runs or listed:
        layout = params.layout(read_run(run).study)
        # Runs with one recipe must stay alike, or they would no longer share a training.
        alike = [run, *(other for other in listed if same.get(other, other) == same.get(run, run))]
        if not (last := next(filter(None, (last_job(layout, own) for own in alike)), None)):
            continue
        if settings := changed_settings(last, jobs[f"train@{run}"]):
            lines.append(f"{run} is not kept, as its {', '.join(settings)} changed.")
            continue
        made_with = {f"train@{own}": last.code for own in alike}
        if layout.facts(run).exists():
            facts = json.loads(layout.facts(run).read_bytes())
            made_with[f"evaluate@{run}"] = facts["evaluation"]["code"]
        changes |= {s: (was, jobs[s].code) for s, was in made_with.items() if was != jobs[s].code}
    if not changes:
        return "\n".join([*lines, "No edit to the code would repeat a run: nothing to keep."])
    kept_edits.record(scale, changes, reason)
    files = sorted({file for pair in changes.values() for file in kept_edits.changed_files(*pair)})
    count = len({stage.partition("@")[2] for stage in changes})
    lines.append(f"Kept {count} of {len(listed)} runs through the edits to {', '.join(files)}.")
    return "\n".join([*lines, f"Commit {kept_edits.FILE} with them."])
