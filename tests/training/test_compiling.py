import functools

import pytest
import torch

from quietscan.training.compiling import compilable_blocks
from tests.training.fake_cuda import capture_on_cpu
from tests.training.methods import method_trainer
from tests.training.small import assert_same_state, crash, fit

COMPILED = ["denomamba", "denomamba_released", "uformer", "vimednet", "scunet", "restormer"]
COMPILED += ["mambair", "ossmdnet", "denomamba conditioned, recomputing"]


@pytest.fixture
def calls(monkeypatch):
    """Whether gradients were on, for each call of a block that a stand-in has compiled."""
    made = []

    def compiler(forward, **_):
        return lambda *args: (made.append(torch.is_grad_enabled()), forward(*args))[1]

    monkeypatch.setattr(torch, "compile", compiler)
    return made


def failing_in_the_backward_pass(forward, **_):
    def compiled(*args):
        output = forward(*args)
        output.register_hook(lambda _: 1 / 0)
        return output

    return compiled


def test_blocks_are_compiled_only_when_asked_and_only_for_training(tmp_path, calls):
    plain = method_trainer("restormer", tmp_path)
    fit(plain, tmp_path / "plain")
    assert not calls
    with pytest.raises(MemoryError):
        fit(method_trainer("restormer", tmp_path, compile=True, after=(4, crash)), tmp_path)
    resumed = method_trainer("restormer", tmp_path, compile=True)
    fit(resumed, tmp_path)
    assert calls and all(calls)
    assert resumed.facts()["mode"] == "uncaptured, compiled blocks"
    assert resumed.facts()["compiled_steps"] == 8
    assert_same_state(resumed, plain)


def test_a_failed_compilation_is_told_and_its_run_stays_uncompiled(
    tmp_path, calls, monkeypatch, caplog
):
    plain = method_trainer("restormer", tmp_path)
    fit(plain, tmp_path / "plain")
    with monkeypatch.context() as patch:
        patch.setattr(torch, "compile", failing_in_the_backward_pass)
        failed = method_trainer("restormer", tmp_path, compile=True, after=(5, crash))
    with pytest.raises(MemoryError):
        fit(capture_on_cpu(failed, monkeypatch), tmp_path)
    assert "cannot be compiled (division by zero): going on uncompiled" in caplog.text
    assert failed.step.replayed
    resumed = method_trainer("restormer", tmp_path, compile=True)
    fit(resumed, tmp_path)
    assert not calls and resumed.facts()["compiled_steps"] == 0
    assert_same_state(resumed, plain)


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPILED)
def test_a_step_traces_without_a_graph_break(name, tmp_path, monkeypatch, caplog):
    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend="aot_eager"))
    plain, traced = (method_trainer(name, tmp_path, steps=2, compile=on) for on in (False, True))
    assert compilable_blocks(traced.model.network)
    expected, curve = fit(plain, tmp_path / "plain").curve, fit(traced, tmp_path).curve
    assert "uncompiled" not in caplog.text and traced.facts()["compiled_steps"] == 2
    assert curve[0] == pytest.approx(expected[0], rel=1e-3)


@pytest.mark.gpu
def test_on_a_gpu_compiled_blocks_repeat_also_across_a_resume(tmp_path):
    def made(**changes):
        torch.compiler.reset()
        settings = {"steps": 15, "checkpoint_every": 6, "mixed_precision": True, "compile": True}
        return method_trainer("denomamba", tmp_path, "cuda", **settings | changes)

    fit(straight := made(), tmp_path / "straight")
    with pytest.raises(MemoryError):
        fit(made(after=(8, crash)), tmp_path)
    fit(resumed := made(), tmp_path)
    assert resumed.facts()["mode"] == "CUDA graph, compiled blocks"
    assert_same_state(resumed, straight)
