"""A method's few headline numbers, under the same keys for all, which `dvc metrics show` prints."""

import csv
import statistics
from typing import Any

from quietscan.data.layout import Layout
from quietscan.evaluation.schema import DECIMALS
from quietscan.files import digest, write_json


def headline(layout: Layout, run: str, data: str) -> dict[str, float]:
    """Means over seeds and images, of the set `data` if that was scored and else of all sets."""
    with layout.records(run).open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    records = [r for r in records if r["split"] == "test"] or records
    records = [r for r in records if r["set"] == data] or records
    found = {}
    for origin in sorted({r["origin"] for r in records}):
        for metric in ("psnr", "ssim"):
            values = [float(r[metric]) for r in records if r["origin"] == origin]
            found[f"{metric}_{origin}"] = round(statistics.mean(values), DECIMALS)
    return found


def announce(
    layout: Layout, key: str, run: str, data: str, below: str, facts: dict[str, Any]
) -> None:
    """Store `facts`, and write the files through which later stages depend on the run's results.

    `key` is its entry in params.yaml, and `below` its folder among the study's scores.
    """
    write_json(layout.facts(run), facts)
    results = digest(layout.samples(run))
    write_json(layout.marker(key), results)
    # In a list, which DVC does not take for a metric.
    numbers = headline(layout, run, data) | {"results": [results]}
    write_json(layout.scored(below, f"{run}.json"), numbers)
