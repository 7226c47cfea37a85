"""Scoring a run's trained weights, on its own test sets or on the external one."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout, weights_key
from quietscan.data.stack import Stack
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.networks import denoisers_of, describe
from quietscan.evaluation.pace import Pace
from quietscan.files import digest, same_digest
from quietscan.models.weights import load_model
from quietscan.ops.compute import computing
from quietscan.pipeline.finished import is_forced
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.recipes import read_hardware, read_run

Weights = Mapping[int, Sequence[Path]]  # by seed, a file for each fold


def hashes_of(weights: Weights) -> dict[str, str]:
    """As provenance has them."""
    return {
        weights_key(seed, fold): digest(file)
        for seed, files in weights.items()
        for fold, file in enumerate(files, 1)
    }


def score_run(
    layout: Layout,
    name: str,
    weights: Weights,
    hashes: Mapping[str, str],
    sets: Sequence[Stack],
    job: Mapping[str, Any],
) -> dict[str, Any]:
    """Write the run's records, and return their facts.

    `hashes` is `hashes_of(weights)`, and `job` is all else that the records depend on.
    """
    hardware = read_hardware(layout.scale)
    if is_forced():
        shutil.rmtree(layout.saved_scores(name), ignore_errors=True)
    with computing(hardware) as compute:
        machine = environment() | compute.facts()

        def identity(seed: int, pairs: Stack) -> object:
            used = hashes.get(weights_key(seed, pairs.fold), hashes[weights_key(seed, 1)])
            return used, job, machine["device"], machine["packages"]

        method = describe(name, load_model(weights[min(weights)][0]), set(read_run(name).network))
        denoisers = denoisers_of(weights, compute.device)
        pace = Pace.on(compute.device.type, hardware.threads)
        scored = evaluate(method, denoisers, sets, layout, identity, pace)
        return scored | machine | compute.facts() | {"weights": hashes}


def _seeds_and_folds(hashes: Mapping[str, str]) -> tuple[int, int]:
    seeds = sum(name.isdigit() for name in hashes)
    return seeds, len(hashes) // seeds


def earlier_looks(layout: Layout, name: str, hashes: Mapping[str, str]) -> dict[str, Any]:
    """The seeds and folds of each report that has shown the run with only some of these weights."""
    file = layout.provenance(name)
    before = json.loads(file.read_bytes())["evaluation"] if file.is_file() else {}
    if not any(same_digest(was, hashes.get(key)) for key, was in before.get("weights", {}).items()):
        return {}
    looks = {*map(tuple, before.get("reported_before", ())), _seeds_and_folds(before["weights"])}
    seeds, folds = _seeds_and_folds(hashes)
    fewer = sorted(look for look in looks if look[0] < seeds or look[1] < folds)
    return {"reported_before": fewer} if fewer else {}
