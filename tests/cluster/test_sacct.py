"""The shipped profile against stand-ins for sacct and the other commands, with a stage per case."""

import json
import shlex
import sys

import pytest

from quietscan.pipeline.cluster.messages import OUT_OF_TIME
from tests.cluster import stand_in
from tests.cluster.stand_in import option
from tests.cluster.toy import Toy, edit

pytestmark = pytest.mark.slow

GRAPH = """\
stages:
  evaluate:
    foreach: {cases}
    do:
      cmd: bash stage.sh evaluate@${{item}} out/${{item}}
      outs: ['out/${{item}}']
      meta: {{gpu: true}}
"""
FIRST = (400, 2048)  # minutes and MB; the default partition allows 1440 and 6000
SAME = [FIRST] * 2
STEP = "slurmstepd-node1: error: "
TIME_LIMIT = f"{STEP}*** JOB 7 ON node1 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***"
OOM = f"{STEP}Detected 1 oom-kill event(s) in StepId=7.batch. Some of your processes may have been"
POLICY = "\nsbatch: error: Batch job submission failed: Job violates accounting/QOS policy"
DIVERGED = "error: training diverged at step 7: a loss is not finite"

# What becomes of the first jobs, and what all of the stage's jobs then ask for.
RECOVERS = {
    state.split()[0]: ([{"sacct": state}], SAME)
    for state in (
        *("CANCELLED by 1234", "PREEMPTED", "FAILED", "BOOT_FAIL", "NODE_FAIL", "DEADLINE"),
        *("REVOKED", "COMPLETED"),
        # Accounting can stay at these for ever, after the controller has forgotten the job.
        *("PENDING", "RUNNING", "REQUEUED", "RESIZING", "SUSPENDED"),
    )
} | {
    "no-record": ([{}], SAME),
    "TIMEOUT": ([{"sacct": "TIMEOUT"}], [FIRST, (800, 2048)]),
    "OUT_OF_MEMORY": ([{"sacct": "OUT_OF_MEMORY"}], [FIRST, (400, 4096)]),
    "requeued-after-preemption": (
        [{"sacct": "PREEMPTED", "squeue": ["PENDING|BeginTime", "RUNNING|None"], "runs": True}],
        [FIRST],
    ),
    "requeued-and-held": (
        [{"sacct": "PENDING", "squeue": ["PENDING|launch failed requeued held"], "stays": True}],
        SAME,
    ),
    "longer-than-the-limit": (
        [{"sacct": "FAILED", "log": f"error: x {OUT_OF_TIME}", "saves": True}]
        + [{"sacct": "TIMEOUT", "saves": True}] * 3,
        [FIRST, (800, 2048), *[(1440, 2048)] * 3],
    ),
    "often-preempted": ([{"sacct": "PREEMPTED", "saves": True}] * 3, [FIRST] * 4),
    "over-the-qos-limit": (
        [{"squeue": ["PENDING|QOSMaxWallDurationPerJobLimit"], "stays": True}],
        [FIRST, (200, 2048)],
    ),
    "refused-as-too-long": (
        [{"refusal": f"AssocMaxWallDurationPerJobLimit{POLICY}"}],
        [FIRST, (200, 2048)],
    ),
    "queue-full": ([{"refusal": f"QOSMaxSubmitJobPerUserLimit{POLICY}"}] * 3, [FIRST] * 4),
}
# The same, and the cause that the run gives.
ENDS = {
    "always-cancelled": ([{"sacct": "CANCELLED by 0"}] * 3, [FIRST] * 3, "CANCELLED (by 0)"),
    "always-preempted": ([{"sacct": "PREEMPTED"}] * 3, [FIRST] * 3, "it is PREEMPTED"),
    "diverged": ([{"sacct": "FAILED", "log": DIVERGED}], [FIRST], DIVERGED),
    "no-progress": (
        [{"sacct": "TIMEOUT", "saves": True}] * 2 + [{"sacct": "TIMEOUT"}],
        [FIRST, (800, 2048), (1440, 2048)],
        "It had 1440 min",
    ),
    "too-big": (
        [{"sacct": "OUT_OF_MEMORY"}] * 3,
        [FIRST, (400, 4096), (400, 6000)],
        "ran out of memory",
    ),
    "never-starts": (
        [{"squeue": ["PENDING|QOSMaxGRESPerJob"], "stays": True}],
        [FIRST],
        "stuck in SLURM: it is PENDING (QOSMaxGRESPerJob)",
    ),
    "unknown-state": (
        [{"squeue": ["NOVEL|None"], "stays": True}],
        [FIRST],
        "stuck in SLURM: it is NOVEL",
    ),
    "refused": (
        [{"refusal": "Batch job submission failed: Invalid qos specification"}] * 3,
        [FIRST] * 3,
        "Invalid qos specification",
    ),
}


class Scripted(Toy):
    def __init__(self, folder, cases, accounting=True, outage=0):
        super().__init__(folder)
        (self.root / "dvc.yaml").write_text(GRAPH.format(cases=json.dumps(list(cases))))
        needs = "smoke: {default: {memory_gb: 2, minutes: 400}}"
        (self.root / "profiles/resources.yaml").write_text(needs)
        stages = {f"evaluate@{case}": jobs for case, (jobs, *_) in cases.items()}
        script = {"stages": stages, "accounting": accounting, "outage": outage}
        (folder / "script.json").write_text(json.dumps(script | {"jobs": [], "checks": 0}))
        (folder / "bin").mkdir()
        for command in stand_in.COMMANDS:
            line = shlex.join([sys.executable, "-IS", stand_in.__file__, str(folder), command])
            (folder / "bin" / command).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
            (folder / "bin" / command).chmod(0o755)
        self.environment["PATH"] = f"{folder / 'bin'}:{self.environment['PATH']}"

    def submit(self, *arguments, succeeds=True):
        sooner = ["--slurm-init-seconds-before-status-checks=1", "--latency-wait=1"]
        self.run("snakemake", "--profile=profiles/slurm", *sooner, *arguments, succeeds=succeeds)

    def jobs(self, case):
        jobs = json.loads((self.folder / "script.json").read_text())["jobs"]
        return [job for job in jobs if job["stage"] == f"evaluate@{case}"]

    def asked(self, case):
        calls = [job["arguments"] for job in self.jobs(case)]
        return [(int(option(call, "-t")), int(option(call, "--mem"))) for call in calls]


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    project = Scripted(tmp_path_factory.mktemp("sacct"), RECOVERS | ENDS)
    project.submit("--slurm-status-attempts=6", succeeds=False)
    return project


@pytest.mark.parametrize("case", RECOVERS)
def test_sacct_reply_from_which_the_run_recovers(ended, case):
    assert ended.asked(case) == RECOVERS[case][1]
    assert f"evaluate@{case}" in ended.lock
    assert f"Error in rule job.evaluate@{case}:" not in ended.log


@pytest.mark.parametrize("case", ENDS)
def test_sacct_reply_that_ends_its_stage_with_a_cause(ended, case):
    assert ended.asked(case) == ENDS[case][1]
    assert f"evaluate@{case}" not in ended.lock
    error = ended.log.partition(f"Error in rule job.evaluate@{case}:")[2].partition("jobid:")[0]
    assert ENDS[case][2] in error


def test_no_job_is_left_in_the_queue_whatever_sacct_says(ended):
    staying = [job for case in RECOVERS | ENDS for job in ended.jobs(case) if job.get("stays")]
    assert [job["cancelled"] for job in staying] == [True] * 4


def test_an_outage_and_a_sacct_without_accounting_are_ridden_out(tmp_path):
    cases = {
        "finished": ([], [FIRST]),
        "seen": ([{"squeue": ["TIMEOUT|TimeLimit"], "stays": True}], [FIRST, (800, 2048)]),
        "time": ([{"log": TIME_LIMIT}], [FIRST, (800, 2048)]),
        "memory": ([{"log": OOM}], [FIRST, (400, 4096)]),
        "unheard": ([{"refusal": stand_in.NO_CONTROLLER}] * 3, [FIRST] * 4),
    }
    project = Scripted(tmp_path, cases, accounting=False, outage=6)
    edit(project.root / "params.yaml", "device: cpu", "device: cuda")
    site = project.root / "profiles/slurm/site.yaml"
    edit(site, "gpu_model:", "gpu_model: a100-80gb")
    edit(site, "slurm_account:", "slurm_account: imaging")
    project.submit("--set-resources", "job.evaluate@seen:gres='gpu:a100-80gb:1'")
    assert {case: project.asked(case) for case in cases} == {c: v[1] for c, v in cases.items()}
    assert len(project.lock) == len(cases)

    def gpus(case):
        return [word for word in project.jobs(case)[0]["arguments"] if word.startswith("--g")]

    assert gpus("time") == ["--gpus=a100-80gb:1"]
    assert gpus("seen") == ["--gres=gpu:a100-80gb:1"]
    arguments = project.jobs("time")[0]["arguments"]
    assert (option(arguments, "-A"), option(arguments, "--signal")) == ("imaging", "B:USR1@120")


def test_when_squeue_and_sacct_stay_silent_the_run_ends_and_keeps_what_finished(tmp_path):
    project = Scripted(tmp_path, {"finished": ([],)}, outage=1000)
    project.submit("--slurm-status-attempts=2", succeeds=False)
    assert "SLURM did not answer 2 checks in a row" in project.log
    assert stand_in.NO_CONTROLLER in project.log
    assert set(project.lock) == {"evaluate@finished"}
