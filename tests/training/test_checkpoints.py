import pytest
import safetensors.torch
import torch

from quietscan.training.checkpoints import Position
from tests.training.small import crash, fit, recipe, trainer, weights


def test_the_identity_holds_only_what_can_change_the_weights():
    plain = recipe(network={"width": 4}).identity()
    assert plain["network.width"] == "4" and plain["schedule.steps"] == "8"
    idle = {"checkpoint_every": 1, "capture": False, "curve_points": 1}
    assert recipe(network={"width": 4, "checkpoint": True}, **idle).identity() == plain
    for change in ({"steps": 9}, {"compile": True}, {"clip": None}, {"objective": {"epsilon": 1}}):
        assert recipe(network={"width": 4}, **change).identity() != plain
    assert recipe(patience=2, curve_points=4).identity() != recipe(patience=2).identity()


def test_a_change_is_named_and_undoing_it_resumes_the_old_checkpoint(pairs, tmp_path, caplog):
    with pytest.raises(MemoryError):
        fit(trainer(pairs, after=(4, crash)), tmp_path)
    changed = trainer(pairs, learning_rate=0.01)
    fit(changed, tmp_path)
    assert changed.steps_run[0] == 0
    assert "step 3 of run: schedule.learning_rate (0.003 -> 0.01)\n" in caplog.text

    undone, straight = trainer(pairs, checkpoint_every=100), trainer(pairs)
    fit(undone, tmp_path), fit(straight, tmp_path / "straight")
    assert undone.steps_run[0] == 3
    assert torch.equal(weights(undone), weights(straight))

    redone = trainer(pairs, learning_rate=0.01)
    fit(redone, tmp_path)
    assert not redone.steps_run and torch.equal(weights(redone), weights(changed))


@pytest.mark.parametrize("rate", [{"decay": "none", "warmup": 7}, {"halve_every": 2}])
@pytest.mark.parametrize("longer", [{"steps": 9}, {"steps": None, "epochs": 6}])
def test_a_finished_run_goes_on_to_the_weights_of_one_long_run(pairs, tmp_path, rate, longer):
    short = trainer(pairs, steps=5, **rate)
    extended, straight = (trainer(pairs, **rate, **longer) for _ in range(2))
    fit(short, tmp_path), fit(straight, tmp_path / "straight")
    assert fit(extended, tmp_path).curve[-1]["step"] == extended.model.card.steps == 9
    assert extended.steps_run[0] == 5
    assert torch.equal(weights(extended), weights(straight))

    again = trainer(pairs, steps=5, **rate)
    fit(again, tmp_path)
    assert not again.steps_run and torch.equal(weights(again), weights(short))


@pytest.mark.parametrize(
    ("settings", "steps"), [({}, 9), ({"decay": "none", "patience": 9}, 9), ({"decay": "none"}, 4)]
)
def test_a_run_that_would_take_another_path_starts_again(pairs, tmp_path, settings, steps):
    fit(trainer(pairs, steps=5, **settings), tmp_path)
    other = trainer(pairs, steps=steps, **settings)
    fit(other, tmp_path)
    assert other.steps_run[0] == 0


def test_a_checkpoint_of_the_first_release_is_kept(pairs, tmp_path):
    about = {"fingerprint": "any", "position": Position(step=3).model_dump_json()}
    old = safetensors.torch.save({"weight": torch.ones(1)}, about)
    (tmp_path / "run.safetensors").write_bytes(old)
    fit(trainer(pairs), tmp_path)
    assert [file.read_bytes() for file in tmp_path.glob("kept/run/*")] == [old]
