"""Failures, kills and edits in the middle of a Snakemake run."""

import os
import signal

import pytest

from tests.cluster.toy import HOLD, STAGES, edit, saves_on_sigterm, wait_for

pytestmark = pytest.mark.slow
UPSTREAM = {"validate", "prepare"}


def hold(toy, stage, *arguments, hook=HOLD):
    """Start Snakemake, and return once the stage is running."""
    toy.hook(stage, hook)
    run = toy.start("snakemake", "-c2", *arguments)
    wait_for((toy.folder / "held").exists)
    return run


def release(toy):
    (toy.folder / "go").touch()


def finish_without_snakemake(toy):
    run = hold(toy, "train@a-1", "train@a-1")
    run.kill()
    run.wait()
    release(toy)
    wait_for(lambda: list(toy.root.glob(".work/cluster/runs/*/train@a-1.outcome")))
    assert set(toy.lock) == UPSTREAM
    toy.ran()


def test_one_failure_does_not_stop_the_others_being_recorded(toy):
    toy.hook("train@a-1", "mkdir -p runs/smoke; echo half > runs/smoke/a-1; exit 3")
    assert toy.snakemake(succeeds=False).count("train@a-1") == 1
    assert set(toy.lock) == UPSTREAM | {"train@b-2", "evaluate@b-2"}
    toy.hook("train@a-1", "")
    assert toy.snakemake() == ["evaluate@a-1", "tables", "train@a-1"]
    assert toy.stale() == set()


def test_a_retry_starts_without_the_failed_outputs(toy):
    toy.hook(
        "train@a-1", "mkdir -p runs/smoke; echo half > runs/smoke/a-1; : > ../hooks/$name; exit 3"
    )
    assert toy.snakemake("train@a-1", "--retries=1").count("train@a-1") == 2
    assert "half" not in (toy.root / "runs/smoke/a-1").read_text()


def test_a_job_that_finished_after_snakemake_died_is_recorded_not_repeated(toy):
    finish_without_snakemake(toy)
    assert set(toy.snakemake()) == STAGES - UPSTREAM - {"train@a-1"}
    assert toy.stale() == set()


@pytest.mark.parametrize(
    "file, old, new", [("a-1.code", "a", "A"), ("runs/smoke/a-1", "sum", "tampered")]
)
def test_such_a_job_is_repeated_if_its_files_changed_since(toy, file, old, new):
    finish_without_snakemake(toy)
    edit(toy.root / file, old, new)
    assert toy.snakemake("train@a-1") == ["train@a-1"]


def test_after_everything_is_killed_only_the_unfinished_stage_runs_again(toy):
    run = hold(toy, "train@a-1", "train@a-1")
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    release(toy)
    toy.ran()
    assert toy.snakemake("train@a-1") == ["train@a-1"]


def test_a_job_that_ends_while_snakemake_stops_is_recorded(toy):
    run = hold(toy, "train@a-1", "evaluate@a-1")
    run.terminate()
    wait_for(lambda: "Will exit after finishing" in toy.log)
    release(toy)
    assert run.wait(120) != 0
    assert set(toy.lock) == UPSTREAM | {"train@a-1"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_interrupted_stage_has_time_to_save(toy, number):
    run = hold(toy, "prepare", hook=saves_on_sigterm(seconds=2))
    os.killpg(run.pid, number)
    assert run.wait(120) != 0
    assert (toy.folder / "saved").exists()
    assert set(toy.lock) == {"validate"}


def test_a_second_snakemake_is_refused_and_dvc_stays_usable(toy):
    run = hold(toy, "prepare", "prepare")
    toy.snakemake(succeeds=False)
    assert "another Snakemake is running here" in toy.log
    assert "prepare" in toy.stale()
    release(toy)
    assert run.wait(120) == 0


def test_a_command_edited_during_its_job_is_not_recorded(toy):
    run = hold(toy, "prepare", "prepare")
    edit(toy.root / "dvc.yaml", "sh stage.sh prepare", "sh ./stage.sh prepare")
    release(toy)
    assert run.wait(120) != 0
    assert "prepare is not recorded" in toy.log
    assert set(toy.lock) == {"validate"}
