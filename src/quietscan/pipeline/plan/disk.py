"""The disk that a run still needs against the disk that is free, and what makes it hopeless."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import GB, MB
from quietscan.data.sources.parts import DOWNLOADS
from quietscan.data.stack import MANIFEST
from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.data_sets import Need, transient_bytes, wanted
from quietscan.pipeline.dvc_internals import cache_folder
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.speeds import Speed

Writes = dict[tuple[Path, str], float]  # bytes, by where they go and what they are
CACHE = "DVC's cache"


@dataclass(frozen=True)
class Disk:
    """One file system: bytes that are free, and bytes still to be written, by what they are."""

    place: Path
    free: int
    needs: dict[str, float]

    @property
    def needed(self) -> float:
        return sum(self.needs.values())


def in_units(size: float) -> str:
    return f"{size / GB:,.1f} GB" if size >= GB else f"{size / MB:,.0f} MB"


def _is_prepared(layout: Layout, need: Need) -> bool:
    """Whether pairs of it are here, which the next making replaces."""
    sets = params.entries("sets", layout.study).items()
    names = [need.key, *(name for name, entry in sets if entry["cohort"] == need.key)]
    folders = [layout.pairs("test", name) for name in names]
    for domain, entry in params.entries("photos", layout.study).items():
        folders += [layout.pairs("train", domain)] * (need.key in entry["sets"])
    return not need.missing and any((folder / MANIFEST).exists() for folder in folders)


def data_writes(needs: Sequence[tuple[Layout, Need]]) -> Writes:
    """What is still to be written of these data sets, each for the study that it comes with."""
    sets = [*{need.key: need for _, need in needs}.values()]
    prepared: dict[str, float] = defaultdict(float)
    for layout, need in needs:
        size = amounts.prepared_bytes(layout, need) * (not _is_prepared(layout, need))
        prepared[need.key] = max(prepared[need.key], size)
    return {
        (DOWNLOADS, "downloads in flight"): transient_bytes(sets),
        (DOWNLOADS, "unpacked data"): sum(amounts.unpacked_bytes(need, True) for need in sets),
        **{(layout.data, "prepared pairs"): sum(prepared.values()) for layout, _ in needs},
        (cache_folder(), CACHE): sum(prepared.values()),
    }


def weight_writes(trainings: Iterable[tuple[Speed, int]]) -> Writes:
    """Of so many trainings at each speed."""
    sizes = [(count * speed.weights, count * speed.state) for speed, count in trainings]
    weights, states = (sum(own[n] for own in sizes) for n in range(2))
    return {
        (Path("runs"), "weights"): weights,
        (Path(".work"), "their copies and checkpoints"): weights + states,
        (cache_folder(), CACHE): weights,
    }


def disks(writes: Writes) -> list[Disk]:
    """By the file system that they go to."""
    found: dict[int, Disk] = {}
    for (path, what), size in writes.items():
        place = next(p for p in (path, *path.parents) if p.exists())
        disk = Disk(Path(os.path.relpath(place)), shutil.disk_usage(place).free, {})
        found.setdefault(place.stat().st_dev, disk).needs[what] = size
    return list(found.values())


def faults(needs: Sequence[tuple[Layout, Need]], needed: list[Disk]) -> list[str]:
    """Why work on these data sets could not get to its end, if that can be told now."""
    found = [
        f"about {in_units(disk.needed)} must be written to the disk of {disk.place}, which has "
        f"{in_units(disk.free)} free: make room, link {DOWNLOADS} to a larger disk, or lower "
        "`patients` and `limits` in params.yaml"
        for disk in needed
        if disk.needed > disk.free
    ]
    for layout, need in needs:
        if not (need.missing and need.entry and need.entry.cohort and need.source):
            continue
        splits = sum(map(bool, amounts.cohort_of(layout, need.key).shares.values()))
        if (need.source.patients or splits) < splits:
            key = f"scales.{layout.scale}.sources.{need.name}.patients"
            found.append(f"{key} must be {splits} or more: one a split")
        if need.lacking:
            found.append(f"{need.entry.title} can come only from NBIA, and {need.lacking}")
    for layout in dict.fromkeys(layout for layout, _ in needs):
        own = (need for target in amounts.targets_of(layout) for need in wanted(layout, target))
        cohorts = [need for need in own if need.section == "scans"]
        if cohorts and not any(amounts.slices(layout, need)["train"] for need in cohorts):
            found.append(f"{layout.study} has no scans to train on: give it `scans` or `sources`")
    return list(dict.fromkeys(found))


def require_room(layout: Layout, target: str) -> None:
    """Stop before a download if it is hopeless by itself. The user may want no other."""
    studies = map(layout.of, params.read("studies", list[str]))
    using = [study for study in studies if target in amounts.targets_of(study)]
    needs = [(study, need) for study in using for need in wanted(study, target)]
    for fault in faults(needs, disks(data_writes(needs))):
        raise QuietscanError(f"nothing was downloaded: {fault}. `quietscan plan` has the details")
