"""`quietscan check` at a scale that needs a GPU."""

import re
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from quietscan.errors import QuietscanError
from quietscan.pipeline import machine, params
from quietscan.pipeline.recipes import read_run

PARAMS = (Path(__file__).parents[2] / "params.yaml").read_text("utf-8")


@pytest.fixture
def at_scale(tmp_path, monkeypatch):
    def use(scale, fault="it has none"):
        monkeypatch.chdir(tmp_path)
        params.FILE.write_text(re.sub(r"(?m)^scale: \w+", f"scale: {scale}", PARAMS), "utf-8")
        monkeypatch.setattr(machine, "gpu_fault", lambda: fault)

    return use


def test_a_cpu_scale_needs_nothing(at_scale):
    at_scale("demo")
    assert machine.check_machine(here=True) == ""


def test_a_login_node_is_told_and_a_run_here_stops_until_there_are_weights(at_scale):
    at_scale("paper")
    assert re.search("it has none.*\n.*srun", machine.check_machine(here=False))
    with pytest.raises(QuietscanError, match="paper needs a GPU, but it has none"):
        machine.check_machine(here=True)
    *_, run = params.read("runs", dict[str, object])
    weights = params.layout(read_run(run).study).weights(run)
    weights.parent.mkdir(parents=True)
    weights.touch()
    assert "it has none" in machine.check_machine(here=True)


def test_the_kernel_is_tried_only_where_the_stages_will_run(at_scale, monkeypatch):
    at_scale("paper", fault=None)
    compute = SimpleNamespace(device=torch.device("cuda"), facts=lambda: {"device": "NVIDIA H100"})
    monkeypatch.setattr(machine, "computing", lambda hardware: nullcontext(compute))
    error = RuntimeError("Failed to find C compiler. Please specify via CC environment variable.")
    monkeypatch.setattr(machine, "load", mock.Mock(side_effect=[error, None]))
    assert machine.check_machine(here=False) == ""
    with pytest.raises(QuietscanError, match=r"triton scan does not start.*C compiler"):
        machine.check_machine(here=True)
    assert machine.check_machine(here=True).endswith("runs the triton scan on NVIDIA H100.")
