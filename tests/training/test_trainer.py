import copy
import os
import signal

import pytest
import torch

from quietscan.errors import QuietscanError
from quietscan.models.registry import build_model
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections
from quietscan.training.batches import Sampler
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.objectives.sadiff import TwoPhases
from quietscan.training.optimiser import Adam
from quietscan.training.settings import Schedule
from tests.pairs import make_pairs, row
from tests.training.methods import DIFFUSION, method_trainer
from tests.training.small import SCHEDULE, crash, fit, trainer, weights


@pytest.fixture
def checkpoint(tmp_path):
    return Checkpoint(tmp_path / "run.safetensors", {"data": "these"})


DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("device", DEVICES)
def test_training_denoises(pairs, checkpoint, device):
    made = trainer(
        pairs, device, steps=90, checkpoint_every=99, learning_rate=0.01, mixed_precision=True
    )
    before, curve = made.validate(), made.fit(checkpoint).curve
    assert before == pytest.approx(30 * (2 / torch.pi) ** 0.5, rel=0.05)  # the input's own error
    assert [point["step"] for point in curve] == [30, 60, 90]
    assert curve[-1]["validation_l1_hu"] < 0.7 * before


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("event", "error", "resumes_at"),
    [(crash, MemoryError, 3), (lambda _: os.kill(os.getpid(), signal.SIGTERM), QuietscanError, 5)],
)
def test_resuming_gives_the_same_weights_and_curve(
    pairs, checkpoint, event, error, resumes_at, device
):
    with pytest.raises(error):
        trainer(pairs, device, after=(4, event)).fit(checkpoint)
    resumed = trainer(pairs, device)
    curve = resumed.fit(checkpoint).curve
    checkpoint.path.unlink()
    straight = trainer(pairs, device)
    assert straight.fit(checkpoint).curve == curve
    assert resumed.steps_run == list(range(resumes_at, 8))
    assert torch.equal(weights(resumed), weights(straight))


def test_a_foreign_or_damaged_checkpoint_is_not_resumed(pairs, checkpoint):
    trainer(pairs).fit(Checkpoint(checkpoint.path, {"data": "others"}))
    assert checkpoint.restore(trainer(pairs).state).step == 0
    trainer(pairs).fit(checkpoint)
    assert checkpoint.restore(trainer(pairs).state).step == 8
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-5])
    assert checkpoint.restore(trainer(pairs).state).step == 0


def test_a_non_finite_loss_names_its_step_and_keeps_the_checkpoint(pairs, checkpoint):
    def poison(made):
        next(made.model.parameters()).data[0] = torch.nan

    with pytest.raises(QuietscanError, match="not finite at step 6"):
        trainer(pairs, after=(5, poison)).fit(checkpoint)
    again = trainer(pairs)
    assert checkpoint.restore(again.state).step == 3
    assert weights(again).isfinite().all()


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_a_full_disk_keeps_the_last_checkpoint(pairs, checkpoint):
    def fill(_):
        checkpoint.path.with_suffix(".partial").symlink_to("/dev/full")

    with pytest.raises(QuietscanError, match=r"at step 6 \(No space left"):
        trainer(pairs, after=(4, fill)).fit(checkpoint)
    again = trainer(pairs)
    again.fit(checkpoint)
    assert again.steps_run == [3, 4, 5, 6, 7]


def test_adam_matches_pytorchs_with_clipping():
    ours = torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    theirs, x = copy.deepcopy(ours), torch.randn(5, 2, 3, 6, 6)
    adam, reference = (
        Adam(ours, Schedule(**SCHEDULE | {"betas": (0.5, 0.999), "clip": 2})),
        torch.optim.Adam(theirs.parameters(), 0.01, (0.5, 0.999)),
    )
    for batch, factor in zip(x, (100, 0.1, 30, 0.5, 1), strict=True):
        assert adam.step(factor * ours(batch).square().mean(), 0.01)
        reference.zero_grad()
        (factor * theirs(batch).square().mean()).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 2.0)
        reference.step()
    assert torch.allclose(ours.weight, theirs.weight, atol=1e-6)


def test_layers_with_more_inputs_take_smaller_steps():
    layer = torch.nn.Conv2d(4, 1, 3)
    before = copy.deepcopy(layer)
    adam = Adam(layer, Schedule(**SCHEDULE | {"fan_in_power": 0.5}))
    adam.step(layer(torch.ones(1, 4, 3, 3)).sum(), 0.1)
    assert torch.allclose(before.bias - layer.bias, torch.tensor(0.1))
    assert torch.allclose(before.weight - layer.weight, torch.tensor(0.1 / 4**0.5))


def test_the_papers_schedule():
    paper = {"steps": None, "epochs": 100, "batch": 1, "learning_rate": 1e-4, "halve_every": 30}
    schedule = Schedule(**SCHEDULE | paper)
    assert schedule.total_steps(760) == 76_000
    rates = [schedule.rate(step, 760) for step in (0, 30 * 760 - 1, 30 * 760, 75_999)]
    assert rates == [1e-4, 1e-4, 5e-5, 1.25e-5]


def test_each_epoch_shows_every_image_once_with_aligned_patches(pairs):
    sampler = Sampler(pairs, Schedule(**SCHEDULE), 0)
    batches = [sampler.batch(step) for step in range(3)]
    first, second = (torch.cat([b.context.dose for b in batches]) * 10).round().view(2, 6).tolist()
    assert sorted(first) == sorted(second) == [1, 2, 3, 4, 5, 6]
    assert first != second
    assert (batches[0].noisy - batches[0].clean).std() == pytest.approx(30, rel=0.1)


def test_a_small_image_does_not_shrink_the_patches(tmp_path):
    mixed = make_pairs(tmp_path, [row(size=(9, 30)), row(index=1)])
    assert Sampler(mixed, Schedule(**SCHEDULE), 0).batch(0).noisy.shape == (4, 1, 16, 16)


def scripted(made, errors):
    """Makes validation give `errors` in turn, and returns the weights at each curve point."""
    seen = []

    def validate():
        seen.append(weights(made))
        yield errors[made.steps_run[-1]]

    made._validation_errors = validate
    return seen


def test_early_stopping_keeps_the_best_weights_also_after_an_interruption(pairs, checkpoint):
    early, errors = {"curve_points": 8, "patience": 2, "checkpoint_every": 1}, [5, 6, 3, 4, 3, 1]
    made = trainer(pairs, **early)
    seen = scripted(made, errors)
    assert made.fit(Checkpoint(checkpoint.path.with_stem("other"), {})).step == 5
    assert torch.equal(weights(made), seen[2]) and not torch.equal(seen[2], seen[4])
    assert made.model.card.steps == 3

    broken = trainer(pairs, after=(4, crash), **early)
    scripted(broken, errors)
    with pytest.raises(MemoryError):
        broken.fit(checkpoint)
    for steps_left in ([4], []):
        resumed = trainer(pairs, **early)
        scripted(resumed, errors)
        resumed.fit(checkpoint)
        assert resumed.steps_run == steps_left
        assert torch.equal(weights(resumed), seen[2])


def test_without_decay_the_rate_stays():
    schedule = Schedule(**SCHEDULE | {"decay": "none"})
    assert {schedule.rate(step, 6) for step in range(8)} == {3e-3}


def test_sadiff_is_validated_without_its_untrained_diffusion_and_must_reach_it():
    network = build_model("sadiff", width=8, multipliers=[1], attention_levels=0, heads=1)
    objective, x = TwoPhases(network, first_phase=2), torch.rand(1, 1, 16, 16)
    geometry = Geometry(size=16, views=16, detectors=16, pitch_mm=4)
    told = Projections(torch.rand(1, 1, 16, 16), geometry, (1.0,))
    with objective.validating(2):
        assert torch.equal(network(x, told), network.guidance(x, told)[0])
    with objective.validating(3):
        assert network.diffuses and objective.least_steps == 3


def test_a_diffusion_model_is_validated_with_a_short_chain(tmp_path):
    made, passes = method_trainer("iddpm", tmp_path, network=DIFFUSION), []
    made.model.network.unet.register_forward_hook(lambda *_: passes.append(1))
    made.validate()
    assert len(passes) == 10 and len(made.model.network.chain.times) == 1000


@pytest.mark.parametrize("step", [3, 8])
def test_a_stop_cuts_a_validation_short_and_changes_no_result(pairs, tmp_path, step):
    stopped, validated = trainer(pairs), []

    def signal_in_validation(network, *_):
        if not network.training and stopped.at.step == step:
            validated.append(step)
            os.kill(os.getpid(), signal.SIGTERM)

    stopped.model.network.register_forward_hook(signal_in_validation)
    with pytest.raises(QuietscanError, match=f"stopped and saved after step {step}"):
        fit(stopped, tmp_path)
    assert len(validated) == 1  # of four batches
    resumed, straight = trainer(pairs), trainer(pairs)
    assert fit(resumed, tmp_path).curve == fit(straight, tmp_path / "straight").curve
    assert resumed.steps_run == list(range(step, 8))
    assert torch.equal(weights(resumed), weights(straight))
