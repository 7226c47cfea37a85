"""benchmarks/convergence.py, with narrow networks on generated images."""

import json
import runpy

import numpy as np
import pytest
from PIL import Image

from tests.workspace import ROOT


@pytest.fixture
def benchmark(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    for k in range(2):
        clean = np.full((128, 128), 0.26)
        np.save(tmp_path / f"{k}_target.npy", clean)
        np.save(tmp_path / f"{k}_input.npy", clean + rng.normal(0, 0.02, clean.shape))
        Image.new("RGB", (64, 64), (90, 120, 150)).save(tmp_path / f"{k}.png")
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend("benchmarks")
    monkeypatch.setattr("quietscan.ops.compute.keep_freed_memory", lambda: None)

    def run(name, steps):
        options = ["--scale", "smoke", "--steps", str(steps), "--device", "cpu"]
        monkeypatch.setattr("sys.argv", ["convergence.py", name, str(tmp_path), *options])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path("benchmarks/convergence.py", run_name="__main__")
        return stop.value.code, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("name", ["denomamba-25", "dncnn-natural-25", "no-transformer"])
def test_a_run_that_learns_passes(benchmark, name):
    status, result = benchmark(name, 30)
    assert status == 0 and result["output_db"] > result["input_db"]


def test_a_network_that_still_returns_its_input_fails(benchmark, monkeypatch):
    monkeypatch.setattr("quietscan.training.settings.Schedule.rate", lambda *_: 1e-9)
    status, result = benchmark("redcnn-25", 2)
    assert status == 1 and result["output_db"] == result["input_db"]


def test_a_run_that_blows_up_fails(benchmark, monkeypatch):
    monkeypatch.setattr("quietscan.training.settings.Schedule.rate", lambda *_: 10.0)
    status, result = benchmark("redcnn-25", 10)
    assert status == 1 and not result["learns"]
