"""Training that is stopped from outside ends with the same weights, under either engine."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.graph.running import append
from tests.workspace import copy_project, environment, run, set_params

pytestmark = pytest.mark.slow
STAGE, EVERY = "train@dugan-25", 10
WEIGHTS = Path("runs/smoke/denomamba/dugan-25/weights.safetensors")
CHECKPOINT = Path(".work/checkpoints/smoke/denomamba/dugan-25.safetensors")
ENGINES = {"dvc": ("dvc", "repro", STAGE), "snakemake": ("snakemake", "-c2", STAGE)}


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    """A project with its data made, and the weights of an uninterrupted run."""
    schedule = {"steps": 60, "checkpoint_every": EVERY}
    settings = {f"scales.smoke.denomamba.training.{key}": value for key, value in schedule.items()}
    project = copy_project(tmp_path_factory.mktemp("ready"), **settings)
    run(project, "dvc", "repro", "simulate@main-25")
    straight = shutil.copytree(project, tmp_path_factory.mktemp("straight") / "project")
    run(straight, *ENGINES["dvc"])
    return project, (straight / WEIGHTS).read_bytes()


def interrupt(project, blow, first):
    log = project.parent / "log"
    with log.open("w") as output:
        engine = psutil.Popen(
            ENGINES[first],
            cwd=project,
            env=environment(project),
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        while not (project / CHECKPOINT).exists():
            assert engine.poll() is None, log.read_text()
            time.sleep(0.01)
        if blow == "full disk":
            (project / CHECKPOINT).with_suffix(".partial").symlink_to("/dev/full")
        else:
            training = [
                p for p in engine.children(recursive=True) if "stages/train.py" in p.cmdline()
            ]
            os.kill(training[-1].pid, getattr(signal, blow))
        assert engine.wait(120) != 0
    assert not (project / WEIGHTS).exists()


@pytest.mark.parametrize(
    ("blow", "first", "second"),
    [
        ("SIGKILL", "dvc", "snakemake"),
        ("SIGKILL", "snakemake", "dvc"),
        ("SIGTERM", "dvc", "dvc"),
        ("SIGTERM", "snakemake", "snakemake"),
        ("full disk", "dvc", "snakemake"),
        ("full disk", "snakemake", "dvc"),
    ],
)
def test_interrupted_training_resumes(ready, tmp_path, blow, first, second):
    project = shutil.copytree(ready[0], tmp_path / "project")
    interrupt(project, blow, first)
    # Neither of these can change a weight.
    append(project / "src/quietscan/errors.py", "# a comment\n")
    set_params(project, **{"scales.smoke.denomamba.training.checkpoint_every": EVERY + 1})
    resumed = re.search(
        r"Resuming dugan-25 after step (\d+)", run(project, *ENGINES[second]).stdout
    )
    assert EVERY <= int(resumed[1]) < 60
    assert (project / WEIGHTS).read_bytes() == ready[1]


def test_a_real_change_is_named_and_spares_the_checkpoint_which_any_threads_resume(ready, tmp_path):
    project = shutil.copytree(ready[0], tmp_path / "project")
    interrupt(project, "SIGTERM", "dvc")
    rate = "scales.smoke.denomamba.training.learning_rate"
    set_params(project, **{rate: 0.002})
    output = run(project, *ENGINES["snakemake"]).stdout
    assert "schedule.learning_rate (0.001 -> 0.002)" in output and "Resuming" not in output
    set_params(project, **{rate: 0.001, "scales.smoke.threads": 2})
    assert "Resuming dugan-25 after step" in run(project, *ENGINES["dvc"]).stdout
