"""A trainer small enough to run many times over."""

import torch

from quietscan.ops.compute import pick_device
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.settings import Recipe, Schedule
from quietscan.training.trainer import Trainer

SCHEDULE = {
    **{"steps": 8, "batch": 4, "patch": 16, "augment": True, "learning_rate": 3e-3},
    **{"betas": (0.9, 0.99), "clip": 1, "curve_points": 3, "checkpoint_every": 3},
}


def recipe(model="n2n", network=None, objective=None, sigma=None, **changes):
    return Recipe(
        seed=0,
        model=model,
        data="d",
        sigma=sigma,
        network={"width": 4, "levels": 1} if network is None else network,
        objective=objective or {},
        schedule=Schedule(**SCHEDULE | changes),
    )


def trainer(pairs, device="cpu", after=None, **changes):
    """`after` is (a number of steps, what then happens to the trainer)."""
    made = Trainer(recipe(**changes), pairs, pairs, pick_device(device))
    plain, made.steps_run = made.sampler.batches, []

    def batches(steps, device):
        for number, batch in zip(steps, plain(steps, device), strict=True):
            if after and number == after[0]:
                after[1](made)
            made.steps_run.append(number)
            yield batch

    made.sampler.batches = batches
    return made


def fit(made, folder):
    return made.fit(Checkpoint(folder / "run.safetensors", made.recipe.identity()))


def weights(made):
    return torch.cat([p.detach().flatten() for p in made.model.parameters()])


def assert_same_state(one, other):
    torch.testing.assert_close(one.state.state_dict(), other.state.state_dict(), rtol=0, atol=0)


def crash(_):
    raise MemoryError
