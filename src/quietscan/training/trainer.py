"""The one training loop."""

import copy
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from statistics import median
from typing import Any

import torch
from torch import nn

from quietscan.arguments import checked_arguments
from quietscan.data.batch import Batch
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.models import objective_name
from quietscan.models.weights import SCALES, Card, Denoiser
from quietscan.progress import progress
from quietscan.seeds import derive_seed
from quietscan.training.batches import Sampler
from quietscan.training.checkpoints import Checkpoint, Position
from quietscan.training.objective import NETWORK
from quietscan.training.optimiser import Adam
from quietscan.training.settings import Recipe


def objective_class(model: str) -> Any:
    return import_module(f"quietscan.training.objectives.{objective_name(model)}").OBJECTIVE


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn SIGTERM and Ctrl-C into a flag, so that the step in hand can finish and be saved."""
    asked = threading.Event()
    before = {s: signal.signal(s, lambda *_: asked.set()) for s in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Trainer:
    """Runs on the same data see the same batches, and one model always starts from one seed."""

    def __init__(self, recipe: Recipe, train: Stack, val: Stack, device: torch.device) -> None:
        self.recipe, self.schedule, self.device = recipe, recipe.schedule, device
        self.sampler = Sampler(train, self.schedule, derive_seed(recipe.seed, recipe.data))
        held_out = derive_seed(recipe.seed, recipe.data, "val")
        self.val = Sampler(val, self.schedule.for_validation(), held_out)
        self.columns = ("step", "loss", f"validation_l1_{train.units.lower()}")
        self.steps = self.schedule.total_steps(len(train))
        torch.manual_seed(derive_seed(recipe.seed, "weights", recipe.model))
        pixels_mm = [row.pixel_mm for row in train.slices if train.units == "HU"]
        card = Card(
            model=recipe.model,
            arguments=recipe.network,
            units=train.units,
            scale=SCALES[train.units],
            pixel_mm=round(median(pixels_mm), 6) if pixels_mm else None,
            sigma=recipe.sigma,
            trained_on=recipe.data,
            steps=self.steps,
        )
        self.model = Denoiser(card)
        kind = objective_class(recipe.model)
        options = checked_arguments(kind, recipe.objective, f"{recipe.model}'s objective")
        self.objective = kind(self.model.network, **options)
        if self.steps < self.objective.least_steps:
            raise QuietscanError(
                f"{recipe.model} has {self.steps} steps, and its objective's settings need "
                f"{self.objective.least_steps}: train for longer, or change those"
            )
        self.objective.to(device, memory_format=torch.channels_last)
        self.model.card = card.model_copy(update={"notes": getattr(self.objective, "notes", [])})
        self.optimisers = {
            name: Adam(part, self.schedule) for name, part in self.objective.parts().items()
        }
        self.state = nn.ModuleDict(
            {"objective": self.objective, "adam": nn.ModuleDict(self.optimisers)}
        )
        if self.schedule.patience:
            self.state["best"] = copy.deepcopy(self.model.network)

    def step(self, pairs: Batch, step: int) -> float:
        """Update every part on one batch, and return the network's loss."""
        torch.manual_seed(derive_seed(self.recipe.seed, "step", step))
        noisy, clean = map(self.model.normalise, (pairs.noisy, pairs.clean))
        batch = replace(pairs, noisy=noisy, clean=clean)
        losses, total = self.objective.losses(batch, step), 0.0
        mixed = self.schedule.mixed_precision and self.device.type == "cuda"
        while True:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=mixed):
                part, loss = next(losses, (NETWORK, None))
            if loss is None:
                return total
            if not self.optimisers[part].step(
                loss, self.schedule.rate(step, len(self.sampler.stack))
            ):
                raise QuietscanError(
                    f"the {part} loss or its gradient is not finite at step {step + 1}; the last "
                    "good checkpoint, if any, is kept. A lower learning_rate usually helps"
                )
            total += loss.item() if part == NETWORK else 0.0

    @torch.no_grad()
    def validate(self) -> float:
        """Mean absolute error in the images' units, always on the same validation samples."""
        torch.manual_seed(derive_seed(self.recipe.seed, "validation"))
        self.objective.eval()
        steps = range(-(-self.schedule.validation_images // self.val.schedule.batch))
        errors = [
            (self.model(b.noisy, b.context.dose, b.context.projections) - b.clean)
            .abs()
            .mean()
            .item()
            for b in self.val.batches(steps, self.device)
        ]
        self.objective.train()
        return sum(errors) / len(errors)

    def _best(self, at: Position) -> dict[str, float]:
        return min(at.curve, key=lambda point: point[self.columns[2]])

    def _add_curve_point(self, at: Position) -> None:
        values = (at.step, at.loss_sum / at.loss_count, self.validate())
        at.curve.append(dict(zip(self.columns, values, strict=True)))
        at.loss_sum, at.loss_count = 0.0, 0
        if self.schedule.patience and self._best(at) is at.curve[-1]:
            self.state["best"].load_state_dict(self.model.network.state_dict())

    def _finished(self, at: Position) -> bool:
        patience = self.schedule.patience
        if patience and at.curve and self._best(at) not in at.curve[-patience:]:
            return True
        return at.step == self.steps

    def fit(self, checkpoint: Checkpoint) -> Position:
        """Train to the end, from the checkpoint if there is one."""
        at = checkpoint.restore(self.state, self.steps if self.schedule.extendable else None)
        points = self.schedule.curve_points
        began = time.monotonic() - at.seconds
        steps = range(at.step, at.step if self._finished(at) else self.steps)
        batches = self.sampler.batches(steps, self.device)
        with _stop_requests() as asked:
            for pairs in progress(batches, checkpoint.path.stem, self.steps, at.step):
                at.loss_sum += self.step(pairs, at.step)
                at.loss_count += 1
                at.step += 1
                if at.step * points // self.steps > (at.step - 1) * points // self.steps:
                    self._add_curve_point(at)
                at.seconds, stop = time.monotonic() - began, asked.is_set()
                if stop or at.step % self.schedule.checkpoint_every == 0 or self._finished(at):
                    checkpoint.save(self.state, at)
                if stop:
                    raise QuietscanError(
                        f"stopped and saved after step {at.step}; run again to go on"
                    )
                if self._finished(at):
                    break
        if self.schedule.patience:
            self.model.network.load_state_dict(self.state["best"].state_dict())
            kept = {"steps": int(self._best(at)["step"])}
            self.model.card = self.model.card.model_copy(update=kept)
        return at
