"""What params.yaml says about a data set."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from quietscan.arguments import Settings

Checksum = Annotated[str, Field(pattern=r"^(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$")]


class Address(Settings):
    """One place that has a set. A set of one archive may have another `file` and check there."""

    url: Annotated[str, Field(pattern=r"^(https?://|hf://[^/]+/[^/]+)")]
    file: str | None = None
    checksum: Checksum | None = None
    via: Literal["idc", "nbia"] = "idc"  # which of LDCT's two services answers there

    @property
    def on_hub(self) -> bool:
        return self.url.startswith("hf://")


class Source(Settings):
    """How a scale takes one data set. docs/data.md explains each key."""

    addresses: list[Address] = Field(default=[])
    mirror: Annotated[str, Field(pattern=r"^https?://")] | None = None
    checksums: dict[str, Checksum] = Field(default={})
    megabytes: PositiveFloat | None = None
    timeout_s: PositiveFloat = 120
    tries: PositiveInt = 15
    patients: PositiveInt | None = None
    projections: NonNegativeInt = 0
    leave_out: list[Annotated[str, Field(pattern=r"^[CL]\d{3}$")]] = Field(default=[])
    reconstruction: Literal["3mm B30", "3mm D45", "1mm B30", "1mm D45"] = "3mm B30"

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.mirror and self.addresses:
            raise ValueError("give `mirror` or `addresses`, not both")
        return self
