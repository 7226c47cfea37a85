"""The audit of one run: its metric file, its records, and the hashes that its provenance holds."""

import math
from collections.abc import Iterator
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.evaluation.schema import ABOUT, summarise
from quietscan.files import digest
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
    elif digest(path) != expected:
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
    for part in facts.values():
        for name, expected in part["manifests"].items():
            yield from hash_faults(layout.splits / f"{name}.csv", expected, witness)
    trained = sorted(facts.get("training", {}).get("seeds", {}).items(), key=lambda s: int(s[0]))
    for repeat, (seed, training) in enumerate(trained):
        if scored["weights"].get(seed) != training["weights"]:
            yield f"{witness}: the weights scored for seed {seed} are not those that were trained"
        if layout.weights(run, repeat).exists():
            yield from hash_faults(layout.weights(run, repeat), training["weights"], witness)
