"""The text of claims.csv and checks.csv, and the headline verdicts for a terminal."""

import csv
import io
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from quietscan.report.claims.findings import DERIVED, Finding
from quietscan.report.formats.tidy import escape

# Only our own code writes these, and a minus sign must stay one.
_NUMBERS = ("published", "from_tables", "ours", "low", "high")


def as_csv(kind: Any, lines: Sequence[Any]) -> str:
    """`lines` are of the dataclass `kind`."""
    out = io.StringIO()
    columns = [name for each in fields(kind) if (name := each.metadata.get("column", each.name))]
    writer = csv.DictWriter(out, columns, lineterminator="\n")
    writer.writeheader()
    for line in lines:
        cells = {name: getattr(line, name) for name in columns}
        writer.writerow({k: v if k in _NUMBERS else escape(v) for k, v in cells.items()})
    return out.getvalue()


def headline_text(found: Sequence[Finding]) -> str:
    """A line for each headline claim and metric."""
    shown = {f"{each.study}/{each.id}": each for each in found if each.headline}
    width, lines = max(map(len, shown), default=0), ["The headline claims:"]
    for name, each in shown.items():
        verdict = ", ".join(
            filter(None, (each.verdict, each.kind, each.provisional and "provisional"))
        )
        bounds = f" [{each.low}, {each.high}]" * bool(each.low)
        whose = "derived from the paper" if each.published_as == DERIVED else "the paper's"
        ours = f": ours {each.ours}{bounds}, {whose} {each.published} {each.unit}"
        lines.append(f"  {name:{width}}  {verdict}{ours.rstrip() * bool(each.kind)}")
    return "\n".join(lines)
