"""Splitting by patient, and choosing slices evenly."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from quietscan.data.stack import SPLITS, Split
from quietscan.errors import QuietscanError
from quietscan.seeds import derive_seed


def split_patients(
    patients: Iterable[str], shares: Mapping[Split, float], seed: int
) -> dict[str, Split]:
    """Each patient's split, in a shuffled order that depends only on the ids and the seed.

    A split with a share gets at least one patient.
    """
    order = sorted(set(patients), key=lambda patient: derive_seed(seed, "split", patient))
    wanted = [split for split in SPLITS if shares.get(split)]
    if len(order) < len(wanted):
        raise QuietscanError(
            f"{len(wanted)} splits need {len(wanted)} patients or more, but the scans hold "
            f"{len(order)}; give each patient a folder or a PatientID of their own"
        )
    sides = list(wanted)
    while len(sides) < len(order):
        sides.append(max(wanted, key=lambda split: shares[split] / (sides.count(split) + 0.5)))
    return dict(zip(order, sorted(sides, key=SPLITS.index), strict=True))


def later_folds(sides: Mapping[str, Split], folds: int) -> list[dict[str, Split]]:
    """The splits of folds 2, 3 and so on. No patient is tested, or validated on, in two folds."""
    order, splits = list(sides), list(sides.values())
    step = max(splits.count("val"), splits.count("test"), 1)
    if folds * step > len(order):
        raise QuietscanError(
            f"{len(order)} patients, of whom a fold holds out {step}, allow {len(order) // step} "
            f"folds and not {folds}: lower `folds`, or the shares of val and test"
        )
    turns = (order[-step * fold :] + order[: -step * fold] for fold in range(1, folds))
    return [dict(zip(turned, splits, strict=True)) for turned in turns]


def share_out(total: int | None, sizes: Sequence[int]) -> list[int]:
    """`total` items, drawn as equally as their `sizes` allow from several pools; None is all."""
    left = sum(sizes) if total is None else total
    counts = [0] * len(sizes)
    for done, pool in enumerate(np.argsort(sizes, kind="stable")):
        counts[pool] = min(sizes[pool], left // (len(sizes) - done))
        left -= counts[pool]
    return counts


def spread(count: int, length: int) -> list[int]:
    """The middles of `count` equal parts of range(length)."""
    return [(2 * i + 1) * length // (2 * count) for i in range(count)]
