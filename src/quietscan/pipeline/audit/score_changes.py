"""Which means moved between two sets of records, and whether by more than noise."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from quietscan.evaluation.schema import ABOUT, DECIMALS
from quietscan.evaluation.statistics import ALPHA, mean_interval
from quietscan.pipeline.audit.snapshots import Snapshot
from quietscan.pipeline.audit.stored import Line

Size = Literal["noise", "beyond noise", "other images"]
Images = dict[tuple[str, str, str], Line]  # by source, patient and slice
# How far a mean may lie from the committed one on other hardware; docs/auditor.md says why.
NETWORK_DB, FILTER_DB = 0.5, 0.01
ROUNDING_DB = 0.001


@dataclass(frozen=True)
class Move:
    """One mean of one run. `tolerated` says that other hardware could account for it."""

    run: str
    set: str
    origin: str
    metric: str
    before: float | None
    after: float | None
    size: Size
    tolerated: bool


@dataclass(frozen=True)
class Flip:
    """`ahead` now has the higher mean PSNR, which `behind` had before."""

    set: str
    origin: str
    ahead: str
    behind: str


def _groups(records: list[Line]) -> dict[tuple[str, str], dict[str, Images]]:
    """By set and origin, then by seed."""
    groups: dict[tuple[str, str], dict[str, Images]] = defaultdict(lambda: defaultdict(dict))
    for r in records:
        by_seed = groups[f"{r['split']}/{r['set']}", r["origin"]]
        by_seed[r["seed"]][r["source"], r["patient"], r["slice"]] = r
    return groups


def _values(by_seed: Mapping[str, Images], metric: str) -> np.ndarray:
    """(seeds, images), both sorted."""
    return np.array([[float(i[k][metric]) for k in sorted(i)] for _, i in sorted(by_seed.items())])


def _mean(by_seed: Mapping[str, Images], metric: str) -> float | None:
    values = [float(r[metric]) for i in by_seed.values() for r in i.values() if metric in r]
    return round(float(np.mean(values)), DECIMALS) if values else None


def in_decibels(metric: str, before: float, after: float) -> float:
    """A move of any metric on one scale: the change of the error that the metric stands for."""
    if metric.startswith("psnr"):
        return abs(after - before)
    errors = np.maximum(
        [1 - before, 1 - after] if metric.startswith("ssim") else [before, after], 1e-4
    )
    return abs(float(np.log10(errors[1] / errors[0]))) * (10 if metric.startswith("ssim") else 20)


def _systematic(
    old: Mapping[str, Images], new: Mapping[str, Images], metric: str, alpha: float
) -> bool:
    """Whether the paired differences' interval excludes 0: over patients, or over one's slices."""
    before, after = _values(old, metric), _values(new, metric)
    gaps = after - (before if old.keys() == new.keys() else before.mean(0))
    patients = [key[:2] for key in sorted(next(iter(new.values())))]
    if len(distinct := list(dict.fromkeys(patients))) > 1:
        owner = np.array([distinct.index(patient) for patient in patients])
        gaps = np.stack([gaps[:, owner == n].mean(1) for n in range(len(distinct))], 1)
    interval = mean_interval(gaps, alpha)
    return interval.low > 0 or interval.high < 0


def moves(before: Snapshot, after: Snapshot) -> list[Move]:
    """Of the runs that both hold. Each test has an equal share of the 5% risk of a false alarm."""
    changed = []
    for run in (run for run in after.records if run in before.records):
        old, new = _groups(before.records[run]), _groups(after.records[run])
        metrics = sorted(
            {m for s in (before, after) for r in s.records[run][:1] for m in r} - {*ABOUT}
        )
        for place in sorted({*old, *new}):
            alike = (
                len({tuple(sorted(i)) for side in (old, new) for i in side[place].values()}) == 1
            )
            for metric in metrics:
                means = _mean(old[place], metric), _mean(new[place], metric)
                if means[0] != means[1] or not alike:
                    changed.append((run, place, metric, old[place], new[place], means, alike))
    found = []
    for run, place, metric, old_images, new_images, (was, now), alike in changed:
        size: Size = "other images"
        tolerated = False
        if alike and was is not None and now is not None:
            moved = in_decibels(metric, was, now)
            tolerated = moved <= (NETWORK_DB if after.methods[run]["steps"] else FILTER_DB)
            real = not tolerated or (
                moved > ROUNDING_DB
                and _systematic(old_images, new_images, metric, ALPHA / len(changed))
            )
            size = "beyond noise" if real else "noise"
        found.append(Move(run, *place, metric, was, now, size, tolerated))
    return found


def _standings(snapshot: Snapshot) -> dict[tuple[object, ...], dict[str, float]]:
    """Runs compete if they are of one study, and were trained on the same data and noise."""
    standings: dict[tuple[object, ...], dict[str, float]] = defaultdict(dict)
    for run, records in snapshot.records.items():
        recipe = snapshot.provenance.get(run, {}).get("training", {}).get("parameters", {})
        league = run.partition("/")[0], snapshot.methods[run]["trained_on"], recipe.get("sigma")
        for place, by_seed in _groups(records).items() if league[1] else ():
            standings[*place, *league][run] = _mean(by_seed, "psnr") or 0.0
    return standings


def flips(before: Snapshot, after: Snapshot) -> list[Flip]:
    old, found = _standings(before), []
    for key, now in _standings(after).items():
        order = sorted(now.keys() & old[key].keys(), key=lambda run: (-now[run], run))
        for ahead, behind in combinations(order, 2):
            if now[ahead] > now[behind] and old[key][ahead] < old[key][behind]:
                found.append(Flip(str(key[0]), str(key[1]), ahead, behind))
    return found
