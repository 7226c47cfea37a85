"""The audit of one run: its metric file, its records, and the hashes that its provenance holds."""

import math
from collections.abc import Iterator
from pathlib import Path

from quietscan.data.layout import Layout, weights_key
from quietscan.errors import QuietscanError
from quietscan.evaluation.schema import ABOUT, summarise
from quietscan.files import digest, old_digest, same_digest
from quietscan.pipeline.audit.stored import Line, differences, read_json, read_lines


def read_records(path: Path) -> list[Line]:
    records = read_lines(path)
    for number, record in enumerate(records, 2):
        for name in record.keys() - ABOUT:
            try:
                finite = math.isfinite(float(record[name]))
            except ValueError:
                finite = False
            if not finite:
                raise QuietscanError(f"{path}:{number}: {name} is {record[name]!r}, not a number")
    return records


def hash_faults(path: Path, expected: str, witness: Path) -> Iterator[str]:
    if not path.exists():
        yield f"{path}: is missing, though {witness} records it"
    elif expected not in (found := digest(path), old_digest(found)):
        yield f"{path}: is not the file whose hash {witness} records"


def run_faults(layout: Layout, run: str) -> Iterator[str]:
    metrics, records, witness = layout.metrics(run), layout.records(run), layout.provenance(run)
    stated = read_json(metrics)["seeds"]
    for key, written, found in differences(stated, summarise(read_records(records))):
        yield f"{metrics}: seeds.{key} is {written}, but {records} gives {found}"
    facts = read_json(witness)
    scored = facts["evaluation"]
    yield from hash_faults(metrics, scored["metrics"], witness)
    yield from hash_faults(records, scored["records"], witness)
    training = facts.get("training")
    folds = {"1": training, **training.get("folds", {})} if training else {}
    for part in (scored, *folds.values()):
        for name, expected in part["manifests"].items():
            yield from hash_faults(layout.splits / f"{name}.csv", expected, witness)
    for fold, about in folds.items():
        for repeat, seed in enumerate(sorted(about["seeds"], key=int)):
            trained = about["seeds"][seed]["weights"]
            if not same_digest(scored["weights"].get(weights_key(seed, int(fold))), trained):
                fault = f"the weights scored for seed {seed} are not those that were trained"
                yield f"{witness}: {fault}"
            if (file := layout.weights(run, repeat, int(fold))).exists():
                yield from hash_faults(file, trained, witness)
