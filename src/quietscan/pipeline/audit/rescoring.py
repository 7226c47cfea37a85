"""Scoring a sample of images again from the weights, to see that the records are theirs."""

import math
from collections.abc import Iterator

import numpy as np

from quietscan.data.folds import folds_of
from quietscan.data.layout import Layout
from quietscan.data.opening import stacks_below
from quietscan.errors import QuietscanError
from quietscan.evaluation.evaluator import score
from quietscan.evaluation.networks import denoisers_of
from quietscan.evaluation.schema import ABOUT
from quietscan.ops.compute import computing
from quietscan.pipeline.audit.runs import read_records
from quietscan.pipeline.recipes import read_hardware, read_run

TOLERANCE = 1e-4  # relative: another processor rounds a forward pass differently


def rescoring_faults(layout: Layout, name: str, images: int) -> Iterator[str]:
    """The sample is drawn anew each time, so that nobody can know which records will be checked."""
    run = read_run(name)
    for needed in (layout.weights(name), layout.pairs(run.score)):
        if not needed.exists():
            raise QuietscanError(
                f"{needed}: is needed to score again; `make repro SCALE={layout.scale}` makes it"
            )
    sets = stacks_below(layout.pairs(run.score), sigma=run.sigma)
    places = {
        (row.split, pairs.name, row.source, row.patient, str(row.slice)): (pairs, index)
        for pairs in sets
        for index, row in enumerate(pairs.slices)
    }
    records = read_records(layout.records(name))
    seeds = sorted({int(record["seed"]) for record in records})
    with computing(read_hardware(layout.scale).model_copy(update={"device": "auto"})) as compute:
        for number in np.random.default_rng().permutation(len(records))[:images]:
            record, place = records[number], f"{layout.records(name)}:{number + 2}"
            key = tuple(record[field] for field in ("split", "set", "source", "patient", "slice"))
            if key not in places:
                yield f"{place}: that image is not in {layout.pairs(run.score)}"
                continue
            seed = int(record["seed"])
            weights = [
                layout.weights(name, seeds.index(seed), f) for f in folds_of(layout.run(name))
            ]
            again = score(denoisers_of({seed: weights}, compute.device)[seed], *places[key])
            for metric in sorted(record.keys() - ABOUT):
                old, new = float(record[metric]), float(again[metric])
                if not math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=2e-6):
                    yield f"{place}: {metric} is {old}, but the weights give {new}"
