"""The parts that a data set is downloaded in, and which of them are finished."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

from quietscan.data.sources.catalogue import AAPM_SLICES, CATALOGUE, MB
from quietscan.data.sources.settings import Source

# No stage's output, since DVC deletes those before it runs the stage and copies them to its cache.
DOWNLOADS = Path("data", "downloads")
PINS = Path(__file__).with_name("ldct.csv")
LDCT_LETTERS = {"ldct-abdomen": "L", "ldct-chest": "C", "ldct-head": "N"}


@dataclass(frozen=True)
class Part:
    """One transfer, which becomes one folder. `remote` is a file's name, a dose or a series UID."""

    set: str
    name: str
    remote: str
    download: float  # bytes, roughly
    unpacked: float
    checksum: str | None = None
    files: int | None = None

    @property
    def label(self) -> str:
        return f"{CATALOGUE[self.set].title} {self.name}"

    @property
    def folder(self) -> Path:
        return DOWNLOADS / self.set / self.name

    @property
    def receipt(self) -> Path:
        return DOWNLOADS / "receipts" / self.set / f"{self.name}.json"

    @property
    def scratch(self) -> Path:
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


def _series(name: str, source: Source) -> list[Part]:
    with PINS.open(encoding="utf-8") as file:
        rows = csv.DictReader(line for line in file if not line.startswith("#"))
        pins = [row for row in rows if row["patient"].startswith(LDCT_LETTERS[name])]
    patients = sorted({row["patient"] for row in pins})[: source.patients]
    wanted = {"images": patients, "projections": patients[: source.projections]}
    return [
        Part(name, f"{r['patient']}/{r['kind']}", r["uid"], size, size, files=int(r["files"]))
        for r in pins
        if r["patient"] in wanted[r["kind"].partition("-")[2]]
        for size in [float(r["megabytes"]) * MB]
    ]


def parts(name: str, source: Source) -> list[Part]:
    entry = CATALOGUE[name]
    if entry.route == "tcia":
        return _series(name, source)
    growth = 1.0
    listed = [(f.name, f.name, f.checksum, f.images) for f in entry.files]
    if entry.route == "box":
        slices = AAPM_SLICES[source.reconstruction[:3]]
        growth = slices / AAPM_SLICES["3mm"]
        listed = [(f"{source.reconstruction}/{d}", d, None, slices) for d in ("full", "quarter")]
    return [
        Part(
            name,
            folder,
            remote,
            growth * entry.download / len(listed),
            growth * entry.unpacked / len(listed),
            source.checksums.get(remote, checksum),
            None if remote in source.checksums else files,
        )
        for folder, remote, checksum, files in listed
    ]


def _is_finished(part: Part) -> bool:
    """One that was accepted under another checksum, as from a small mirror, is not this part."""
    if not is_whole(part.folder, part.receipt):
        return False
    receipt = json.loads(part.receipt.read_bytes())
    checksums = None, receipt["download"], receipt["checked"]
    same = part.checksum in checksums and part.files in (None, receipt["files"])
    return same and part.remote == receipt["from"]


def pending(name: str, source: Source) -> list[Part]:
    return [part for part in parts(name, source) if not _is_finished(part)]
