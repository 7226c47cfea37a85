import random

import pytest
import torch

from quietscan.errors import QuietscanError
from quietscan.models import model_names
from quietscan.ops.compute import computing
from quietscan.ops.hardware import Hardware
from quietscan.training.replay import EAGER_STEPS
from quietscan.training.trainer import is_capturable
from tests.pairs import make_pairs, row
from tests.training.fake_cuda import capture_on_cpu
from tests.training.methods import METHODS, method_trainer
from tests.training.small import assert_same_state, crash, fit, trainer

# From the documentation of torch.use_deterministic_algorithms. On a GPU, PyTorch itself replaces
# bilinear enlargement and replicated padding.
UNREPEATABLE = (
    *("avg_pool3d", "_adaptive_avg_pool", "adaptive_max_pool", "fractional_max_pool", "max_unpool"),
    *("upsample_linear", "upsample_bicubic", "_upsample_bicubic", "_upsample_bilinear2d_aa"),
    *(
        "reflection_pad",
        "grid_sampler",
        "cumsum",
        "histc",
        "bincount",
        "put_",
        "median",
        "nll_loss",
    ),
)


def test_the_methods_here_are_those_that_opt_in():
    tested = {name.split()[0] for name in METHODS}
    assert tested <= {*filter(is_capturable, model_names())}
    assert not any(map(is_capturable, ["ps3t", "sadiff"]))


@pytest.mark.parametrize("name", METHODS)
def test_a_step_stays_on_the_device_and_replays_to_the_same_bits(
    name, tmp_path, monkeypatch, caplog
):
    plain, replayed = (method_trainer(name, tmp_path, checkpoint_every=99) for _ in range(2))
    curve = fit(plain, tmp_path / "plain").curve
    assert fit(capture_on_cpu(replayed, monkeypatch), tmp_path).curve == curve
    assert not caplog.text
    assert replayed.facts() == {"mode": "CUDA graph", "replayed_steps": 5, "compiled_steps": 0}
    assert plain.facts()["mode"] == "uncaptured"
    assert_same_state(replayed, plain)
    used = {call[0].__name__ for call in replayed.step.replay.graph.calls}
    assert not [operator for operator in used if operator.startswith(UNREPEATABLE)]


def test_a_replayed_run_resumes_to_the_same_bits(tmp_path, monkeypatch):
    plain = method_trainer("dugan", tmp_path, steps=12)
    fit(plain, tmp_path / "plain")
    broken = method_trainer("dugan", tmp_path, steps=12, after=(7, crash))
    with pytest.raises(MemoryError):
        fit(capture_on_cpu(broken, monkeypatch), tmp_path)
    resumed = capture_on_cpu(method_trainer("dugan", tmp_path, steps=12), monkeypatch)
    fit(resumed, tmp_path)
    assert resumed.steps_run[0] == 6 and resumed.step.replayed
    assert_same_state(resumed, plain)


@pytest.mark.parametrize(
    ("habit", "reason"),
    [
        (lambda x: x if x.sum() > 0 else x + 0, "reads from the device"),
        (lambda x: x + 0 * x.flatten().tolist()[0], "reads from the device"),
        (lambda x: x + torch.zeros(1), "makes a tensor on the host"),
        (lambda x: x + 0 * random.random(), "draws random numbers on the host"),
        (lambda x: x + 0.01 * torch.rand_like(x), "draws random numbers on the host"),
    ],
)
def test_a_failed_capture_is_told_and_changes_no_number(
    pairs, tmp_path, monkeypatch, caplog, habit, reason
):
    plain, tried = trainer(pairs), trainer(pairs)
    for made in (plain, tried):
        made.model.network.register_forward_pre_hook(lambda _, x: habit(x[0]))
    fit(plain, tmp_path / "plain")
    fit(capture_on_cpu(tried, monkeypatch, draws_on_host=True), tmp_path)
    assert caplog.text.count(f"{reason}): going on uncaptured") == 1
    assert tried.facts()["mode"] == "uncaptured"
    assert_same_state(tried, plain)


def test_images_of_another_size_run_uncaptured(tmp_path, monkeypatch):
    mixed = make_pairs(tmp_path / "mixed", [row(), row(index=1, size=(16, 20))])
    whole = {"patch": None, "batch": 1, "augment": False, "steps": 12, "checkpoint_every": 99}
    plain, replayed = trainer(mixed, **whole), trainer(mixed, **whole)
    fit(plain, tmp_path / "plain"), fit(capture_on_cpu(replayed, monkeypatch), tmp_path)
    assert replayed.facts()["replayed_steps"] == 6 - EAGER_STEPS
    assert_same_state(replayed, plain)


def test_an_operation_that_cannot_repeat_is_named():
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    hardware = Hardware(threads=torch.get_num_threads(), device="cpu", backend="auto")
    try:
        with pytest.raises(QuietscanError, match="put_ does not repeat"), computing(hardware):
            torch.zeros(2).put_(torch.tensor([0]), torch.ones(1))
    finally:
        torch.use_deterministic_algorithms(before)


@pytest.mark.gpu
@pytest.mark.parametrize("name", METHODS)
def test_on_a_gpu_replayed_weights_are_the_uncaptured_ones_also_across_a_resume(name, tmp_path):
    def made(**changes):
        settings = {"steps": 15, "checkpoint_every": 6, "mixed_precision": True}
        return method_trainer(name, tmp_path, "cuda", **settings | changes)

    plain, replayed, resumed = made(capture=False), made(), made()
    fit(plain, tmp_path / "plain"), fit(replayed, tmp_path / "replayed")
    with pytest.raises(MemoryError):
        fit(made(after=(8, crash)), tmp_path)
    fit(resumed, tmp_path)
    assert [m.facts()["replayed_steps"] for m in (plain, replayed, resumed)] == [0, 12, 9]
    assert_same_state(replayed, plain)
    assert_same_state(resumed, plain)


@pytest.mark.gpu
@pytest.mark.parametrize("habit", [lambda x: x.sum().item(), lambda _: torch.cuda.synchronize()])
def test_on_a_gpu_training_goes_on_after_a_failed_capture(tmp_path, caplog, habit):
    plain, tried = (method_trainer("iddpm", tmp_path, "cuda", capture=c) for c in (False, True))
    tried.model.network.unet.register_forward_pre_hook(lambda _, x: (habit(x[0]), None)[1])
    fit(plain, tmp_path / "plain"), fit(tried, tmp_path)
    assert "going on uncaptured" in caplog.text
    assert_same_state(tried, plain)
