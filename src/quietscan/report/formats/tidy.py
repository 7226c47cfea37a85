"""A table as tidy CSV: one line for each printed cell."""

import csv
import io

from quietscan.report.table import Cell, Column, Row, Section, Table

FIELDS = [
    "run",
    "method",
    "quantity",
    "value",
    "sd",
    "unit",
    "flag",
    "convention",
    "marks",
    "notes",
    "low",
    "high",
]


def escape(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    text = " ".join(text.split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def render(table: Table) -> str:
    facts = dict.fromkeys(key for section in table.sections for key in section.facts)
    out = io.StringIO()
    writer = csv.DictWriter(out, ["scale", *facts, *FIELDS], lineterminator="\n")
    writer.writeheader()
    for section in table.sections:
        for block in section.blocks:
            for row in block.rows:
                for column in block.columns:
                    if cell := row.cells.get(column.key):
                        writer.writerow(_line(table, section, row, column, cell))
    return out.getvalue()


def _line(table: Table, section: Section, row: Row, column: Column, cell: Cell) -> dict[str, str]:
    words = {
        "scale": table.scale,
        **section.facts,
        "run": row.run,
        "method": row.label,
        "quantity": column.key,
        "unit": column.unit,
        "flag": next((f for f in ("best", "second", "significant") if getattr(cell, f)), ""),
        "convention": column.convention,
    }
    if not column.published:
        words |= {"marks": "; ".join(m.name for m in row.marks), "notes": "; ".join(row.notes)}
    low, high = cell.interval or ("", "")
    numbers = {"value": cell.value, "sd": cell.sd, "low": low, "high": high}
    return {key: escape(text) for key, text in words.items()} | numbers
