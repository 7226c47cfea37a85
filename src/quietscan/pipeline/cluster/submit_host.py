"""The submit host's part of a Snakemake run: it issues orders and records outcomes."""

import fcntl
import shutil
import subprocess
import sys
import uuid
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.claim_targets import stages_for
from quietscan.pipeline.cluster import gpus
from quietscan.pipeline.cluster.messages import JOBS_LOCK, STATE, Outcome
from quietscan.pipeline.cluster.plan import Plan
from quietscan.pipeline.cluster.resources import Resources
from quietscan.pipeline.dvc_internals import DvcProject
from quietscan.pipeline.plan.costs import stage_hours
from quietscan.pipeline.trainings import same_trainings

RUNS = STATE / "runs"


class SubmitHost:
    """Making one only asks DVC what is stale, so a dry run changes nothing."""

    def __init__(self, claims: object = None) -> None:
        self._for_claims = [] if claims is None else stages_for([str(claims)])
        resources = Resources()
        self._setup = resources.site.setup or ""
        self._dvc = DvcProject()
        self.steps = {step.name: step for step in self._dvc.steps()}
        self._recorded: set[str] = set()
        hours: dict[str, float] = {}
        self._has_studies = "trace" in self.steps
        if self._has_studies:
            self._order_same_trainings()
            hours = {} if resources.on_cpu else stage_hours(resources.scale)
        requests = {n: resources.request(s, hours) for n, s in self.steps.items() if s.pending}
        self.plan = Plan(str(RUNS / uuid.uuid4().hex[:12]), resources.scale, requests)

    def _order_same_trainings(self) -> None:
        """A run would hold its GPU idle while it waited for another with the same recipe."""
        for run, first in same_trainings(params.read("scale", str)).items():
            if self.steps[f"train@{first}"].pending and self.steps[f"train@{run}"].pending:
                self.steps[f"train@{run}"].after.append(f"train@{first}")

    def targets(self) -> dict[str, list[str]]:
        """For `all`, each stage and each `foreach` group, the files that say it is recorded.

        The first is the default: `claims` if some were chosen, and else `all`.
        """
        targets: dict[str, list[str]] = defaultdict(list)
        for name in self._for_claims:
            targets["claims"] += [self.plan.recorded(name)] if self.steps[name].pending else []
        for name, step in self.steps.items():
            for target in dict.fromkeys(["all", step.kind, name]):
                targets[target] += [self.plan.recorded(name)] if step.pending else []
        return targets

    def open(self, on_cluster: bool, latency_s: float, gpu_jobs: int | None) -> None:
        """Become the only Snakemake in this project, and take over from one that died.

        Files may take `latency_s` to show here. `gpu_jobs` is the N of `--resources gpu=N`.
        """
        self._on_cluster, self._latency_s = on_cluster, latency_s
        self._gpus = gpus.places(gpu_jobs) if gpu_jobs and not on_cluster else []
        STATE.mkdir(parents=True, exist_ok=True)
        # The system releases this lock when the process ends, however it ends.
        self._only_one = (STATE / "snakemake.lock").open("a+")
        try:
            fcntl.flock(self._only_one, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise QuietscanError("another Snakemake is running here; wait, or stop it") from None
        with JOBS_LOCK.open("a+") as jobs:
            try:
                fcntl.flock(jobs, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _say("Waiting for the jobs of an earlier run, to keep their results.")
                fcntl.flock(jobs, fcntl.LOCK_EX)
            self.record_finished()
            # Without its order, an earlier run's job that is still queued ends as it starts.
            shutil.rmtree(RUNS, ignore_errors=True)
        Path(self.plan.folder).mkdir(parents=True)

    def check(self, stage: str) -> bool:
        """Write the stage's order; False, and an empty order, if there is nothing to run."""
        setup = self._setup if self._on_cluster and not self.steps[stage].local else ""
        path = Path(self.plan.order(stage))
        if order := self._dvc.check(stage, setup):
            needs_gpu = "gpu" in self.plan.requests[stage].other
            replace(order, gpus=self._gpus if needs_gpu else []).save(path)
        else:
            path.touch()
        return order is not None

    def record(self, stage: str) -> None:
        self._record(Path(self.plan.outcome(stage)))

    def record_finished(self) -> None:
        """Record every job that ended while no Snakemake was there to see it."""
        for outcome in sorted(RUNS.rglob("*.outcome")):
            try:
                if self._record(outcome):
                    _say(f"Recorded {outcome.stem}, whose job had finished.")
            except QuietscanError as error:
                _say(str(error))
        self._dvc.reload()

    def leave_report(self, jobs_failed: bool) -> None:
        """After claims or a failure, if the graph's own report was not reached, write one."""
        if not self._has_studies or Path(self.plan.recorded("report")).exists():
            return
        if jobs_failed or self._for_claims or "headline" in self._recorded:
            subprocess.run([sys.executable, "-m", "quietscan", "report"], check=False)

    def _record(self, outcome: Path) -> bool:
        """An empty outcome leaves nothing to record."""
        if not outcome.stat().st_size:
            return False
        self._dvc.record(Outcome.load(outcome).as_seen_here(self._latency_s))
        self._recorded.add(outcome.stem)
        outcome.write_text("")
        return True


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
