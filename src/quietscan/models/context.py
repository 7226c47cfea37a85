"""All that a network may be told about its images, besides their pixels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from torch import Tensor

from quietscan.physics.projections import Projections


class Tensors:
    """A dataclass whose tensors, however deep, can all be moved at once."""

    def moved(self, move: Callable[[Tensor], Tensor]) -> Self:
        return _moved(self, move)


def _moved(value: Any, move: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(value, Tensor):
        return move(value)
    fields = vars(value) if isinstance(value, Tensors | Projections) else {}
    return replace(value, **{k: _moved(v, move) for k, v in fields.items()}) if fields else value


@dataclass(frozen=True)
class Context(Tensors):
    """A network whose `takes` names one of these is called with it as its second argument.

    `dose` (batch,) is a fraction of the full dose, `sigma` (batch,) the noise's deviation as a
    fraction of white, and `projections` what the noisy images were reconstructed from.
    """

    dose: Tensor | None = None
    sigma: Tensor | None = None
    projections: Projections | None = None
