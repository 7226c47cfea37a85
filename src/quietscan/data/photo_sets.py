"""The parameters of the sets of photographs, and the names under which they are reported."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from quietscan.arguments import Settings, require_known
from quietscan.data.sources.catalogue import CATALOGUE, PHOTOS
from quietscan.data.stack import Split

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Side = Annotated[int, Field(ge=32)]

TITLES = {name: CATALOGUE[name].title for name in PHOTOS}
CROPPED = " (centre only)"  # ends a manifest's `source`
CLASSIFIED = "own-scene"  # the test set that holds a user's image for Table 3


def in_place_of(name: str) -> str:
    """The remark in the `source` of a stand-in for the paper's set `name`."""
    return f" (in place of {TITLES[name]})"


def role(name: str, source: str) -> str:
    """Which of the paper's sets the set `name` is or replaces."""
    return next((paper for paper in TITLES if in_place_of(paper) in source), name)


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

    @model_validator(mode="after")
    def _honest_names(self) -> Self:
        require_known((entry.replaces for entry in self.stand_ins.values()), TITLES, "set")
        for name in self.stand_ins:
            if name.lower() in (*TITLES, CLASSIFIED):
                raise ValueError(f"a stand-in cannot be called {name}: name it after its images")
        return self


Domain = dict[Name, PhotoSet]
