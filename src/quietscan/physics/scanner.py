"""The scanner whose noise is simulated."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Kernel = Literal["ramp", "sharp", "body", "smooth"]

# The Siemens scanner of the Mayo data.
SOURCE_MM = 595.0
DETECTOR_MM = 1085.6
WATER_PER_MM = 0.0192


class Scanner(BaseModel):
    """A scan protocol at full dose. Its noise grows as `detectors` / √(`views` · `photons`).

    The distances and the cell count are those of the Siemens scanner of the Mayo data. The
    electronic variance is usual in published simulations, and the bowtie's depth spans the flux map
    of Zeng et al. (2015). Its width and the exposure control are our assumptions.

    `photons` gives public slices the PSNR that ldct-benchmark reports for Mayo's low doses, in its
    windows. The abdomen's is the default; tests/physics/test_dose.py lists its slices.

        Anatomy  Slices  Dose  photons  kernel  Published  Simulated  Added noise
        abdomen  17      25%   1.1e6    body    29.1 dB    29.1 dB    22 HU
        chest    4       10%   4e5      sharp   18.1 dB    18.4 dB    229 HU
        head     3       25%   1.2e7    body    30.9 dB    30.7 dB    4 HU
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    photons: float = Field(default=1.1e6, ge=1e2, le=1e12)
    """Sent along the central ray of one view, for a patient as thick as 300 mm of water."""
    electronic_variance: float = Field(default=10.0, ge=0, le=1e6)
    """Of one reading, in photons squared."""
    exposure_control: float = Field(default=0.5, ge=0, le=1)
    """The power of a view's attenuation that the tube current follows; 0 is a fixed current."""
    bowtie: float = Field(default=0.08, gt=0, le=1)
    """Flux at the edge of the fan, as a share of that at its centre; 1 is no bowtie filter."""
    kernel: Kernel = "body"
    views: int = Field(default=720, ge=4, le=10_000)
    detectors: int = Field(default=736, ge=8, le=10_000)
    """Cells across the field of view."""
    field_mm: float = Field(default=500.0, gt=0)
    """Diameter of the field of view."""
    source_mm: float = Field(default=SOURCE_MM, gt=0)
    """Source to the axis of rotation."""
    detector_mm: float = Field(default=DETECTOR_MM, gt=0)
    """Source to detector."""

    @model_validator(mode="after")
    def _check_distances(self) -> Self:
        if not self.field_mm / 2 < self.source_mm <= self.detector_mm:
            raise ValueError("source_mm must lie between half of field_mm and detector_mm")
        return self
