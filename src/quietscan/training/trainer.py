"""The one training loop."""

import copy
import math
import signal
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from statistics import fmean, median
from types import ModuleType
from typing import Any

import torch
from torch import nn

from quietscan.arguments import checked_arguments
from quietscan.data.batch import Batch
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.models import objective_name
from quietscan.models.registry import model_module
from quietscan.models.weights import SCALES, Card, Denoiser
from quietscan.progress import progress
from quietscan.seeds import derive_seed
from quietscan.training.batches import Sampler
from quietscan.training.checkpoints import Checkpoint, Position
from quietscan.training.divergence import Diverged, Reading
from quietscan.training.settings import Recipe
from quietscan.training.step import Step

UNREAD_STEPS = 25  # the most that the host runs ahead of the device


def _objective_module(model: str) -> ModuleType:
    return import_module(f"quietscan.training.objectives.{objective_name(model)}")


def objective_class(model: str) -> Any:
    return _objective_module(model).OBJECTIVE


def is_capturable(model: str) -> bool:
    """Whether the files of the network and of its objective both say so."""
    files = model_module(model), _objective_module(model)
    return all(getattr(file, "CAPTURABLE", False) for file in files)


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
        capture = self.schedule.capture and device.type == "cuda" and is_capturable(recipe.model)
        self.step = Step(recipe, self.model, self.objective, len(train), capture)
        self.state, self.at = nn.ModuleDict(dict(self.step.state.items())), Position()
        if self.schedule.patience:
            self.state["best"] = copy.deepcopy(self.model.network)

    def facts(self) -> dict[str, Any]:
        """How the steps ran, over all of the training's sittings."""
        mode = "CUDA graph" if self.at.replayed_steps else "uncaptured"
        counts = self.at.model_dump(include={"replayed_steps", "compiled_steps"})
        return {"mode": mode + ", compiled blocks" * bool(self.at.compiled_steps), **counts}

    def _validation_batches(self) -> Iterator[Batch]:
        steps = range(-(-self.schedule.validation_images // self.val.schedule.batch))
        return self.val.batches(steps, self.device)

    @torch.no_grad()
    def _validation_errors(self) -> Generator[float, None, None]:
        torch.manual_seed(derive_seed(self.recipe.seed, "validation"))
        with self.objective.validating(self.at.step):
            for b in self._validation_batches():
                output = self.model(b.noisy, b.context.dose, b.context.projections)
                yield (output - b.clean).abs().mean().item()

    def validate(self) -> float:
        """Mean absolute error in the images' units, always on the same validation samples."""
        return fmean(self._validation_errors())

    def input_error(self) -> float:
        """What `validate` would give for a network that does nothing."""
        return fmean((b.noisy - b.clean).abs().mean().item() for b in self._validation_batches())

    def _best(self) -> dict[str, float]:
        return min(self.at.curve, key=lambda point: point[self.columns[2]])

    def _validation_is_due(self) -> bool:
        step, points = self.at.step, self.schedule.curve_points
        is_point = step * points // self.steps > (step - 1) * points // self.steps
        return is_point and self.at.validated < step

    def _finished(self) -> bool:
        at, patience = self.at, self.schedule.patience
        if patience and at.curve and self._best() not in at.curve[-patience:]:
            return True
        return at.validated == self.steps

    def _advance(self, batches: Iterator[Batch], stop: threading.Event) -> None:
        """Take steps until something is due, and only then wait for their readings."""
        at, readings = self.at, []
        for pairs in batches:
            readings.append(self.step(pairs, at.step))
            at.step += 1
            at.replayed_steps += self.step.replayed
            at.compiled_steps += self.step.compiled is not None
            due = at.step % self.schedule.checkpoint_every == 0 or self._validation_is_due()
            if due or stop.is_set() or len(readings) == UNREAD_STEPS:
                break
        for step, values in enumerate(torch.stack(readings).tolist(), at.step - len(readings) + 1):
            reading = Reading(*values)
            at.health.follow(reading, step)
            at.loss_sum += reading.loss
            at.loss_count += 1

    def _add_curve_point(self, stop: threading.Event) -> None:
        """A stop cuts the validation short, and leaves it for the next sitting."""
        at, errors = self.at, []
        with closing(self._validation_errors()) as coming:
            while not stop.is_set() and (error := next(coming, None)) is not None:
                errors.append(error)
        if stop.is_set():
            return
        at.validated, error = at.step, fmean(errors)
        if math.isfinite(error):  # in a spike that passes, it need not be
            values = (at.step, at.loss_sum / at.loss_count, error)
            at.curve.append(dict(zip(self.columns, values, strict=True)))
            at.loss_sum, at.loss_count = 0.0, 0
            if self.schedule.patience and self._best() is at.curve[-1]:
                self.state["best"].load_state_dict(self.model.network.state_dict())
        if self._finished() and not self._ends_well(error):
            why = f"it ends with a validation error of {error:.3g} {self.model.card.units}"
            raise Diverged(at.health.since or at.step, why)

    def _is_healthy(self) -> bool:
        """No reading shows yet what the last update did, so the next step is tried."""
        pairs = self.sampler.batch(self.at.step).moved(lambda tensor: tensor.to(self.device))
        reading = Reading(*self.step.trial(pairs, self.at.step).tolist())
        return bool(reading.finite) and not self.at.health.is_wild(reading.error, reading.trivial)

    def _ends_well(self, error: float) -> bool:
        if self.objective.samples:
            return math.isfinite(error) and self._is_healthy()
        scale = self.model.card.scale
        return not self.at.health.is_wild(error / scale, self.input_error() / scale)

    def fit(self, checkpoint: Checkpoint) -> Position:
        """Train to the end, from the checkpoint if there is one."""
        extend_to = self.steps if self.schedule.extendable else None
        at = self.at = checkpoint.restore(self.state, extend_to)
        if at.compiled_steps < at.step:
            self.step.stop_compiling()  # a resumed run keeps its mode
        began, saved, every = time.monotonic() - at.seconds, at.step, self.schedule.checkpoint_every
        batches = self.sampler.batches(range(at.step, self.steps), self.device)
        batches = progress(batches, checkpoint.path.stem, self.steps, at.step)
        with _stop_requests() as stop:
            while not self._finished():
                if not self._validation_is_due():
                    self._advance(batches, stop)
                if self._validation_is_due():
                    self._add_curve_point(stop)
                at.seconds, stops = time.monotonic() - began, stop.is_set()
                due = stops or at.step // every > saved // every
                if self._finished() or (due and not at.health.since and self._is_healthy()):
                    checkpoint.save(self.state, at)
                    saved = at.step
                if stops and saved == at.step:
                    raise QuietscanError(
                        f"stopped and saved after step {at.step}; run again to go on"
                    )
                if stops:
                    raise QuietscanError(
                        f"stopped after step {at.step}, in a spike of the error that is not "
                        f"saved; run again to go on from step {saved}"
                    )
        if self.schedule.patience:
            self.model.network.load_state_dict(self.state["best"].state_dict())
            kept = {"steps": int(self._best()["step"])}
            self.model.card = self.model.card.model_copy(update=kept)
        return at
