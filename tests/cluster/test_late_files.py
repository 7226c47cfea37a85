"""The executor and a job on a file system that shows files late, or fails to for a moment."""

import asyncio
from collections import Counter
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from quietscan.errors import QuietscanError
from quietscan.pipeline.cluster import job, stamps
from quietscan.pipeline.cluster.endings import FORGOTTEN
from quietscan.pipeline.cluster.executor import Executor
from quietscan.pipeline.cluster.slurm import Status


@pytest.fixture
def executor(tmp_path):
    """One that watches `train`, which has saved new work."""
    made = object.__new__(Executor)
    made.plan = SimpleNamespace(outcome=lambda stage: tmp_path / stage)
    made._work = {"train": SimpleNamespace(has_grown=lambda: True)}
    made._latency, made._most_checks, made._unanswered, made._refusals = 60, 3, 0, Counter()
    made.report_job_success, made._ended, made.executor_settings = Mock(), Mock(), Mock()
    return made


def watched(stage, number="7", **aux):
    return SimpleNamespace(job=SimpleNamespace(name=f"job.{stage}"), external_jobid=number, aux=aux)


@pytest.mark.parametrize("status", [Status("COMPLETED"), FORGOTTEN])
def test_a_finished_training_whose_outcome_sacct_knows_first_is_not_sent_again(
    executor, tmp_path, status
):
    info = watched("train", slurm_logfile=tmp_path / "log")
    assert executor._follow(info, status)
    (tmp_path / "train").touch()
    assert not executor._follow(info, status)
    assert executor.report_job_success.called and not executor._ended.called


def test_a_stage_waits_for_room_in_a_queue_for_as_long_as_other_jobs_end(executor, tmp_path):
    async def check(*jobs):
        return [info async for info in executor.check_active_jobs([*jobs])]

    (tmp_path / "train").touch()
    executor._statuses = lambda jobs: dict.fromkeys(jobs, Status("COMPLETED"))
    refused = watched("last", None, refusal="QOSMaxSubmitJobPerUserLimit")
    for _ in range(5):
        asyncio.run(check(watched("train"), refused))
    assert {call.args[1].name for call in executor._ended.call_args_list} == {"QUEUE_FULL"}
    for _ in range(2):
        asyncio.run(check(refused))
    assert executor._ended.call_args.args[1].name == "STUCK"


def test_an_input_that_cannot_be_seen_for_a_moment_is_no_edit(monkeypatch):
    monkeypatch.setattr(stamps, "LOOK_INTERVAL_S", 0.001)
    looks = Mock(side_effect=[["pairs"]] * 5 + [[]])
    job._require_same_inputs(SimpleNamespace(stage="train", edited_inputs=looks), 30)
    assert looks.call_count == 6
    with pytest.raises(QuietscanError, match="pairs changed"):
        job._require_same_inputs(
            SimpleNamespace(stage="train", edited_inputs=lambda: ["pairs"]), 0.01
        )
