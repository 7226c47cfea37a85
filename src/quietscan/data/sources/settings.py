"""What params.yaml says about a data set."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from quietscan.arguments import Settings

Checksum = Annotated[str, Field(pattern=r"^(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$")]


class Source(Settings):
    """How a scale takes one data set. docs/datasets.md explains each key."""

    mirror: Annotated[str, Field(pattern=r"^https?://")] | None = None
    checksums: dict[str, Checksum] = Field(default={})
    megabytes: PositiveFloat | None = None
    timeout_s: PositiveFloat = 120
    tries: PositiveInt = 5
    patients: PositiveInt | None = None
    projections: NonNegativeInt = 0
    reconstruction: Literal["3mm B30", "3mm D45", "1mm B30", "1mm D45"] = "3mm B30"
