"""Measure one row of a comparison: its method's time, operations and detectability."""

import json

from quietscan.files import write_json
from quietscan.ops.compute import computing
from quietscan.pipeline import params, stage
from quietscan.pipeline.comparisons import ListedRow, is_listed, read_comparison
from quietscan.pipeline.measuring import measure_method
from quietscan.pipeline.recipes import read_hardware


def main(key: str) -> None:
    row = params.read(f"rows.{key}", ListedRow)
    comparison = read_comparison(row.comparison)
    layout = params.layout(comparison.study)
    found = None
    if is_listed(row.run):
        with computing(read_hardware(layout.scale)) as compute:
            found = measure_method(layout, row.run, comparison.sets, compute).model_dump()
    results = json.loads(layout.marker(row.run).read_bytes())  # so that the table follows them
    write_json(layout.row(row.comparison, row.run), {"measures": found, "of": results})


if __name__ == "__main__":
    stage.run(main)
