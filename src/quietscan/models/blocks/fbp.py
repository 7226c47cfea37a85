"""Filtered back-projection as a layer."""

from torch import Tensor

from quietscan.models.weights import SCALES
from quietscan.physics.projections import Projections
from quietscan.physics.units import LOWEST_HU


def to_image(sinograms: Tensor, projections: Projections) -> Tensor:
    """Images in a network's units, with the floor that every stored image has."""
    return projections.reconstruct(sinograms).clamp_min(LOWEST_HU) / SCALES["HU"]
