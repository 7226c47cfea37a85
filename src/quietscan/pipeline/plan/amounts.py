"""Estimates of how much data a study holds, made without reading or fetching any."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quietscan.data.cohort_settings import Cohort
from quietscan.data.layout import Layout
from quietscan.data.own import archives_in, files_in
from quietscan.data.photo_sets import PhotoSet
from quietscan.data.sources.catalogue import AAPM_SLICES
from quietscan.data.sources.folders import unpacked
from quietscan.data.sources.parts import is_whole
from quietscan.data.stack import SPLITS, Split
from quietscan.pipeline import params
from quietscan.pipeline.data_sets import Need

CLINICAL_SIDE = 512
SLICE_BYTES = 2 * CLINICAL_SIDE**2
PHOTO_GROWTH = 2  # pixels against PNG files
ARCHIVE_GROWTH = 2
AAPM_PATIENTS = 10
SAMPLED_SIDE = 600  # of the photographs in the sets of which a sample is drawn


def _anatomies(layout: Layout) -> list[str]:
    """The cohorts that the study makes sinograms of."""
    return list(params.read(f"sinograms.{layout.study}.anatomies", dict, {}))


def targets_of(layout: Layout) -> list[str]:
    """The study's cohorts, and its domains of photographs."""
    cohorts = [entry["cohort"] for entry in params.entries("sets", layout.study).values()]
    photos = params.entries("photos", layout.study)
    return list(dict.fromkeys([*cohorts, *_anatomies(layout), *photos]))


def targets_for(layout: Layout, entry: Mapping[str, Any]) -> list[str]:
    """Those that one run or filter waits for."""
    sets = params.entries("sets", layout.study)
    if entry["data"] not in sets:
        return _anatomies(layout) if entry["data"] == "all" else [entry["data"]]
    return list(
        dict.fromkeys(sets[s]["cohort"] for s in (entry["data"], *scored_sets(layout, entry)))
    )


def scored_sets(layout: Layout, entry: Mapping[str, Any]) -> list[str]:
    """Of the study's CT pairs."""
    split, _, name = entry["score"].partition("/")
    sets = params.entries("sets", layout.study).items()
    return [s for s, own in sets if name in ("", s) and split in own.get("splits", SPLITS)]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_in(path) if file.exists())


def unpacked_bytes(need: Need, missing_only: bool = False) -> float:
    if not need.given:
        return need.mirrored * sum(
            p.unpacked for p in (need.missing if missing_only else need.parts)
        )
    if not archives_in(need.given):
        return 0 if missing_only else size_of(need.given)
    return (
        0
        if missing_only and is_whole(*unpacked(need.key))
        else ARCHIVE_GROWTH * size_of(need.given)
    )


def download_bytes(need: Need) -> list[float]:
    return [need.mirrored * part.download for part in need.missing]


def cohort_of(layout: Layout, name: str) -> Cohort:
    return params.read(f"scales.{layout.scale}.cohorts.{name}", Cohort)


def patients(need: Need, part: str = "full-images") -> int | None:
    """Of a published cohort. A user's scans are not counted before they are read."""
    if need.given or not need.source:
        return None
    if need.name == "aapm":
        return min(need.source.patients or AAPM_PATIENTS, AAPM_PATIENTS)
    return sum(own.name.endswith(part) for own in need.parts)


def slices(layout: Layout, need: Need) -> dict[Split, int]:
    """About how many slices each split of a cohort gets."""
    cohort = cohort_of(layout, need.key)
    if not (need.given or need.parts):
        groups = cohort.phantoms.splits if cohort.phantoms else {}
        counts = {s: groups[s].patients * groups[s].slices if s in groups else 0 for s in SPLITS}
        for sample in cohort.packaged.values():
            counts[sample.split] += sample.slices
        return counts
    if need.given or not need.source:
        total = unpacked_bytes(need) / SLICE_BYTES
    elif need.name == "aapm":
        total = AAPM_SLICES[need.source.reconstruction[:3]] * (patients(need) or 0) / AAPM_PATIENTS
    elif rebinned := [p for p in need.parts if p.name.endswith("full-projections")]:
        if cohort.limits.keys() >= set(SPLITS):  # the patients were chosen to fill them
            return dict(cohort.limits)
        total = sum(part.slices for part in rebinned)
    else:
        total = sum(part.files or 0 for part in need.parts if part.name.endswith("full-images"))
    shares = {s: cohort.shares.get(s, 0) / sum(cohort.shares.values()) for s in SPLITS}
    counts = {split: math.ceil(total * share) for split, share in shares.items()}
    return {split: min(n, cohort.limits.get(split, n)) for split, n in counts.items()}


def side(layout: Layout, need: Need) -> int:
    """The side of a cohort's slices."""
    phantoms = cohort_of(layout, need.key).phantoms
    return CLINICAL_SIDE if need.given or need.parts or not phantoms else phantoms.size


def sinograms(layout: Layout) -> dict[str, int]:
    given = params.read(f"scales.{layout.scale}.{layout.study}.sinograms", dict)
    return {key: int(given[key]) for key in ("size", "views", "detectors")}


def photo_pixels(layout: Layout, need: Need, split: Split | None = None) -> float:
    """Of a set of photographs, or of one of its splits."""
    domains = params.entries("photos", layout.study).values()
    entry = PhotoSet(**next(own["sets"][need.key] for own in domains if need.key in own["sets"]))
    pixels = PHOTO_GROWTH * unpacked_bytes(need) / 3
    if entry.sample:
        pixels = min(pixels, entry.sample * SAMPLED_SIDE**2)
    return pixels * (entry.shares.get(split, 0) / sum(entry.shares.values()) if split else 1)


def prepared_bytes(layout: Layout, need: Need) -> float:
    """What the stages before training write from one data set."""
    if need.section == "datasets":
        return 3 * photo_pixels(layout, need)
    counts, pixels = slices(layout, need), side(layout, need) ** 2
    doses = 2 if need.given or need.parts else 1
    cohort = sum(counts.values()) * 2 * pixels * doses
    if need.key in _anatomies(layout):
        shape = sinograms(layout)
        pair = 4 * shape["size"] ** 2 + 8 * shape["views"] * shape["detectors"]
        cohort += sum(counts.values()) * pair
    resize = params.read(f"scales.{layout.scale}.resize", int | None)
    sets = (s for s in params.entries("sets", layout.study).values() if s["cohort"] == need.key)
    pairs = sum(counts[split] for entry in sets for split in entry.get("splits", SPLITS))
    return (cohort + pairs * 4 * (resize**2 if resize else pixels)) * cohort_of(
        layout, need.key
    ).folds
