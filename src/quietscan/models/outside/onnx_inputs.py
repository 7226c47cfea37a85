"""What an ONNX model's inputs mean, read from their names and shapes."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from quietscan.errors import QuietscanError

TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}
TOLD = {  # the names of a second input
    "dose": r"dose(_?(level|fraction|map))?",
    "sigma": r"((noise_?)?sigma|noise_?(level|std|map))(_?map)?",
}


@dataclass(frozen=True)
class Port:
    """An input. Its `shape` has None where any length will do."""

    name: str
    dtype: type
    shape: tuple[int | None, ...]

    def __str__(self) -> str:
        return f"{self.name!r} ({', '.join(str(length or 'any') for length in self.shape)})"

    def meaning(self) -> str | None:
        name = self.name.lower().removesuffix(":0")  # as TensorFlow ends it
        return next((k for k, pattern in TOLD.items() if re.fullmatch(pattern, name)), None)


def _port(argument: Any) -> Port:
    if argument.type not in TYPES:
        raise QuietscanError(
            f"its input {argument.name!r} is {argument.type}: export it with floating-point inputs"
        )
    shape = tuple(n if isinstance(n, int) and n > 0 else None for n in argument.shape)
    return Port(argument.name, TYPES[argument.type], shape)


class Inputs:
    """An image, with its channels first or last, and perhaps its noise or its dose."""

    def __init__(self, arguments: list[Any]) -> None:
        ports = [_port(argument) for argument in arguments]
        told = [port for port in ports if port.meaning()] if len(ports) == 2 else []
        if len(ports) - len(told) != 1:
            raise QuietscanError(
                f"has the inputs {', '.join(map(str, ports)) or 'none'}: export it with one for "
                "the image, and at most one more, named 'sigma' or 'dose'"
            )
        (self.image,) = (port for port in ports if port not in told)
        self.told = told[0] if told else None
        shape = self.image.shape
        axes = [axis for axis in (1, 3) if len(shape) == 4 and shape[axis] in (1, 3)]
        if len(axes) != 1:
            raise QuietscanError(
                f"its input {self.image} does not show where the channels are: export it as "
                "(batch, channels, height, width), with 1 channel for CT or 3 for photographs"
            )
        self.channel_axis = axes[0]
        self.colours = 1 if shape[self.channel_axis] == 1 else 3
        self.sides = shape[2:] if self.channel_axis == 1 else shape[1:3]

    def feed(self, image: np.ndarray, value: float) -> dict[str, np.ndarray]:
        """For one image (channels, H, W). A fixed batch is filled with copies of it."""
        batch = np.moveaxis(image[None], 1, self.channel_axis).repeat(self.image.shape[0] or 1, 0)
        feed: dict[str, np.ndarray] = {self.image.name: batch.astype(self.image.dtype, "C")}
        if self.told:  # one number, or a map of the image's size
            free = [len(batch), *[1] * len(self.told.shape)]
            if len(self.told.shape) == 4:
                free = [1 if k == self.channel_axis else n for k, n in enumerate(batch.shape)]
            shape = [fixed or n for fixed, n in zip(self.told.shape, free, strict=False)]
            feed[self.told.name] = np.full(shape, value, self.told.dtype)
        return feed
