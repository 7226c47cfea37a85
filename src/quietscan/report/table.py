"""A table as plain text and printed numbers, before it takes any file format."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Column:
    """One quantity. `better` is 1 if higher is better, -1 if lower is, and 0 if neither.

    A column of one set of images has that set's title as `images`, and as `set` the name of the
    paper's set that it is or stands in for. A column of one run has that `run`.
    """

    key: str
    name: str
    unit: str = ""
    better: int = 0
    digits: int = 2
    factor: float = 1.0  # from the records' unit to the printed one
    convention: str = ""
    published: bool = False
    metric: str = ""  # if the key says more than the metric
    images: str = ""
    set: str = ""
    run: str = ""

    @property
    def measures(self) -> tuple[str, str, str]:
        """What a published column has in common with its counterpart of ours."""
        return self.metric or self.key.removeprefix("published_"), self.set, self.run

    @property
    def heading(self) -> str:
        arrow = ("", " ↑", " ↓")[self.better]
        return (f"{self.name} ({self.unit})" if self.unit else self.name) + arrow

    def number(self, value: float, sign: str = "") -> str:
        return f"{value * self.factor:{sign}.{self.digits}f}"


@dataclass(frozen=True)
class Cell:
    """Numbers as they are printed, so that every format shows the same digits."""

    value: str
    sd: str = ""
    best: bool = False
    significant: bool = False
    second: bool = False
    interval: tuple[str, str] | None = None

    @property
    def text(self) -> str:
        spread = f" ± {self.sd}" if self.sd else ""
        return self.value + spread + (f" [{', '.join(self.interval)}]" if self.interval else "")


@dataclass(frozen=True)
class Mark:
    """A caveat on a row. One without a symbol is spelt out beside the row's label.

    `remark` is what a claim's verdict says of it, with `{}` for the methods.
    """

    name: str
    meaning: str
    symbol: str = ""
    remark: str = ""

    @property
    def legend(self) -> str:
        return f"{self.symbol} {self.name}: {self.meaning}".lstrip()


def marked(label: str, marks: Sequence[Mark], separator: str = " ") -> str:
    symbols = "".join(mark.symbol for mark in marks)
    words = [f"({mark.name})" for mark in marks if not mark.symbol]
    return separator.join([f"{label} {symbols}".rstrip(), *words])


@dataclass(frozen=True)
class Row:
    """`cells` by column key; a key may be absent. Rows compete for best within a `group`."""

    run: str
    label: str
    cells: Mapping[str, Cell]
    marks: Sequence[Mark] = ()
    group: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Block:
    """A grid under a caption. Without rows, the caption says why there is no grid.

    `stub` heads the column of row labels. `caveat` is about the published columns.
    """

    caption: str
    columns: Sequence[Column] = ()
    rows: Sequence[Row] = ()
    stub: str = "Method"
    caveat: str = ""


@dataclass(frozen=True)
class Section:
    """The blocks of one set of images. `facts` identify that set in the CSV.

    The page links to the manifests of its `splits`, such as "test/main-25", and to the file of its
    `task`. Its runs and splits are another study's if `facts` names a `study`.
    """

    heading: str
    text: str
    blocks: Sequence[Block]
    facts: Mapping[str, str] = field(default_factory=dict)
    splits: Sequence[str] = ()
    task: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    scale: str
    text: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[Row]:
        return [row for part in self.sections for block in part.blocks for row in block.rows]

    def footnotes(self, marks: bool = True) -> list[str]:
        """The table's notes, then its rows' `marks` and notes, each once."""
        legend = [mark.legend for row in self.rows for mark in row.marks if marks]
        remarks = [f"{row.label}: {note}" for row in self.rows for note in row.notes]
        return list(dict.fromkeys([*self.notes, *legend, *remarks]))


def with_best(columns: Sequence[Column], rows: Sequence[Row], second: bool = False) -> list[Row]:
    """`rows` with each group's best cells flagged, and the `second` best if asked for.

    Cells that print alike share the place.
    """

    def judged(row: Row, column: Column) -> Cell:
        rivals = [
            column.better * float(r.cells[column.key].value) for r in rows if r.group == row.group
        ]
        places = sorted({merit for merit in rivals if not math.isnan(merit)}, reverse=True)
        cell = row.cells[column.key]
        own = [column.better * float(cell.value)]
        return replace(cell, best=own == places[:1], second=second and own == places[1:2])

    ranked = [column for column in columns if column.better]
    return [replace(r, cells={**r.cells, **{c.key: judged(r, c) for c in ranked}}) for r in rows]


def grid(
    block: Block, style: Callable[[Cell], str], escape: Callable[[str], str]
) -> list[list[str]]:
    """The heading line and the rows of `block`, in the markup that `style` and `escape` give."""
    lines = [[escape(block.stub), *(escape(column.heading) for column in block.columns)]]
    for row in block.rows:
        cells = [row.cells.get(column.key) for column in block.columns]
        label = escape(marked(row.label, row.marks))
        lines.append([label, *(style(cell) if cell else escape("–") for cell in cells)])
    return lines
