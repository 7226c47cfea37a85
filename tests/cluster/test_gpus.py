"""GPUs on one machine, without SLURM."""

import pytest
import torch

from quietscan.pipeline.cluster.gpus import VISIBLE, places
from tests.cluster.toy import edit


@pytest.mark.parametrize(
    "chosen, present, expected",
    [(None, 8, "0 1 2 3"), (None, 2, "0 1 0 1"), (None, 0, ""), ("5,GPU-a", 8, "5 GPU-a 5 GPU-a")],
)
def test_jobs_are_given_only_gpus_that_are_there(monkeypatch, chosen, present, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: present)
    monkeypatch.setenv(VISIBLE, chosen) if chosen else monkeypatch.delenv(VISIBLE, raising=False)
    assert places(4) == expected.split()


@pytest.mark.slow
def test_jobs_that_run_side_by_side_each_get_their_own_gpu(toy):
    edit(toy.root / "params.yaml", "scale: smoke", "scale: demo")
    toy.environment[VISIBLE] = "3,5,7"
    both_run = "until [ $(cat ../gpus | wc -l) = 2 ]; do sleep 0.05; done"
    for stage in ("train@a-1", "train@b-2"):
        toy.hook(stage, f"echo ${VISIBLE} >> ../gpus; {both_run}")
    toy.snakemake("train", "--resources", "gpu=2")
    assert sorted((toy.folder / "gpus").read_text().split()) == ["3", "5"]
