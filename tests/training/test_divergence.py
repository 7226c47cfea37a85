import math
import os
import signal

import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from quietscan.errors import QuietscanError
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.divergence import Diverged, Health, Reading
from quietscan.training.objectives.perceptual_files import download
from tests.training.methods import method_trainer
from tests.training.small import crash, fit, trainer, weights


def follow(errors, trivial=0.03, loss=1.0):
    health = Health()
    for step, error in enumerate(errors, 1):
        health.follow(Reading(loss, error, trivial, True), step)
    return health


def stored(made, folder):
    """The step of the checkpoint, which is loaded into `made`."""
    return Checkpoint(folder / "run.safetensors", made.recipe.identity()).restore(made.state).step


@given(st.integers(1, 300), st.floats(1.1, 30))
def test_a_lasting_blow_up_is_stopped_within_200_steps_and_dated(healthy, power):
    with pytest.raises(Diverged, match=f"diverged at step {healthy + 1}:"):
        follow([0.02] * healthy + [0.03 * 10**power] * 200)


@given(
    st.lists(st.tuples(st.integers(1, 60), st.floats(1, 1000)), max_size=8), st.floats(-1e9, 1e9)
)
def test_passing_spikes_and_any_loss_are_no_blow_up(spikes, loss):
    errors = [0.02]
    for length, height in spikes:
        errors += [0.03 * height] * length + [0.02]
    assert follow(errors, loss=loss).since is None


def test_a_poor_start_is_no_blow_up_but_a_return_to_it_is():
    learning = [0.02 + 3 * 0.99**step for step in range(600)]
    assert follow([3.0] * 300 + learning).since is None
    with pytest.raises(Diverged, match="at step 601"):
        follow(learning + [3.0] * 200)


def test_an_input_without_noise_is_no_blow_up():
    assert follow([0.0] + [0.02] * 300, trivial=0.0).since is None


def test_a_real_blow_up_gets_one_verdict_however_it_is_saved_or_interrupted(pairs, tmp_path):
    def made(**changes):
        rising = {"steps": 400, "learning_rate": 100, "warmup": 400, "decay": "none"}
        return trainer(pairs, batch=1, **rising | changes)

    messages = set()
    with pytest.raises(MemoryError):
        fit(made(checkpoint_every=1, after=(2, crash)), tmp_path / "1")
    for every in (1, 7, 1000):
        run = made(checkpoint_every=every)
        with pytest.raises(Diverged, match="times too large") as raised:
            fit(run, tmp_path / str(every))
        messages.add(str(raised.value))
        assert weights(run).isfinite().all() and run.steps_run[-1] < raised.value.step + 100
    assert len(messages) == 1

    kept = made()
    assert 0 < stored(kept, tmp_path / "1") < raised.value.step
    assert kept.validate() < 10 * kept.input_error()


@pytest.mark.parametrize("name", ["n2n", "dugan", "iddpm", "dncnn"])
@pytest.mark.parametrize("steps", [6, 8])
def test_an_update_that_blows_up_is_neither_saved_nor_a_result(name, steps, tmp_path):
    """The sixth update is the last before a checkpoint, or the very last."""
    made = method_trainer(name, tmp_path, steps=steps)
    adam = made.step.optimisers["network"]
    plain = adam.step
    adam.step = lambda loss, rate: plain(loss, 10.0 if made.step.number == 5 else rate)
    with pytest.raises(Diverged) as raised:
        fit(made, tmp_path)
    assert raised.value.step == min(steps, 7)
    assert stored(made, tmp_path) == 3


def test_a_spike_that_passes_is_not_saved_and_does_not_end_the_run(pairs, tmp_path):
    def spiking(**changes):
        made = trainer(pairs, **changes)
        made.model.network.register_forward_hook(
            lambda _, __, y: y + 100 * ((made.step.number >= 4) & (made.step.number < 7))
        )
        return made

    stop = (4, lambda _: os.kill(os.getpid(), signal.SIGTERM))
    with pytest.raises(QuietscanError, match=r"not saved; run again to go on from step 3"):
        fit(spiking(after=stop), tmp_path)
    resumed, straight = spiking(), spiking()
    assert fit(resumed, tmp_path).curve == fit(straight, tmp_path / "straight").curve
    assert torch.equal(weights(resumed), weights(straight))


def test_a_buffer_that_no_loss_shows_is_never_saved_broken(tmp_path):
    def poison(made):
        next(b for name, b in made.model.named_buffers() if "running_var" in name).fill_(math.inf)

    normed = {"model": "drl", "network": {"width": 2}, "objective": {"perceptual": str(tmp_path)}}
    download(None, tmp_path)
    with pytest.raises(Diverged, match="not finite at step 5"):
        fit(method_trainer("n2n", tmp_path, after=(4, poison), **normed), tmp_path)
    tensors = safetensors.torch.load_file(tmp_path / "run.safetensors")
    assert all(tensor.isfinite().all() for tensor in tensors.values())


def test_poor_samples_are_no_blow_up(tmp_path):
    made = method_trainer("iddpm", tmp_path)
    assert fit(made, tmp_path).curve[-1]["validation_l1_hu"] > 10 * made.input_error()
