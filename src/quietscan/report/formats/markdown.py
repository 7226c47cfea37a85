"""A table as Markdown, padded so that it also reads well unrendered."""

import html
import re

from quietscan.report.formats.walk import Form, walk
from quietscan.report.table import Block, Cell, Table, grid


def escape(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", " ".join(text.split()))
    # At the start of a line these would open a list.
    text = re.sub(r"^(\d*)([-+.)])(?= |$)", r"\1\\\2", text)
    return html.escape(text, quote=False)


def _cell(cell: Cell) -> str:
    text = escape(cell.text) + (r"\*" if cell.significant else "")
    return f"**{text}**" if cell.best else f"<ins>{text}</ins>" if cell.second else text


def _grid(block: Block) -> str:
    head, *body = grid(block, _cell, escape)
    first, *others = (max(3, *map(len, column)) for column in zip(head, *body, strict=True))
    rule = [":" + "-" * (first - 1), *("-" * (width - 1) + ":" for width in others)]
    return "\n".join(
        "| " + " | ".join([label.ljust(first), *map(str.rjust, cells, others)]) + " |"
        for label, *cells in (head, rule, *body)
    )


FORM = Form(
    escape,
    title="# {}".format,
    heading="## {}".format,
    paragraph=str,
    grid=_grid,
    notes=lambda notes: "\n".join(f"- {note}" for note in notes),
)


def render(table: Table) -> str:
    return "\n\n".join(walk(table, FORM)) + "\n"
