"""Snakemake's SLURM executor, changed where it would hang, or refuse what SLURM accepts.

The plugin still builds and submits each job, and Snakemake still schedules them. This relies on
private parts of both, which is why pyproject.toml caps their versions.
"""

import re
import shlex
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from quietscan.pipeline.cluster import endings, slurm
from quietscan.pipeline.cluster.endings import FORGOTTEN, Cause, Next
from quietscan.pipeline.cluster.plan import Plan
from quietscan.pipeline.cluster.resources import GPU_IN_GRES
from quietscan.pipeline.cluster.saved_work import SavedWork
from quietscan.pipeline.cluster.slurm import NoAnswer, Status

# A stage that can resume is stopped this long before its limit, as SLURM's own notice is short.
NOTICE_S = 120
NOTICE_FROM_MINUTES = 10
LOG_TAIL_BYTES = 8192
QUOTED_LINES = 3
USUAL = re.compile(r"RUNNING.*|COMPLETING.*|PENDING( \((Priority|Resources)\))?")


def install(plan: Plan) -> None:
    """Make `executor: slurm` mean the class below."""
    Executor.plan = plan
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    plugin.set_gres_string = _gpu_options


def _gpu_options(job: Any) -> str:
    """The plugin's own rejects a hyphen in a name, and adds --gpus to a gres that has the GPU."""
    gres, count = str(job.resources.get("gres", "")), job.resources.get("gpu")
    options = [f"--gres={gres}"] if gres else []
    if count and not GPU_IN_GRES.search(gres):
        model = job.resources.get("gpu_model")
        options.append(f"--gpus={model}:{count}" if model else f"--gpus={count}")
    return f" {shlex.join(options)}"


def _stage(job: Any) -> str:
    return job.name.removeprefix("job.")


def _log_tail(info: SubmittedJobInfo) -> str:
    with suppress(OSError), info.aux["slurm_logfile"].open("rb") as log:
        log.seek(max(0, log.seek(0, 2) - LOG_TAIL_BYTES))
        return log.read().decode(errors="replace")
    return ""


class Executor(plugin.Executor):
    plan: Plan

    def __post_init__(self) -> None:
        super().__post_init__()
        self._work: dict[str, SavedWork] = {}
        self._refusals: Counter[str] = Counter()
        self._unanswered = 0
        self._most_checks = self.executor_settings.status_attempts
        self._latency = self.workflow.execution_settings.latency_wait
        self._partition_limits = {}
        with suppress(NoAnswer):  # then a job that asks for too much is found in the queue
            self._partition_limits = slurm.partitions()

    def format_job_exec(self, job: Any) -> str:
        """With no Snakemake and no srun between, signals and SLURM's variables reach the stage."""
        files = self.plan.order(_stage(job)), self.plan.outcome(_stage(job))
        job_module = [sys.executable, "-m", "quietscan.pipeline.cluster.job"]
        return shlex.join(["exec", *job_module, *files, str(self._latency)])

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """The plugin's guess and check need accounting, and sbatch does both anyway."""
        accounts = str(job.resources.get("slurm_account", "")).replace(",", " ").split()
        yield f" -A {shlex.quote(accounts[0])}" if accounts else ""

    def _submit_job(self, job: Any) -> None:
        stage, request = _stage(job), self.plan.requests[_stage(job)]
        names = str(job.resources.get("slurm_partition", "")).split(",")
        elsewhere = any(map(job.resources.get, ("cluster", "clusters", "slurm_cluster")))
        known = [self._partition_limits[n] for n in names if n in self._partition_limits]
        if known and not elsewhere:
            request.limit(
                max(partition.memory_mb or request.max_memory_mb for partition in known),
                max(partition.minutes or request.max_minutes for partition in known),
            )
        if stage not in self._work:
            self._work[stage] = SavedWork(stage, self.plan.scale)
        job.attempt = job.attempt  # which makes Snakemake read the resources again
        super()._submit_job(job)

    def get_partition_arg(self, job: Any) -> str:
        """The plugin has no other place for an option of ours; `slurm_extra` is the user's."""
        long = job.resources.get("runtime") >= NOTICE_FROM_MINUTES
        notice = f" --signal=B:USR1@{NOTICE_S}" if long and self._work[_stage(job)].resumes else ""
        return super().get_partition_arg(job) + notice

    def _report_job_error_threadsafe(self, job_info: SubmittedJobInfo, msg: str) -> None:
        """A job that sbatch refused is judged with the others, at the next check."""
        job_info.aux = {"refusal": " ".join(msg.partition("sbatch call:")[0].split())}
        with self.lock:
            self.active_jobs.append(job_info)

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        self.next_seconds_between_status_checks = (
            self.executor_settings.init_seconds_before_status_checks
        )
        if not active_jobs:
            return
        submitted = [info for info in active_jobs if info.external_jobid]
        statuses = self._statuses([info.external_jobid for info in submitted])
        going = [i for i in submitted if self._follow(i, statuses.get(i.external_jobid))]
        no_room_yet = 0 < len(going) == len(submitted)
        if len(going) < len(submitted):  # the queue moves, so its refusals are no sign of a fault
            self._refusals.clear()
        refused = [info for info in active_jobs if not info.external_jobid]
        for info in going + [i for i in refused if self._holds_back(i, no_room_yet)]:
            yield info

    def _statuses(self, jobs: list[str]) -> dict[str, Status]:
        """Only the controller knows if a job will still run; accounting knows how one ended."""
        clusters = self._submitted_job_clusters
        try:
            queued = slurm.queued(self.run_uuid, clusters)
            self._unanswered = 0
        except NoAnswer as error:
            queued = {}
            self._unanswered += 1
            if self._unanswered == 1:
                self.logger.warning(f"Waiting for SLURM to answer again. {error}")
            if self._unanswered >= self._most_checks:
                raise WorkflowError(
                    f"SLURM did not answer {self._unanswered} checks in a row. {error}. The jobs "
                    "go on; run Snakemake again when SLURM is back, and it takes them up."
                ) from None
        gone = [job for job in jobs if job not in queued]
        accounted = slurm.accounted(gone, clusters) if gone else {}
        ended = {job: status for job, status in accounted.items() if endings.ended_by(status)}
        return queued | (ended if self._unanswered else dict.fromkeys(gone, FORGOTTEN) | ended)

    def _follow(self, info: SubmittedJobInfo, status: Status | None) -> bool:
        """Whether the job is still to be watched. If not, its end has been reported."""
        if status is None:
            return True
        stage, seen = _stage(info.job), info.aux
        cause = endings.ended_by(status)
        if status != seen.get("status"):
            seen |= {"status": status, "checks": 0, "since": time.monotonic()}
            if not cause and not USUAL.fullmatch(str(status)):
                self.logger.warning(f"{stage}: job {info.external_jobid} is {status}.")
        seen["checks"] += 1
        if not cause and (endings.may_last(status) or seen["checks"] < self._most_checks):
            return True
        if Path(self.plan.outcome(stage)).exists():
            self.report_job_success(info)
            if not self.executor_settings.keep_successful_logs:
                seen["slurm_logfile"].unlink(missing_ok=True)
            return False
        log = _log_tail(info)
        cause = endings.explained(cause or Cause.STUCK, status, log)
        progressed = self._work[stage].has_grown()
        recent = time.monotonic() - seen["since"] < self._latency
        may_be_done = status.state in ("COMPLETED", FORGOTTEN.state)
        if recent and cause in (Cause.TIME, Cause.LOST) and (may_be_done or not progressed):
            return True  # this machine may not see the job's outcome or checkpoint yet
        with suppress(NoAnswer):
            slurm.cancel(self.run_uuid, self._submitted_job_clusters, info.external_jobid)
        self._work[stage].note()
        what = f"job {info.external_jobid} {cause.value}: it is {status}."
        self._ended(info, cause, what, progressed, log)
        return False

    def _holds_back(self, info: SubmittedJobInfo, no_room_yet: bool) -> bool:
        """Whether a job that sbatch refused is to wait. If not, its end has been reported."""
        stage, refusal = _stage(info.job), info.aux["refusal"]
        cause = endings.refused_by(refusal)
        if self._unanswered or (cause is Cause.QUEUE_FULL and no_room_yet):
            return True
        if cause in (Cause.QUEUE_FULL, Cause.UNHEARD):
            self._refusals[stage] += 1
            if self._refusals[stage] >= self._most_checks:
                cause = Cause.STUCK
        self._ended(info, cause, f"its job {cause.value}. {refusal}")
        return False

    def _ended(
        self,
        info: SubmittedJobInfo,
        cause: Cause,
        what: str,
        progressed: bool = False,
        log: str = "",
    ) -> None:
        """Each stage has a rule of its own, so the rule's retries are the stage's."""
        job, stage = info.job, _stage(info.job)
        request = self.plan.requests[stage]
        had = f"It had {request}."
        step = endings.prepare_next(cause, request, progressed)
        if step is Next.GO_ON:
            job.rule.restart_times = job.restart_times + 1
        elif step is Next.GIVE_UP:
            job.rule.restart_times = 0
        if job.attempt <= job.restart_times:
            follows = "It goes on" if step is Next.GO_ON else "It is tried again"
            self.logger.warning(f"{stage}: {what} {follows} with {request}.")
            self.workflow.scheduler.error_callback(job)
            return
        if cause in (Cause.TIME, Cause.MEMORY):
            what += f" {had} See profiles/resources.yaml, and the limits in site.yaml."
        lines = [f"{stage}: {what}", *log.splitlines()[-QUOTED_LINES:], ""]
        logs = [str(info.aux["slurm_logfile"])] if info.external_jobid else []
        self.report_job_error(info, msg="\n".join(lines), aux_logs=logs)

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """By name, since that list lacks the jobs that are being submitted or checked."""
        self._job_submission_executor.shutdown(cancel_futures=True)
        try:
            slurm.cancel(self.run_uuid, self._submitted_job_clusters)
        except NoAnswer as error:
            self.logger.error(f"{error}. Stop the jobs with: scancel --name={self.run_uuid}")
