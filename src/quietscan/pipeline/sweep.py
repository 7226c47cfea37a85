"""`quietscan sweep`: tune a comparison's runs in DVC experiments, on validation scores alone."""

import json
import os
import re
import subprocess
import sys
import uuid
from collections.abc import Iterator
from typing import NamedTuple

import dvc.api

from quietscan.arguments import require_known
from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.pipeline import params, tuned
from quietscan.pipeline.audit.snapshots import has_commit
from quietscan.pipeline.comparisons import own_runs, read_comparison
from quietscan.pipeline.recipes import read_run, sweep_key
from quietscan.pipeline.trainings import RUN_FACTS
from quietscan.pipeline.tries import plan_tries
from quietscan.pipeline.tuned import Try, Tuned
from quietscan.report.comparisons.table import in_words

# Any other failure is no property of the settings, and must not cost a method one of its tries.
DIVERGED = re.compile(r"^error: .*(diverged|NaN or infinity)", re.MULTILINE)
TEST_RECORD = re.compile(r"^\d+,test,", re.MULTILINE)
# DVC commits each experiment, and stops where git has no user.
AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Quietscan"), ("EMAIL", "quietscan@localhost"))
}


class Result(NamedTuple):
    """The mean validation PSNR, of real patients if there are any, and the hash of the images."""

    psnr: float
    data: str


def _untracked() -> list[str]:
    """An experiment's copy would lack these, and a new model's file is often among them."""
    command = ["git", "ls-files", "-z", "--others", "--exclude-standard", "src", "stages"]
    return subprocess.check_output(command, text=True).split("\0")[:-1]


def _experiment(layout: Layout, run: str, settings: Try) -> Result | None:
    """None after divergence."""
    data, name = read_run(run).data, f"{run}-{uuid.uuid4().hex[:6]}"
    command = [sys.executable, "-m", "dvc", "exp", "run", "--temp", "--name", name]
    for key, value in (settings | {"score": f"val/{data}", "repeats": 1}).items():
        command += ["--set-param", f"++runs.{run}.{key}={json.dumps(value)}"]
    command += [f"--copy-paths={file}" for file in _untracked()]
    log = layout.sweep_log(name)
    log.parent.mkdir(parents=True, exist_ok=True)
    print(f"{run}: trying {in_words(settings)}; the log is {log}", file=sys.stderr)
    with log.open("w") as output:
        done = subprocess.run(
            [*command, f"evaluate@{run}"], stdout=output, stderr=output, env=AUTHOR | os.environ
        )
    if done.returncode:
        if DIVERGED.search(said := log.read_text(errors="replace")):
            return None
        ending = "\n".join(said.splitlines()[-8:])
        raise QuietscanError(f"the experiment {name} failed; its log ends:\n{ending}")
    files = layout.scored("val", data, data, f"{run}.json"), layout.run(run) / RUN_FACTS
    scores, facts = (json.loads(dvc.api.read(str(file), repo=".", rev=name)) for file in files)
    return Result(scores.get("psnr_real", scores.get("psnr_synthetic")), facts["data"])


def _was_tested(layout: Layout, name: str) -> bool:
    """The comparison's last table tells of runs that have since been renamed."""
    pattern = layout.for_comparison(name).provenance("*")
    shown = pattern.parent.glob(pattern.name)
    trained = {file.stem for file in shown if "training" in json.loads(file.read_bytes())}
    files = map(layout.records, [*own_runs(name), *(trained - params.read("runs", dict).keys())])
    return any(TEST_RECORD.search(file.read_text("utf-8")) for file in files if file.is_file())


def sweep(name: str) -> Iterator[str]:
    """Yields what to tell the user. Finished trainings are kept, so a second call repeats none."""
    require_known([name], params.read("comparisons", dict), "comparison")
    params.pin()
    layout = params.layout(read_comparison(name).study)
    planned, before = plan_tries(name, layout.scale), tuned.read(layout.scale)
    earlier = [before[run] for run in planned if run in before]
    if not earlier and all(len(tries) < 2 for tries in planned.values()):
        raise QuietscanError(
            f"no run with `comparison: {name}` has two tries: give one a key such as "
            "`tries: {network.width: [8, 16]}`"
        )
    if not has_commit():
        raise QuietscanError("DVC's experiments need a git commit: commit the project first")
    # Taken now, as the project may be edited while the experiments run.
    swept, found = {run: sweep_key(run, layout.scale) for run in planned}, {}
    tried = {run: {*before[run].tried} if run in before else set() for run in planned}
    is_repeat = all(
        run in before and before[run].swept == swept[run] and tries.keys() <= tried[run]
        for run, tries in planned.items()
    )
    late = any(own.after_test_scores for own in earlier) or (
        not is_repeat and _was_tested(layout, name)
    )

    def entry(run: str, key: str = "", data: str = "", chosen: Try | None = None) -> Tuned:
        return Tuned(
            swept=key,
            data=data,
            tried=sorted(tried[run]),
            chosen=chosen or {},
            after_test_scores=late,
        )

    for run, tries in planned.items():
        results = {}
        for key, settings in tries.items():
            if result := _experiment(layout, run, settings):
                results[key] = result
            if key not in tried[run]:  # its score has been seen, even if this sweep never ends
                tried[run].add(key)
                tuned.record(layout.scale, {run: entry(run)})
            yield f"  Validation PSNR: {result.psnr:.3f} dB." if result else "  It diverged."
        if not results:
            raise QuietscanError(f"every try of {run} diverged: lower its learning_rate")
        best = max(results, key=results.__getitem__)
        found[run] = entry(run, swept[run], results[best].data, tries[best])
    tuned.record(layout.scale, found)
    yield f"Each run has had {len(tried[run])} tries. {tuned.FILE} now holds the best of each:"
    yield from (f"  {run}: {in_words(own.chosen)}" for run, own in found.items())
    yield f"`dvc repro compare@{name}` trains those, and scores them on the test sets."
