"""What SLURM and a job's log say, and what follows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietscan.pipeline.cluster import slurm
from quietscan.pipeline.cluster.endings import (
    FORGOTTEN,
    Cause,
    Next,
    ended_by,
    explained,
    may_last,
    prepare_next,
)
from quietscan.pipeline.cluster.plan import Request
from quietscan.pipeline.cluster.slurm import Partition, Status
from quietscan.training.divergence import Diverged

EXITED = "\nerror: train@x failed with exit status 1"


@pytest.mark.parametrize(
    "reason",
    [
        *("Priority", "Resources", "BeginTime", "JobHeldUser", "PartitionDown", "AssocGrpGRES"),
        *("QOSMaxJobsPerUserLimit", "QOSMaxGRESPerUser", "AssocMaxJobsLimit", "MaxGRESPerAccount"),
        "ReqNodeNotAvail, Reserved for maintenance",
    ],
)
def test_a_job_keeps_its_place_in_a_queue_that_can_move(reason):
    status = Status("PENDING", reason)
    assert may_last(status)
    assert ended_by(status) is None


@pytest.mark.parametrize(
    "reason", ["BadConstraints", "PartitionConfig", "InvalidQOS", "QOSMinGRES", "AssocMaxMemPerJob"]
)
def test_but_not_where_it_can_never_start(reason):
    assert not may_last(Status("PENDING", reason))


@pytest.mark.parametrize("status", [Status("FAILED"), FORGOTTEN])
@pytest.mark.parametrize(
    "log, cause",
    [
        (f"error: {Diverged(7, 'why')}{EXITED}", Cause.CERTAIN),
        (f"torch.OutOfMemoryError: CUDA out of memory.{EXITED}", Cause.FAILED),
        (f"numpy._core._exceptions._ArrayMemoryError: Unable to allocate{EXITED}", Cause.MEMORY),
        (f"DefaultCPUAllocator: can't allocate memory{EXITED}", Cause.MEMORY),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.", Cause.MEMORY),
        ("error: train@x was stopped by SIGTERM", Cause.LOST),
    ],
)
def test_the_log_tells_what_the_state_does_not(status, log, cause):
    assert explained(ended_by(status), status, log) is cause


def test_a_cancelled_job_uses_a_retry_although_it_saved_its_work():
    status = Status("CANCELLED", "by 1234")
    cause = explained(ended_by(status), status, "error: train@x was stopped by SIGTERM")
    assert prepare_next(cause, Request(False, 1, 1, 1, 1, 1, {}), progressed=True) is Next.RETRY


@given(st.lists(st.tuples(st.sampled_from(Cause), st.booleans())), st.data())
def test_only_what_ran_out_grows_and_never_past_its_limit(ends, data):
    memory, most_memory, minutes, most_minutes = data.draw(st.tuples(*[st.integers(1, 999)] * 4))
    request = Request(False, 1, memory, most_memory, minutes, most_minutes, {})
    for cause, progressed in ends:
        memory, minutes = request.memory_mb, request.minutes
        prepare_next(cause, request, progressed)
        assert request.memory_mb == memory or cause is Cause.MEMORY
        assert request.minutes <= minutes or cause is Cause.TIME
        assert 0 < request.memory_mb <= most_memory
        assert 0 < request.minutes <= most_minutes


def test_partitions_are_read_in_each_of_sinfos_formats(tmp_path, monkeypatch):
    lines = (
        "debug*|30:00|1000\ngpu|2-12:00:00|9000\ngpu|2-12:00:00|500\nday|8:05:00|7\nx|infinite|1"
    )
    (tmp_path / "sinfo").write_text(f"#!/bin/sh\necho '{lines}'")
    (tmp_path / "sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert slurm.partitions() == {
        "": Partition(30, 1000),
        "debug": Partition(30, 1000),
        "gpu": Partition(3600, 9000),
        "day": Partition(485, 7),
        "x": Partition(None, 1),
    }
    assert slurm.accounted(["1"], []) == {}  # there is no sacct on this path
