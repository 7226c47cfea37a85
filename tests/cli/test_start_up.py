"""A command imports, and reads, only what its input needs."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from quietscan.cli.score import score_files
from quietscan.io.volumes import Array


@pytest.mark.parametrize("line", ["simulate a.png b.png --sigma 25", "score a.png a.png"])
def test_a_photograph_waits_for_no_slow_import(line, tmp_path):
    levels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    Image.fromarray(levels).save(tmp_path / "a.png")
    script = "import sys; from quietscan.cli.main import app; app(standalone_mode=False); "
    command = [sys.executable, "-c", script + "print(*sys.modules)", *line.split()]
    imported = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert "quietscan.io.inputs" in imported
    assert not {"torch", "scipy.special", "scipy.linalg"} & {*imported}


def test_score_reads_each_slice_once_but_for_those_that_tell_the_anatomy(tmp_path, monkeypatch):
    hu = np.random.default_rng(0).normal(40, 20, (30, 32, 32)).astype("f4")
    hu[:, :8] = -1000
    np.save(tmp_path / "a.npy", hu)
    np.save(tmp_path / "b.npy", hu + 1)
    read, original = [], Array.read
    monkeypatch.setattr(Array, "read", lambda scan, i: read.append(i) or original(scan, i))
    scores = score_files(tmp_path / "a.npy", tmp_path / "b.npy")
    assert scores["anatomies"]["abdomen"]["images"] == 30
    assert 60 <= len(read) < 90
