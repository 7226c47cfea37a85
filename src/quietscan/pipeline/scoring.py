"""Scoring a run's trained weights, on its own test sets or on the external one."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.data.stack import Stack
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.networks import denoisers_of, describe
from quietscan.evaluation.pace import Pace
from quietscan.files import digest
from quietscan.models.weights import load_model
from quietscan.ops.compute import computing
from quietscan.pipeline.finished import is_forced
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.recipes import read_hardware, read_run

Weights = Mapping[int, Sequence[Path]]  # by seed, a file for each fold


def hashes_of(weights: Weights) -> dict[str, str]:
    """As provenance has them: by seed, and for a later fold by `<seed>/fold-<n>`."""
    return {
        str(seed) + f"/fold-{fold}" * (fold > 1): digest(file)
        for seed, files in weights.items()
        for fold, file in enumerate(files, 1)
    }


def score_run(
    layout: Layout, name: str, weights: Weights, sets: Sequence[Stack], job: Mapping[str, Any]
) -> dict[str, Any]:
    """Write the run's records, and return their facts. `job` is all else that they depend on."""
    hardware, own = read_hardware(layout.scale), {s: [*map(digest, f)] for s, f in weights.items()}
    if is_forced():
        shutil.rmtree(layout.saved_scores(name), ignore_errors=True)
    with computing(hardware) as compute:
        machine = environment() | compute.facts()

        def identity(seed: int, pairs: Stack) -> object:
            used = own[seed][pairs.fold - 1 :] or own[seed]
            return used[0], job, machine["device"], machine["packages"]

        method = describe(name, load_model(weights[min(weights)][0]), set(read_run(name).network))
        denoisers = denoisers_of(weights, compute.device)
        pace = Pace.on(compute.device.type, hardware.threads)
        scored = evaluate(method, denoisers, sets, layout, identity, pace)
        return scored | machine | compute.facts() | {"weights": hashes_of(weights)}


def _seeds_and_folds(hashes: Mapping[str, str]) -> tuple[int, int]:
    seeds = sum(name.isdigit() for name in hashes)
    return seeds, len(hashes) // seeds


def earlier_looks(layout: Layout, name: str, hashes: Mapping[str, str]) -> dict[str, Any]:
    """The seeds and folds of each report that has shown the run with only some of these weights."""
    file = layout.provenance(name)
    before = json.loads(file.read_bytes())["evaluation"] if file.is_file() else {}
    if not before.get("weights", {}).items() & hashes.items():
        return {}
    looks = {*map(tuple, before.get("reported_before", ())), _seeds_and_folds(before["weights"])}
    seeds, folds = _seeds_and_folds(hashes)
    fewer = sorted(look for look in looks if look[0] < seeds or look[1] < folds)
    return {"reported_before": fewer} if fewer else {}
