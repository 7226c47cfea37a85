"""The text of claims.csv and checks.csv."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, fields

from quietscan.data.layout import Layout
from quietscan.report.claims.checks import Check, checks
from quietscan.report.claims.findings import Finding, findings
from quietscan.report.formats.tidy import escape

# Only our own code writes these, and a minus sign must stay one.
_NUMBERS = ("published", "from_tables", "ours", "low", "high")


def as_csv(lines: Sequence[Finding] | Sequence[Check]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, [field.name for field in fields(lines[0])], lineterminator="\n")
    writer.writeheader()
    for line in lines:
        writer.writerow({k: v if k in _NUMBERS else escape(v) for k, v in asdict(line).items()})
    return out.getvalue()


def claims_csv(layout: Layout) -> str:
    return as_csv(findings(layout))


def checks_csv() -> str:
    return as_csv(checks())
