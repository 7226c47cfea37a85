"""A paper's own numbers, kept as the text that it prints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from quietscan.report.published_files import read_table
from quietscan.report.table import Block, Cell, Column, Row


def published_column(column: Column, convention: str) -> Column:
    """The counterpart of one of our columns. It takes no part in the ranking."""
    key, name = f"published_{column.key}", f"Published {column.name}"
    return replace(column, key=key, name=name, better=0, convention=convention, published=True)


def _cell(line: Mapping[str, str], field: str) -> Cell:
    bounds = (line[f"{field}_low"], line[f"{field}_high"]) if f"{field}_low" in line else None
    return Cell(line[field], line.get(f"{field}_sd", ""), interval=bounds)


def read_published(
    study: str, number: int, columns: Sequence[Column], **where: str
) -> dict[str, dict[str, Cell]]:
    """Cells by row key and column key, from the lines whose fields equal `where`."""
    lines = [line for line in read_table(study, number) if all(line[k] == where[k] for k in where)]
    fields = {column.key: column.key.removeprefix("published_") for column in columns}
    return {line["key"]: {key: _cell(line, f) for key, f in fields.items()} for line in lines}


def beside(
    block: Block,
    heads: Sequence[Column],
    published: Mapping[str, Mapping[str, Cell]],
    caveat: str,
    key: Callable[[Row], str] = lambda row: row.run,
) -> Block:
    """`block` with the published columns `heads` added. `key` names a row's published line."""
    rows = [replace(row, cells={**row.cells, **published.get(key(row), {})}) for row in block.rows]
    return replace(block, caveat=caveat, columns=[*block.columns, *heads], rows=rows)


def published_series(study: str, number: int, along: str, field: str) -> dict[str, dict[str, str]]:
    """For each row key, `field` by the value of `along`, such as the loss by epoch."""
    series: dict[str, dict[str, str]] = {}
    for line in read_table(study, number):
        series.setdefault(line["key"], {})[line[along]] = line[field]
    return series
