"""Part of the real graph, at smoke scale, on a real SLURM."""

import json
import re
import subprocess

import pytest

from tests.cluster.toy import SITE, edit, isolated_environment, wait_for
from tests.workspace import copy_project, environment, run, set_params

pytestmark = pytest.mark.slow
TRAIN, EVALUATE = "train@redcnn-25", "evaluate@redcnn-25"
WEIGHTS = "runs/smoke/denomamba/redcnn-25/weights.safetensors"


@pytest.fixture
def project(tmp_path):
    # With `auto`, a job asks for a GPU, and then trains on whatever it finds.
    copy = copy_project(tmp_path / "project", **{"scales.smoke.device": "auto"})
    (copy / "profiles/slurm/site.yaml").write_text(SITE)
    return copy


def start(project, slurm, *arguments):
    variables = isolated_environment(project.parent)
    variables["PYTHONPATH"] = environment(project)["PYTHONPATH"]
    with (project.parent / "log").open("w") as log:
        command = slurm.snakemake(project, *arguments)
        return subprocess.Popen(command, env=variables, stdout=log, stderr=log)


def finish(project, snakemake):
    status = snakemake.wait(1500)
    logs = [project.parent / "log", *project.glob(".snakemake/slurm_logs/*/*.log")]
    return status, "\n".join(log.read_text() for log in logs)


def test_chosen_claims_become_the_default_target(project):
    listed = run(project, "snakemake", "-n", "--config", "claims=convolutional-25,generative-25")
    trained = set(re.findall(r"(?m)^job\.train@(\S+)-25 +1$", listed.stdout))
    assert trained == {"denomamba", "redcnn", "n2n", "edcnn", "wgan", "dugan", "iddpm"}
    assert "job.report" not in listed.stdout
    wrong = run(project, "snakemake", "-n", "--config", "claims=generativ-25", check=False)
    assert "did you mean 'generative-25'" in wrong.stdout


def hold_training(project, slurm, snakemake):
    """Freeze it in its loop, so that it lasts on any machine. SLURM wakes a job that it stops."""
    process = wait_for(lambda: snakemake.poll() or slurm.handling_sigterm("stages/train.py"), 900)
    assert snakemake.poll() is None, finish(project, snakemake)[1]
    process.suspend()


def test_a_training_outlives_scancel_and_a_time_limit_with_no_sacct_to_ask(project, slurm):
    # No checkpoint falls due, so only the one written on SIGTERM can be resumed.
    schedule = {"steps": 600, "checkpoint_every": 10**6}
    set_params(
        project, **{f"scales.smoke.denomamba.training.{key}": n for key, n in schedule.items()}
    )

    snakemake = start(project, slurm, TRAIN, "--retries=0")
    hold_training(project, slurm, snakemake)
    slurm.ask("scancel", slurm.job(TRAIN))
    status, log = finish(project, snakemake)
    assert status != 0
    assert "no run of the smoke scale is finished" in log  # says `quietscan report`
    assert TRAIN not in (project / "dvc.lock").read_text()

    site = project / "profiles/slurm/site.yaml"
    edit(site, "gpu_resources:\n  slurm_partition:", "gpu_resources:\n  slurm_partition: short")
    snakemake = start(project, slurm, EVALUATE, "--retries=0")
    hold_training(project, slurm, snakemake)
    status, log = finish(project, snakemake)
    assert status == 0, log
    assert "ran out of time: it is TIMEOUT (TimeLimit). It goes on with 1 min" in log
    assert len(set(re.findall(r"Resuming redcnn-25 after step (\d+)", log))) >= 2
    assert not (project / "reports/smoke/index.html").exists()  # one stage was all that was asked
    assert json.loads(run(project, "dvc", "status", "--json", "--with-deps", EVALUATE).stdout) == {}

    submissions = slurm.submissions()
    elsewhere = [stage for stage, _ in submissions if stage not in (TRAIN, EVALUATE)]
    assert {stage.partition("@")[0] for stage in elsewhere} == {"prepare", "simulate"}
    assert len(elsewhere) == len(set(elsewhere))
    with_gpu = [stage for stage, arguments in submissions if "--gpus=1" in arguments]
    assert with_gpu[:3] == [TRAIN] * 3
    assert set(with_gpu) == {TRAIN, EVALUATE}

    resumed = (project / WEIGHTS).read_bytes()
    uninterrupted = run(project, "dvc", "repro", "--force", "--single-item", TRAIN).stdout
    assert "Resuming" not in uninterrupted
    assert (project / WEIGHTS).read_bytes() == resumed
