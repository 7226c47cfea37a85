"""A network from elsewhere, in the form of one of ours."""

import math

import torch
from torch import Tensor, nn

from quietscan.errors import QuietscanError
from quietscan.models.context import Context
from quietscan.models.weights import Card, Denoiser, apply_network
from quietscan.physics.projections import Projections

ValueRange = tuple[float, float]
UNLIMITED = (-math.inf, math.inf)


def range_of(card: Card) -> ValueRange:
    """The values that the network sees as 0 and 1."""
    return card.offset, card.offset + card.scale


def outside_card(
    model: str, arguments: dict, colours: int, value_range: ValueRange | None, sigma: float | None
) -> Card:
    """One channel is CT in HU, and three are a photograph in grey levels."""
    if value_range is None:
        example = [-1024, 3071] if colours == 1 else [0, 255]
        raise QuietscanError(
            "does not say which values it expects: give those that it sees as 0 and 1, such as "
            f"--range {example[0]} {example[1]} in a command, or `range: {example}` in params.yaml"
        )
    low, high = value_range
    if not 0 < high - low < math.inf:
        raise QuietscanError(f"the range {low:g} {high:g} must be two finite values, LOW first")
    return Card(
        model=model,
        arguments=arguments,
        units="HU" if colours == 1 else "RGB",
        offset=low,
        scale=high - low,
        sigma=sigma,
    )


class OutsideDenoiser(Denoiser):
    """`network` sees no value beyond `limits`, which are on its own scale.

    What a pixel has beyond them is added back afterwards, so that bone keeps its values.
    """

    def __init__(self, card: Card, network: nn.Module, limits: ValueRange = UNLIMITED) -> None:
        nn.Module.__init__(self)  # Denoiser's own would build a network from the card
        self.card, self.network, self.limits = card, network, limits
        if limits != UNLIMITED:
            ends = zip(("below", "above"), limits, strict=True)
            beyond = " and ".join(
                f"{side} {round(card.offset + end * card.scale)}"
                for side, end in ends
                if math.isfinite(end)
            )
            self.note(f"values {beyond} HU are outside its range, and keep their noise")

    def note(self, text: str) -> None:
        self.card = self.card.model_copy(update={"notes": [*self.card.notes, text]})

    def restore(self, x: Tensor, context: Context) -> Tensor:
        return apply_network(self.network, x, context)

    def forward(
        self, images: Tensor, dose: Tensor | None = None, projections: Projections | None = None
    ) -> Tensor:
        card, x, sigma = self.card, self.normalise(images), None
        if card.sigma is not None:
            sigma = torch.full((len(x),), card.sigma / card.scale, device=x.device)
        seen = x.clamp(*self.limits)
        return (self.restore(seen, Context(dose, sigma)) + (x - seen)) * card.scale + card.offset
