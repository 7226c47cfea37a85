"""The text of claims.csv and checks.csv."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from quietscan.report.formats.tidy import escape

# Only our own code writes these, and a minus sign must stay one.
_NUMBERS = ("published", "from_tables", "ours", "low", "high")


def as_csv(kind: Any, lines: Sequence[Any]) -> str:
    """`lines` are of the dataclass `kind`."""
    out = io.StringIO()
    writer = csv.DictWriter(out, [field.name for field in fields(kind)], lineterminator="\n")
    writer.writeheader()
    for line in lines:
        writer.writerow({k: v if k in _NUMBERS else escape(v) for k, v in asdict(line).items()})
    return out.getvalue()
