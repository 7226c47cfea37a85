"""The order of a table's parts, which every format for readers shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from quietscan.report.table import Block, Table


@dataclass(frozen=True)
class Form:
    """A format's markup. `title`, `heading`, `paragraph` and `notes` get text already escaped."""

    escape: Callable[[str], str]
    title: Callable[[str], str]
    heading: Callable[[str], str]
    paragraph: Callable[[str], str]
    grid: Callable[[Block], str]
    notes: Callable[[Sequence[str]], str]


def walk(table: Table, form: Form) -> list[str]:
    def paragraph(text: str) -> str:
        return form.paragraph(form.escape(text))

    parts = [form.title(form.escape(table.title)), paragraph(table.text)]
    for section in table.sections:
        parts += [form.heading(form.escape(section.heading)), paragraph(section.text)]
        for block in section.blocks:
            parts.append(paragraph(f"{block.caption} {block.caveat}"))
            if block.rows:
                parts.append(form.grid(block))
    if notes := table.footnotes():
        parts += [form.heading("Notes"), form.notes([*map(form.escape, notes)])]
    return parts
