"""The parameters of the sets of photographs, and the names under which they are reported."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from quietscan.arguments import Settings
from quietscan.data.stack import Split

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Side = Annotated[int, Field(ge=32)]

# The paper's sets, in the order of its tables.
TITLES = {
    "div2k": "DIV2K",
    "flickr2k": "Flickr2K",
    "cbsd68": "CBSD68",
    "kodak24": "Kodak24",
    "mcmaster": "McMaster",
    "urban100": "Urban100",
    "aid": "AID",
    "dota": "DOTA",
    "whu-rs19": "WHU-RS19",
}
# Parts of a manifest's `source`.
OWN = "own images"
CROPPED = ", centre only"
IN_PLACE_OF = ", in place of "

CLASSIFIED = "own-scene"  # the test set that holds a user's image for Table 3


class PhotoSet(Settings):
    """`shares` divides the scenes. `sample` draws so many images; `tile` cuts larger ones."""

    shares: dict[Split, PositiveFloat] = Field(default={"test": 1.0}, min_length=1)
    sample: PositiveInt | None = None
    tile: Side | None = None


class StandIn(Settings):
    """One scene, from files of scikit-image or below `packaged`, or generated with this side."""

    replaces: Name
    split: Split = "test"
    skimage: list[str] = Field(default=[])
    packaged: list[str] = Field(default=[])
    generated: Side | None = None
    crop: Side | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.skimage, self.packaged, self.generated))) != 1:
            raise ValueError("give exactly one of skimage, packaged and generated")
        return self


class PhotoScale(Settings):
    """`limits` caps the images of each set and split; `crop` the side of those not trained on."""

    limits: dict[Split, PositiveInt] = Field(default={})
    crop: Side | None = None
    stand_ins: dict[Name, StandIn] = Field(default={})


Domain = dict[Name, PhotoSet]
