"""How a set of sinograms was measured and is reconstructed."""

from pydantic import BaseModel, PositiveFloat, PositiveInt

from quietscan.physics.scanner import DETECTOR_MM, SOURCE_MM, WATER_PER_MM, Kernel


class Geometry(BaseModel, frozen=True):
    """A full turn on a flat detector, as in `FanBeam`, and images of `size` x `size` pixels."""

    size: PositiveInt
    views: PositiveInt
    detectors: PositiveInt
    pitch_mm: PositiveFloat
    source_mm: PositiveFloat = SOURCE_MM
    detector_mm: PositiveFloat = DETECTOR_MM
    kernel: Kernel = "body"
    water_per_mm: PositiveFloat = WATER_PER_MM
