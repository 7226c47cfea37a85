"""One order from DVC, through the job, and back."""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from quietscan.errors import QuietscanError
from quietscan.pipeline.cluster.messages import OUT_OF_TIME, STATE, Outcome
from quietscan.pipeline.dvc_internals import DvcProject
from tests.cluster.toy import HOLD, edit, saves_on_sigterm, wait_for

ORDER, OUTCOME = STATE / "order", STATE / "outcome"
JOB = (sys.executable, "-m", "quietscan.pipeline.cluster.job", ORDER, OUTCOME)
STAGE = "train@a-1"


@pytest.fixture
def project(inside):
    """A project that has just issued the order for STAGE."""
    STATE.mkdir(parents=True)
    Path("data/smoke/train").mkdir(parents=True)
    Path("data/smoke/train/x").write_text("x")
    Path(".dvcignore").write_text("__pycache__\n")
    Path("data/smoke/train/__pycache__").touch()
    project = DvcProject()
    project.check(STAGE, setup="export GREETING=hello").save(ORDER)
    return project


def test_a_job_needs_neither_dvc_nor_its_lock(project, toy):
    toy.hook(STAGE, 'test "$GREETING" = hello')
    with Path(".dvc/tmp/lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert toy.run(JOB[0], "-X", "importtime", *JOB[1:]) == [STAGE]
    assert "quietscan.pipeline.cluster.messages" in toy.log
    assert "dvc" not in toy.log
    project.record(Outcome.load(OUTCOME))
    assert DvcProject().check(STAGE, setup="") is None


@pytest.mark.parametrize(
    "hook, message",
    [
        ("exit 3", "failed with exit status 3"),
        ("exit 0", "did not write runs/smoke/a-1"),
        ("printf A > a-1.code; sleep 0.02; printf a > a-1.code", "a-1.code changed"),
        ("echo y > data/smoke/train/x", "data/smoke/train changed"),
        ("sed -i 's/rate: 1/rate: 5/' params.yaml", "params.yaml:runs.a-1 changed"),
        ("sed -i 's/scale: smoke/scale: demo/' params.yaml", "params.yaml:scale changed"),
    ],
)
def test_a_job_that_went_wrong_leaves_no_outcome(project, toy, hook, message):
    toy.hook(STAGE, hook)
    toy.run(*JOB, succeeds=False)
    assert message in toy.log
    assert not OUTCOME.exists()


def test_edits_that_do_not_concern_the_stage_do_no_harm(project, toy):
    toy.hook(STAGE, "sed -i 's/rate: 2/rate: 5/' params.yaml; rm data/smoke/train/__pycache__")
    toy.run(*JOB)
    project.record(Outcome.load(OUTCOME))
    assert set(toy.lock) == {STAGE}


def test_a_file_added_to_a_dependency_is_found_when_recording(project, toy):
    toy.hook(STAGE, "touch data/smoke/train/new")
    toy.run(*JOB)
    with pytest.raises(QuietscanError, match="not recorded"):
        project.record(Outcome.load(OUTCOME))
    assert toy.lock == {}


def test_a_job_does_not_start_on_inputs_edited_while_it_was_queued(project, toy):
    edit(Path("params.yaml"), "rate: 1", "rate: 5")
    assert toy.run(*JOB, succeeds=False) == []


def test_a_job_does_not_start_once_its_order_is_withdrawn(project, toy):
    ORDER.unlink()
    assert toy.run(*JOB, succeeds=False) == []
    assert "withdrawn" in toy.log


@pytest.mark.parametrize("cause", ["signal", "edit"])
def test_a_job_that_must_stop_passes_sigterm_on_and_waits(project, toy, cause):
    toy.hook(STAGE, saves_on_sigterm(seconds=0.3))
    job = toy.start(*JOB)
    wait_for((toy.folder / "held").exists)
    if cause == "signal":
        job.terminate()
    else:
        edit(Path("params.yaml"), "rate: 1", "rate: 5")
    assert job.wait(120) == 1
    assert (toy.folder / "saved").exists()
    assert not OUTCOME.exists()


def test_a_retry_waits_until_the_stage_of_a_killed_job_has_ended(project, toy):
    toy.hook(STAGE, f"{HOLD}; sleep 1; echo first >> ../order; exit 1")
    first = toy.start(*JOB)
    wait_for((toy.folder / "held").exists)
    first.kill()
    first.wait()
    toy.hook(STAGE, "echo second >> ../order")
    (toy.folder / "go").touch()
    toy.run(*JOB)
    assert (toy.folder / "order").read_text() == "first\nsecond\n"


def test_the_setup_line_has_a_login_shells_functions_and_the_inherited_variables(project, toy):
    profile = 'module() { export LOADED="$*"; }; export PATH=/usr/bin:/bin KEPT=lost; cd /'
    (toy.folder / ".bash_profile").write_text(profile)
    toy.environment |= {"HOME": str(toy.folder), "KEPT": "it's\nkept"}
    toy.environment["PATH"] += ":/inherited"
    project.check(STAGE, setup="module load cuda").save(ORDER)
    toy.hook(STAGE, 'echo "$LOADED, $KEPT, ${PATH##*:}" > ../seen')
    toy.run(*JOB)
    assert (toy.folder / "seen").read_text() == "load cuda, it's\nkept, /inherited\n"


def test_the_notice_of_a_time_limit_lets_the_stage_save(project, toy):
    toy.hook(STAGE, saves_on_sigterm(seconds=0))
    job = toy.start(*JOB)
    wait_for((toy.folder / "held").exists)
    job.send_signal(signal.SIGUSR1)
    assert job.wait(120) == 1
    assert (toy.folder / "saved").exists()
    assert OUT_OF_TIME in toy.log


def test_a_job_that_is_started_twice_runs_its_stage_once(project, toy):
    assert toy.run(*JOB) == [STAGE]
    assert toy.run(*JOB) == []


@pytest.mark.parametrize("late", [ORDER, Path("a-1.code")])
def test_a_node_waits_for_files_that_show_late(project, toy, late):
    hidden = late.rename("hidden")
    job = toy.start(*JOB, "60")
    with pytest.raises(subprocess.TimeoutExpired):
        job.wait(1)
    hidden.rename(late)
    assert job.wait(120) == 0


@pytest.mark.parametrize("view", ["late", "with other times"])
def test_the_submit_host_records_outputs_that_a_network_file_system_shows(project, toy, view):
    toy.run(*JOB, "0")
    output = Path("runs/smoke/a-1")
    if view == "late":
        threading.Timer(0.2, output.rename("hidden").rename, [output]).start()
    else:
        os.utime(output, (1, 1))
    project.record(Outcome.load(OUTCOME).as_seen_here(60))
    assert set(toy.lock) == {STAGE}


def test_but_not_outputs_whose_contents_stay_different(project, toy):
    toy.run(*JOB, "0")
    edit(Path("runs/smoke/a-1"), "sum", "mus")
    with pytest.raises(QuietscanError, match="outputs changed"):
        project.record(Outcome.load(OUTCOME).as_seen_here(0.1))
