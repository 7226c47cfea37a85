"""Each of our columns beside the paper's, wherever in its table the published numbers are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from quietscan.report.table import Block, Column, Section, Table

# Sections that differ only in these facts are one experiment, on real or on synthetic patients.
_OF_ORIGIN = ("origin", "source", "images", "patients")
Pair = tuple[Column | None, Column | None]  # ours, the paper's


def _experiment(section: Section) -> Mapping[str, str]:
    return {key: value for key, value in section.facts.items() if key not in _OF_ORIGIN}


def _is_published(block: Block) -> bool:
    return bool(block.rows) and all(column.published for column in block.columns)


def _candidates(table: Table, section: Section) -> Iterator[Block]:
    yield from section.blocks
    for other in table.sections if "origin" in section.facts else ():
        if _experiment(other) == _experiment(section):
            yield from other.blocks


def _with_published(block: Block, source: Block) -> Block:
    """`block` with the published columns of `source` that are counterparts of its own."""
    lacking = {ours.measures for ours, theirs in pairs(block) if ours and not theirs}
    columns = [c for c in source.columns if c.published and c.measures in lacking]
    if not columns or source.stub != block.stub:
        return block
    cells = {
        (row.label, row.group): {c.key: row.cells[c.key] for c in columns if c.key in row.cells}
        for row in source.rows
    }
    rows = [replace(r, cells={**r.cells, **cells.get((r.label, r.group), {})}) for r in block.rows]
    caveat = block.caveat or (source.caption if _is_published(source) else source.caveat)
    return replace(block, columns=[*block.columns, *columns], rows=rows, caveat=caveat)


def _cells(*blocks: Block) -> set[tuple[str, str]]:
    return {(row.label, key) for block in blocks for row in block.rows for key in row.cells}


def side_by_side(table: Table, section: Section) -> list[Block]:
    """The section's blocks. One of published numbers alone is kept unless others now hold it."""
    blocks = [*section.blocks]
    for source in _candidates(table, section):
        blocks = [_with_published(block, source) for block in blocks]
    shown = _cells(*(block for block in blocks if not _is_published(block)))
    return [block for block in blocks if not (_is_published(block) and _cells(block) <= shown)]


def pairs(block: Block) -> Sequence[Pair]:
    """In the order of our columns, and then the paper's that have no counterpart."""
    published = {column.measures: column for column in block.columns if column.published}
    ours = [(c, published.pop(c.measures, None)) for c in block.columns if not c.published]
    return [*ours, *((None, column) for column in published.values())]
