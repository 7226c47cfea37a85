"""The parameters of a training run."""

import json
import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from quietscan.arguments import Settings

Beta = Annotated[float, Field(ge=0, lt=1)]
LENGTH_KEYS = ("schedule.steps", "schedule.epochs")  # of an identity


class Schedule(Settings):
    """Without `patch`, whole images. `halve_every` (epochs) takes the place of `decay`.

    With `patience`, training stops after that many curve points without a new best validation
    error, and keeps the best weights. `capture` replays each step as one CUDA graph, which changes
    no number. `compile` compiles the network's repeated blocks, which then round differently.
    """

    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None
    batch: PositiveInt
    patch: PositiveInt | None = None
    augment: bool = False
    learning_rate: PositiveFloat
    betas: tuple[Beta, Beta]
    fan_in_power: Annotated[float, Field(ge=0, le=1)] = 0
    warmup: NonNegativeInt = 0
    decay: Literal["cosine", "none"] = "cosine"
    halve_every: PositiveInt | None = None
    clip: PositiveFloat | None = None
    mixed_precision: bool = False
    capture: bool = True
    compile: bool = False
    curve_points: PositiveInt
    validation_images: PositiveInt = 16
    validate_whole: bool = False
    patience: PositiveInt | None = None
    checkpoint_every: PositiveInt

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        return self

    @property
    def whole_images(self) -> bool:
        return self.patch is None and not self.augment

    @property
    def extendable(self) -> bool:
        """Whether a longer training passes through the same weights as this one."""
        return bool(self.halve_every or self.decay == "none") and not self.patience

    def for_validation(self) -> Self:
        whole = {"patch": None, "augment": False, "batch": min(self.batch, self.validation_images)}
        return self.model_copy(update=whole if self.validate_whole else {})

    def total_steps(self, images: int) -> int:
        return self.steps or math.ceil((self.epochs or 0) * images / self.batch)

    def rate(self, step: int, images: int) -> float:
        """The learning rate of `step`, counted from 0."""
        if self.halve_every:
            decay = 0.5 ** (step * self.batch // images // self.halve_every)
        elif self.decay == "none":
            decay = 1.0
        else:
            decay = (1 + math.cos(math.pi * step / self.total_steps(images))) / 2
        return self.learning_rate * decay * min(1, (step + 1) / (self.warmup + 1))


class Recipe(Settings):
    """All that params.yaml says about one training."""

    seed: int
    model: str
    data: str
    sigma: float | None = None
    network: dict[str, Any]
    objective: dict[str, Any]
    schedule: Schedule

    def identity(self) -> dict[str, str]:
        """All in the recipe that can change the weights, under dotted keys."""
        unused = {"checkpoint_every", "capture"}
        if not self.schedule.patience:  # only early stopping acts on the validation
            unused |= {"curve_points", "validation_images", "validate_whole"}
        values = self.model_dump(exclude={"network": {"checkpoint"}, "schedule": unused})
        values["data.name"] = values.pop("data")  # which seeds the batches, whatever the set holds
        for group in ("network", "objective", "schedule"):
            values |= {f"{group}.{name}": value for name, value in values.pop(group).items()}
        return {name: json.dumps(value, sort_keys=True) for name, value in values.items()}
