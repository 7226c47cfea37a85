"""Where each data set is: the user's own copy, or the download."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from quietscan import params
from quietscan.arguments import Settings
from quietscan.data.own import archives_in, given_path
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.errors import QuietscanError
from quietscan.layout import Layout

# No stage's output, since DVC deletes those before it runs the stage and copies them to its cache.
DOWNLOADS = Path("data", "downloads")
Checksum = Annotated[str, Field(pattern=r"^(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$")]
Reconstruction = Literal["3mm B30", "3mm D45", "1mm B30", "1mm D45"]


class Source(Settings):
    """How a scale takes one data set. docs/datasets.md explains each key."""

    mirror: Annotated[str, Field(pattern=r"^https?://")] | None = None
    checksums: dict[str, Checksum] = Field(default={})
    images: PositiveInt | None = None
    patients: PositiveInt | None = None
    projections: NonNegativeInt = 0
    reconstruction: Reconstruction = "3mm B30"


def source(layout: Layout, name: str) -> Source | None:
    """None if the scale does not use the set."""
    return params.read(f"scales.{layout.scale}.sources", dict[str, Source], {}).get(name)


def given(name: str) -> Path | None:
    """The folder or archive that the user gave in the set's place."""
    cohort = CATALOGUE[name].cohort
    return given_path("scans", cohort) if cohort else given_path("datasets", name)


def is_own(layout: Layout, name: str) -> bool:
    return given(name) is not None


def opened(path: Path) -> Path:
    """The folder to read for a user's path: itself, or where its archives are unpacked."""
    if not (archives := archives_in(path)):
        return path
    states = [(str(a.resolve()), a.stat().st_size, a.stat().st_mtime_ns) for a in archives]
    return DOWNLOADS / "unpacked" / hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def fetched(folder: Path, stage: str) -> Path:
    if not folder.is_dir():
        raise QuietscanError(f"{folder} is missing: run `dvc repro --force --single-item {stage}`")
    return folder


def locate(layout: Layout, name: str) -> Path | None:
    """The unpacked set. None if the scale does not use it, or if it is gated and absent."""
    entry = CATALOGUE[name]
    if own := given(name):
        folder = opened(own)
    elif source(layout, name) and entry.route != "gated":
        folder = DOWNLOADS / name
    else:
        return None
    fetched(folder, f"fetch@{entry.cohort}" if entry.cohort else "fetch-photos")
    clean = (path for path in sorted(folder.rglob(entry.inside or "-")) if path.is_dir())
    return next(clean, folder) if entry.inside else folder
