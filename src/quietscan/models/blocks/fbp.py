"""Filtered back-projection as a layer."""

from torch import Tensor

from quietscan.data.stack import Stack
from quietscan.models.weights import SCALES
from quietscan.physics.projections import Projections


def to_image(sinograms: Tensor, projections: Projections) -> Tensor:
    """Images in a network's units, with the floor that every stored image has."""
    return projections.reconstruct(sinograms).clamp_min(Stack.limits[0]) / SCALES["HU"]
