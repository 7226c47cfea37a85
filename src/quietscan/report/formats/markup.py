"""A table as the content of a <details> element of the HTML page."""

from html import escape

from quietscan.report.formats.walk import Form, walk
from quietscan.report.table import Block, Cell, Table, grid


def _cell(cell: Cell) -> str:
    text = escape(cell.text.replace("-", "−")) + ("*" if cell.significant else "")
    return f"<strong>{text}</strong>" if cell.best else f"<u>{text}</u>" if cell.second else text


def _grid(block: Block) -> str:
    (stub, *headings), *body = grid(block, _cell, escape)
    shades = [' class="published"' if column.published else "" for column in block.columns]

    def cells(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}{s}>{text}</{tag}>" for s, text in zip(shades, texts, strict=True))

    # A grid that scrolls sideways must take the keyboard's focus.
    lines = [
        '<div class="scroll" tabindex="0"><table class="numbers">',
        f"<thead><tr><th>{stub}</th>{cells('th', headings)}</tr></thead>",
    ]
    for i, (label, *texts) in enumerate(body):
        if i == 0 or block.rows[i].group != block.rows[i - 1].group:
            lines.append("</tbody><tbody>" if i else "<tbody>")
        lines.append(f'<tr><th scope="row">{label}</th>{cells("td", texts)}</tr>')
    return "\n".join([*lines, "</tbody></table></div>"])


FORM = Form(
    escape,
    title="<summary><h3>{}</h3></summary>".format,
    heading="<h4>{}</h4>".format,
    paragraph="<p>{}</p>".format,
    grid=_grid,
    notes=lambda notes: f"<ul>{''.join(f'<li>{note}</li>' for note in notes)}</ul>",
)


def render(table: Table) -> str:
    return "\n".join(walk(table, FORM))
