"""The disk that a run still needs against the disk that is free, and what makes it hopeless."""

import os
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import GB, MB
from quietscan.data.sources.parts import DOWNLOADS
from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.data_sets import transient_bytes
from quietscan.pipeline.dvc_internals import cache_folder
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.runs import Training, measurements, trainings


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


def disks(studies: dict[Layout, list[Training]]) -> list[Disk]:
    """What the studies will write, by the file system that it goes to."""
    writes: dict[tuple[Path, str], float] = defaultdict(float)
    measured, repeats = measurements(), params.read("repeats", int)
    for layout, runs in studies.items():
        needs = amounts.needs_of(layout)
        writes[DOWNLOADS, "downloads in flight"] += transient_bytes(needs)
        writes[DOWNLOADS, "unpacked data"] += sum(amounts.unpacked_bytes(n, True) for n in needs)
        there = sum(map(amounts.size_of, [layout.pairs(), *(layout.cohort(n.key) for n in needs)]))
        prepared = max(sum(amounts.prepared_bytes(layout, need) for need in needs) - there, 0)
        sizes = [measured[t.key] for t in runs if t.key in measured and not t.done]
        weights = repeats * sum(size["weights"] for size in sizes)
        writes[layout.data, "prepared pairs"] += prepared
        writes[Path("runs"), "measured runs' weights"] += weights
        writes[Path(".work"), "their copies and checkpoints"] += weights + sum(
            s["state"] for s in sizes
        )
        writes[cache_folder(), "DVC's cache"] += prepared + weights
    found: dict[int, Disk] = {}
    for (path, what), size in writes.items():
        place = next(p for p in (path, *path.parents) if p.exists())
        disk = Disk(Path(os.path.relpath(place)), shutil.disk_usage(place).free, {})
        found.setdefault(place.stat().st_dev, disk).needs[what] = size
    return list(found.values())


def faults(layouts: list[Layout], needed: list[Disk]) -> list[str]:
    """Why these studies could not get to their end, if that can be told now."""
    found = [
        f"about {in_units(disk.needed)} must be written to the disk of {disk.place}, which has "
        f"{in_units(disk.free)} free: make room, link {DOWNLOADS} to a larger disk, or lower "
        "`patients` and `limits` in params.yaml"
        for disk in needed
        if disk.needed > disk.free
    ]
    for layout in layouts:
        for need in amounts.needs_of(layout):
            if not (need.missing and need.entry and need.entry.cohort and need.source):
                continue
            splits = sum(map(bool, amounts.cohort_of(layout, need.key).shares.values()))
            if (need.source.patients or splits) < splits:
                found.append(f"sources.{need.name}.patients must be {splits} or more: one a split")
            if need.lacking:
                found.append(f"{need.entry.title} can come only from NBIA, and {need.lacking}")
        cohorts = [need for need in amounts.needs_of(layout) if need.section == "scans"]
        if cohorts and not any(amounts.slices(layout, need)["train"] for need in cohorts):
            found.append(f"{layout.study} has no scans to train on: give it `scans` or `sources`")
    return found


def require_room(layout: Layout, target: str) -> None:
    """Stop before a download if the studies that use `target` are hopeless."""
    studies = map(layout.of, params.read("studies", list[str]))
    layouts = [study for study in studies if target in amounts.targets_of(study)]
    for fault in faults(layouts, disks(trainings(layouts))):
        raise QuietscanError(f"nothing was downloaded: {fault}. `quietscan plan` has the details")
