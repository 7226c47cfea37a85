"""How long a training's step takes."""

import time
from statistics import median

import numpy as np

from quietscan.training.replay import EAGER_STEPS
from quietscan.training.trainer import Trainer

WARM_UP, TIMED = 2, 5


def step_seconds(trainer: Trainer) -> float:
    """The median of a few real steps: the last ones, as an objective may add terms as it goes."""
    warm_up = WARM_UP + EAGER_STEPS * bool(trainer.step.replay)
    first, ends = max(trainer.steps - warm_up - TIMED, 0), []
    steps = range(first, first + warm_up + TIMED)
    for step, batch in zip(steps, trainer.sampler.batches(steps, trainer.device), strict=True):
        trainer.step(batch, step).tolist()  # which waits for the device
        ends.append(time.perf_counter())
    return median(np.diff(ends[warm_up - 1 :]).tolist())
