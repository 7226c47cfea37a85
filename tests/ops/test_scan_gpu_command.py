"""benchmarks/gpu.py, as far as it runs without a GPU."""

import functools
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from quietscan import build_model, selective_scan

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "gpu.py"


def test_fails_at_once_without_a_gpu(tmp_path):
    done = subprocess.run(
        [sys.executable, SCRIPT, "--output", tmp_path / "gpu.json"],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "no CUDA device" in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("has_peer", [False, True])
def test_a_small_run_on_the_cpu_writes_figures_and_verdicts(has_peer, tmp_path, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.syspath_prepend(SCRIPT.parent)
    spec = importlib.util.spec_from_file_location("gpu_command", SCRIPT)
    command = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(command)

    # A project with one test of each outcome, and a projector benchmark that takes no time.
    (tmp_path / "test_outcomes.py").write_text(
        "import pytest\npytestmark = pytest.mark.gpu\n"
        "def test_a(): pass\ndef test_b(): assert 0\ndef test_c(): pytest.skip()\n"
    )
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks" / "fbp.py").write_text("""print('{"ms_per_slice": {"fbp": 3}}')""")
    tiny = functools.partial(build_model, width=4, encoder=[1, 1], decoder=[1, 1])
    small = {"ROOT": tmp_path, "SHAPES": [(1, 8, 4)], "SIZE": 8, "REPEATS": 1, "build_model": tiny}
    small |= {"SCALE": "smoke", "STEPS": 3, "STEP_MS": {"denomamba": 0}}
    monkeypatch.chdir(SCRIPT.parents[1])
    runs = command.methods.first_runs()
    if has_peer:  # training takes longest, and is the same
        runs = {"denomamba": runs["denomamba"]}
    monkeypatch.setattr(command.methods, "first_runs", lambda: runs | {"absent": "absent"})
    for name, value in small.items():
        monkeypatch.setattr(command, name, value)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "none")
    monkeypatch.setattr(torch.cuda, "reset_peak_memory_stats", lambda: None)
    monkeypatch.setattr(torch.cuda, "max_memory_reserved", lambda: 25e9)
    if has_peer:
        monkeypatch.setattr(command.mamba_ssm, "kernel", lambda: selective_scan)
        monkeypatch.setattr(command.mamba_ssm, "MAX_CHANNELS", 7)
        monkeypatch.setattr(command, "version", str)
    else:
        monkeypatch.setitem(sys.modules, "mamba_ssm.ops.selective_scan_interface", None)

    assert not command.run(tmp_path / "gpu.json", "cpu", tests=True, compiled=False)
    record = json.loads((tmp_path / "gpu.json").read_text())
    rows = {row["name"]: row for row in record["figures"]}
    assert record["complete"]
    assert [rows[f"tests {k}"]["value"] for k in ("passed", "failed", "skipped")] == [1, 1, 1]
    assert [rows[f"tests {k}"]["met"] for k in ("passed", "failed")] == [True, False]
    for missed in ("step, peak GB", "step, ms", "step is replayed"):
        assert rows[f"denomamba {missed}"]["met"] is False
    assert rows["absent trains"]["met"] is False
    for model in runs:
        assert rows[f"{model} step, ms"]["value"] > 0
        assert 0 < rows[f"{model} error, share of trivial"]["value"] < 10
    assert rows["DenoMamba at batch 1, ms per slice"]["at_most"] == 15
    scan = "scan 1x8x4 bfloat16 forward with backward"
    assert rows[f"{scan}, share of copy bandwidth"]["value"] > 0
    assert rows[f"{scan} on the device, ms"]["value"] > 0
    if has_peer:
        ratio = rows[f"{scan}, mamba-ssm ms"]["value"] / rows[f"{scan}, ms"]["value"]
        assert rows[f"{scan}, speed-up over mamba-ssm"]["value"] == pytest.approx(ratio)
    else:
        assert record["mamba-ssm"].startswith("not compared")
        assert not any("mamba-ssm" in name for name in rows)
