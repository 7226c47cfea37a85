"""The parts that a data set is downloaded in, and which of them are finished."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from quietscan.data.sources import ldct
from quietscan.data.sources.catalogue import AAPM_SLICES, CATALOGUE, File
from quietscan.data.sources.settings import Address, Source
from quietscan.errors import QuietscanError
from quietscan.physics.geometry import Geometry

# No stage's output, since DVC deletes those before it runs the stage and copies them to its cache.
DOWNLOADS = Path("data", "downloads")
REBINNED = "rebinned"
AT_ONCE = 4  # parts in flight
RAW_AT_ONCE = 3  # and of projections, which take gigabytes until they are rebinned


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Lowering:
    """How a low dose is simulated from the full one."""

    dose: float
    electronic_variance: float
    seed: int


@dataclass(frozen=True)
class Rebinning:
    """All that decides the sinograms of a series of projections. `code` is a hash."""

    geometry: Geometry
    thickness_mm: float
    lowering: Lowering | None = None
    code: str = ""

    @property
    def facts(self) -> dict[str, Any]:
        fan = self.geometry.model_dump(exclude={"size", "kernel"})  # which only the images have
        lowering = vars(self.lowering) if self.lowering else {}
        return fan | lowering | {"thickness_mm": self.thickness_mm, "code": self.code}


@dataclass(frozen=True)
class Copy:
    """A part as one address has it. `remote` is a file's name, a dose or a series UID."""

    address: Address
    remote: str
    checksum: str | None = None
    files: int | None = None


@dataclass(frozen=True)
class Part:
    """One transfer, which becomes one folder, whichever of its `copies` it comes from."""

    set: str
    name: str
    download: float  # bytes, roughly
    unpacked: float  # those that stay on the disk
    copies: tuple[Copy, ...]
    files: int | None = None  # as published
    pin: ldct.Pin | None = None
    rebinning: Rebinning | None = None  # then the sinograms stay, in place of the files
    slices: int = 0  # about how many of them

    @property
    def label(self) -> str:
        return f"{CATALOGUE[self.set].title} {self.name}"

    @property
    def place(self) -> Path:
        """Where it and its like are kept. Slices that were rebinned otherwise lie elsewhere."""
        if self.rebinning:
            return Path(REBINNED, self.set, short_hash(self.rebinning.facts))
        return Path(self.set)

    @property
    def folder(self) -> Path:
        return DOWNLOADS / self.place / self.name

    @property
    def receipt(self) -> Path:
        return DOWNLOADS / "receipts" / self.place / f"{self.name}.json"

    @property
    def scratch(self) -> Path:
        """The same for any rebinning, since the raw files are."""
        return DOWNLOADS / "partial" / self.set / self.name


def visible_files(folder: Path) -> list[Path]:
    """Hidden files are passed over, since file managers leave them everywhere."""
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file())


def contents(folder: Path) -> dict[str, int]:
    sizes = [file.stat().st_size for file in visible_files(folder)]
    return {"files": len(sizes), "bytes": sum(sizes)}


def is_whole(folder: Path, receipt: Path) -> bool:
    """Whether `folder` still holds all that it did when it was verified."""
    if not (folder.is_dir() and receipt.is_file()):
        return False
    return contents(folder).items() <= json.loads(receipt.read_bytes()).items()


def addresses(name: str, source: Source) -> tuple[Address, ...]:
    entry = CATALOGUE[name]
    if source.mirror:
        return (Address(url=source.mirror, via="nbia"),)
    for address in source.addresses:
        if (address.file or address.checksum) and len(entry.files) != 1:
            fault = "only a set of one archive takes `file` or `checksum`; remove them"
        elif address.file and not (address.checksum or entry.files[0].images):
            fault = f"nothing else could check {address.file}; give its `checksum`"
        elif address.on_hub and entry.route != "files":
            fault = "only photographs can come from an hf:// address; remove it"
        else:
            continue
        raise QuietscanError(f"sources.{name}.addresses, {address.url}: {fault}")
    return tuple(source.addresses) or entry.addresses


def _series(name: str, source: Source, pin: ldct.Pin) -> Part:
    copies = tuple(Copy(address, pin.uid, None, pin.files) for address in addresses(name, source))
    return Part(name, f"{pin.patient}/{pin.kind}", pin.size, pin.size, copies, pin.files, pin)


def projection_parts(
    name: str, source: Source, patients: Iterable[str], rebinning: Rebinning
) -> list[Part]:
    pins = ldct.pins(name)
    made: list[Part] = []
    kinds = ["full-projections"] if rebinning.lowering else ["full-projections", "low-projections"]
    slice_bytes = 8 * rebinning.geometry.views * rebinning.geometry.detectors / len(kinds)
    for patient in sorted(patients):
        slices = ldct.slices_in(pins[patient], rebinning.thickness_mm)
        kept = slices * slice_bytes
        raw = (_series(name, source, pins[patient][kind]) for kind in kinds)
        made += (replace(part, unpacked=kept, rebinning=rebinning, slices=slices) for part in raw)
    return made


def _copy(file: File, address: Address, source: Source) -> Copy:
    remote = address.file or file.name
    if own := address.checksum or source.checksums.get(remote):
        return Copy(address, remote, own)
    return Copy(address, remote, file.checksum if remote == file.name else None, file.images)


def parts(name: str, source: Source) -> list[Part]:
    """Of LDCT, the images."""
    entry = CATALOGUE[name]
    if entry.route == "tcia":
        patients = [*ldct.pins(name).values()][: source.patients]
        images = (pin for own in patients for kind, pin in own.items() if kind.endswith("images"))
        return [_series(name, source, pin) for pin in images]
    growth, listed = 1.0, {file.name: file for file in entry.files}
    if entry.route == "box":
        slices = AAPM_SLICES[source.reconstruction[:3]]
        growth = slices / AAPM_SLICES["3mm"]
        listed = {
            f"{source.reconstruction}/{d}": File(d, None, slices) for d in ("full", "quarter")
        }
    return [
        Part(
            name,
            folder,
            growth * entry.download / len(listed),
            growth * entry.unpacked / len(listed),
            tuple(_copy(file, address, source) for address in addresses(name, source)),
            file.images,
        )
        for folder, file in listed.items()
    ]


def is_finished(part: Part) -> bool:
    """One that was accepted under another checksum, as from a small mirror, is not this part."""
    if not is_whole(part.folder, part.receipt):
        return False
    receipt = json.loads(part.receipt.read_bytes())
    if part.pin:
        return receipt["from"] == part.pin.uid and (
            bool(part.rebinning) or receipt["files"] == part.files
        )
    checksums = None, receipt["download"], receipt["checked"]
    if named := [copy for copy in part.copies if copy.remote == receipt["from"]]:
        return any(c.checksum in checksums and c.files in (None, receipt["files"]) for c in named)
    return receipt["files"] == part.files  # from an address that is no longer listed


def pending(wanted: Iterable[Part]) -> list[Part]:
    return [part for part in wanted if not is_finished(part)]
