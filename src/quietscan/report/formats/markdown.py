"""A table as Markdown, padded so that it also reads well unrendered."""

import html
import re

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


def render(table: Table) -> str:
    parts = [f"# {escape(table.title)}", escape(table.text)]
    for section in table.sections:
        parts += [f"## {escape(section.heading)}", escape(section.text)]
        for block in section.blocks:
            parts.append(escape(block.caption))
            if block.rows:
                parts.append(_grid(block))
    parts += ["## Notes", "\n".join(f"- {escape(note)}" for note in table.footnotes())]
    return "\n\n".join(parts) + "\n"
