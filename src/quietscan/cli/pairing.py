"""Which test image belongs to which reference."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.io.ct import volume_stem
from quietscan.io.dicom_files import Dicom
from quietscan.io.inputs import Inputs
from quietscan.io.photo_files import Photo
from quietscan.io.scan import Place, Scan
from quietscan.io.series import shifted

SAME_PLACE_MM = 0.05


@dataclass(frozen=True, eq=False)
class Member:
    """A photograph, or one slice of a scan."""

    name: Path
    source: Scan | Photo
    index: int = 0
    place: Place | None = None

    def __str__(self) -> str:
        if self.place is None:
            return self.source.file.label
        where = f"at {self.place.position:.2f} mm" if self.place.plane else str(self.index)
        return f"{self.source.file.label}, slice {where}"

    @property
    def phase(self) -> tuple:
        return self.place.phase if self.place else ()

    @property
    def family(self) -> Path:
        """DICOM files are named at will, and other files may change their extension."""
        if isinstance(self.source, Dicom):
            return self.name.parent
        return self.name.with_name(volume_stem(self.name.name) or self.name.stem)

    @property
    def series(self) -> tuple:
        """One folder of DICOM files may hold many."""
        if isinstance(self.source, Dicom):
            frame = self.source.frames[self.index]
            return self.family, frame.patient_id, frame.study, frame.series
        return (self.name,)


def members_of(inputs: Inputs) -> list[Member]:
    slices = [
        Member(name, scan, index, place)
        for name, scan in inputs.scans.items()
        for index, place in enumerate(scan.places)
    ]
    return slices + [Member(name, photo) for name, photo in inputs.photos.items()]


def _meeting(
    references: list[Member], tests: list[Member], key: Callable[[Member], object]
) -> Iterator[tuple[Member, Member]]:
    """The pairs that share a key, a format and a place, where there is no doubt."""

    def spot(member: Member, step: int = 0) -> tuple:
        place = member.place
        where = place and (place.plane, round(place.position / SAME_PLACE_MM) + step)
        return key(member), member.source.format, where

    spots: tuple[dict[tuple, list[Member]], ...] = defaultdict(list), defaultdict(list)
    for side, members in zip(spots, (references, tests), strict=True):
        for member in members:
            side[spot(member)].append(member)
    for here, ours in spots[0].items():
        near = (here, spot(ours[0], -1), spot(ours[0], 1))  # rounding may part equal places
        theirs = next((spots[1].pop(at) for at in near if at in spots[1]), [])
        # Time points in one file share their place, and come in the same order.
        if len(ours) == len(theirs) and all(len({m.name for m in s}) == 1 for s in (ours, theirs)):
            yield from zip(ours, theirs, strict=True)


def pair(reference: Inputs, test: Inputs) -> list[tuple[Member, Member]]:
    """Every image with its partner, or an error: a mean over only some would mislead."""
    sides = members_of(reference), members_of(test)
    formats = [" and ".join(sorted({m.source.format for m in side})) for side in sides]
    if formats[0] != formats[1]:
        raise QuietscanError(
            f"{reference.path} holds {formats[0]} and {test.path} {formats[1]}: "
            "give both in the same format"
        )
    keys: list[Callable[[Member], object]] = [
        lambda m: (m.name, m.phase),
        lambda m: (m.family, m.phase),
        lambda m: m.name,
        lambda m: m.family,
    ]
    if not (reference.path.is_dir() and test.path.is_dir()):
        keys += [lambda m: m.phase, lambda m: None]
    pairs: list[tuple[Member, Member]] = []
    for key in keys:
        pairs += _meeting(*sides, key)
        met = {member for both in pairs for member in both}
        sides = [m for m in sides[0] if m not in met], [m for m in sides[1] if m not in met]
    for alone, other in zip(sides, (test, reference), strict=True):
        if alone:
            more = f" and {len(alone) - 1} more" if alone[1:] else ""
            raise QuietscanError(
                f"no partner in {other.path} for {alone[0]}{more}: "
                "give both sides the same files and slice positions"
            )
    for ours, theirs in pairs:
        if ours.place and theirs.place:
            check_shapes(ours, theirs, ours.place.shape, theirs.place.shape)
            spacings = zip(ours.place.pixel_mm or (), theirs.place.pixel_mm or (), strict=True)
            if not all(math.isclose(*mm, rel_tol=1e-3) for mm in spacings):
                raise QuietscanError(f"{theirs} has another pixel size than {ours}: resample one")
            if (mm := ours.place.pixel_mm) and shifted(ours.place.corner, theirs.place.corner, mm):
                raise QuietscanError(f"{theirs} is shifted or flipped against {ours}: resample one")
    return pairs


def check_shapes(ours: Member, theirs: Member, *shapes: tuple[int, ...]) -> None:
    if shapes[0] != shapes[1]:
        sizes = [" x ".join(map(str, shape)) for shape in shapes]
        raise QuietscanError(f"{theirs} is {sizes[1]}, but {ours} is {sizes[0]}: give equal sizes")
