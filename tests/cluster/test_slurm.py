"""The toy graph on a real SLURM."""

import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.cluster.toy import HOLD, STAGES, edit, saves_on_sigterm, wait_for

pytestmark = pytest.mark.slow


def value(arguments, option):
    return arguments[arguments.index(option) + 1]


def test_jobs_get_what_they_need_and_needless_ones_are_not_submitted(toy, slurm):
    edit(toy.root / "params.yaml", "scale: smoke", "scale: demo")
    edit(toy.root / "params.yaml", "threads: 1, device: cuda", "threads: 3, device: cuda")
    site = toy.root / "profiles/slurm/site.yaml"
    edit(site, "setup:", """setup: export WHERE="job $SLURM_JOB_ID's node" """)
    edit(site, "gpu_resources:\n  slurm_partition:", "gpu_resources:\n  slurm_partition: fast")
    edit(site, "gpu_model:", "gpu_model: a100-80gb")
    for stage in ("validate", "prepare"):
        toy.hook(stage, 'echo "${WHERE:-login node}" > ../where-$name')

    assert set(toy.run(*slurm.snakemake(toy.root))) == STAGES
    assert toy.stale() == set()
    submitted = dict(slurm.submissions())
    assert set(submitted) == STAGES - {"validate"}
    for stage, arguments in submitted.items():
        gpu = stage.startswith("train")
        asked = [word for word in arguments if word.startswith("--g")]
        assert asked == (["--gpus=a100-80gb:1"] if gpu else [])
        assert value(arguments, "-p") == ("fast" if gpu else "plain")
    assert "--cpus-per-task=3" in submitted["train@a-1"]
    assert (toy.folder / "where-validate").read_text() == "login node\n"
    assert (toy.folder / "where-prepare").read_text() == "job 1's node\n"

    edit(toy.root / "params.yaml", "read by no stage", "still read by no stage")
    assert toy.run(*slurm.snakemake(toy.root)) == ["validate"]
    assert slurm.submissions() == []


def test_a_job_killed_for_memory_is_retried_with_more(toy, slurm):
    (toy.root / "profiles/resources.yaml").write_text(
        "smoke: {default: {memory_gb: 1, minutes: 7}}"
    )
    toy.hook("prepare", """python -c "import time; held = b'x' * 1200_000_000; time.sleep(5)" """)
    assert toy.run(*slurm.snakemake(toy.root, "prepare")) == ["prepare", "prepare", "validate"]
    asked = [(value(words, "--mem"), value(words, "-t")) for _, words in slurm.submissions()]
    assert asked == [("1024", "7"), ("2048", "7")]
    first_log = toy.root / ".snakemake/slurm_logs/rule_job.prepare/1.log"
    assert "exceeded memory limit" in first_log.read_text()
    assert set(toy.lock) == {"validate", "prepare"}


def test_a_job_that_its_partition_would_never_start_is_submitted_with_less_time(toy, slurm):
    (toy.root / "profiles/resources.yaml").write_text(
        "smoke: {default: {memory_gb: 1, minutes: 2}}"
    )
    # The limit falls after Snakemake has asked for it.
    toy.hook("validate", "scontrol update PartitionName=plain MaxTime=1")
    toy.run(*slurm.snakemake(toy.root, "prepare", "--retries=0"))
    assert "PENDING (PartitionTimeLimit)" in toy.log
    assert [value(words, "-t") for _, words in slurm.submissions()] == ["2", "1"]
    assert not slurm.ask("squeue", "--noheader")


def test_a_gres_with_a_hyphen_gives_one_gpu_and_slurms_variables_reach_the_stage(toy, slurm):
    edit(toy.root / "params.yaml", "scale: smoke", "scale: demo")
    edit(toy.root / "profiles/slurm/site.yaml", "gpu_model:", "gres: gpu:a100-80gb:1")
    toy.hook("train@a-1", 'echo "$CUDA_VISIBLE_DEVICES $SLURM_CONF" > ../seen')
    command = slurm.snakemake(toy.root, "train@a-1")
    command.insert(command.index("snakemake"), f"SLURM_CONF={slurm.folder}/etc/slurm.conf")
    toy.run(*command)
    gpus, configuration = (toy.folder / "seen").read_text().split()
    assert gpus in ("0", "1")
    assert configuration.endswith("/slurm.conf")


def test_ctrl_c_cancels_the_jobs(toy, slurm):
    toy.hook("prepare", HOLD)
    run = toy.start(*slurm.snakemake(toy.root, "prepare"))
    wait_for((toy.folder / "held").exists)
    psutil.Process(run.pid).children()[0].send_signal(signal.SIGINT)
    assert run.wait(300) != 0
    wait_for(lambda: not slurm.ask("squeue", "--noheader"))
    assert set(toy.lock) == {"validate"}


def test_a_cancelled_job_has_time_to_save_and_is_not_recorded(toy, slurm):
    toy.hook("prepare", saves_on_sigterm(seconds=10))
    run = toy.start(*slurm.snakemake(toy.root, "prepare", "--retries=0"))
    wait_for((toy.folder / "held").exists)
    slurm.ask("scancel", slurm.job("prepare"))
    assert run.wait(300) != 0
    wait_for(lambda: not slurm.ask("squeue", "--noheader"))
    assert (toy.folder / "saved").exists()
    assert set(toy.lock) == {"validate"}


def test_a_job_that_outlives_snakemake_is_recorded_and_not_repeated(toy, slurm):
    toy.hook("prepare", HOLD)
    run = toy.start(*slurm.snakemake(toy.root, "prepare"))
    wait_for((toy.folder / "held").exists)
    psutil.Process(run.pid).children()[0].kill()
    run.wait()

    again = toy.start(*slurm.snakemake(toy.root, "prepare"))
    wait_for(lambda: "Waiting for the jobs of an earlier run" in toy.log)
    (toy.folder / "go").touch()
    assert again.wait(300) == 0, toy.log
    assert toy.ran() == ["prepare", "validate"]
    assert [stage for stage, _ in slurm.submissions()] == ["prepare"]
    assert not toy.stale() & {"validate", "prepare"}


def test_python_may_lie_in_a_folder_with_spaces(toy, slurm):
    (toy.root / ".venv").symlink_to(sys.prefix)
    python = toy.root / ".venv" / Path(sys.executable).relative_to(sys.prefix)
    toy.hook("prepare", "command -v python > ../python")
    command = slurm.snakemake(toy.root, "prepare")
    at = command.index("snakemake")
    toy.run(*command[:at], python, "-m", *command[at:])
    assert (toy.folder / "python").read_text() == f"{python.with_name('python')}\n"
