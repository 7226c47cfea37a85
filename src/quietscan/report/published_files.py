"""Reading the files of data/published, which people type and spreadsheets save again."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from quietscan.errors import QuietscanError, nearest

FOLDER = Path("data", "published")
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        raise QuietscanError(
            f"{path} is missing: write it, or restore it from the project's repository"
        ) from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise QuietscanError(f"{path}:{line}: is not UTF-8 text: save it as UTF-8") from None


class Line(dict[str, str]):
    """A line of a table, by column. `heading` is the file and line of the columns' names."""

    def __init__(self, cells: dict[str, str], table: int, heading: str) -> None:
        super().__init__(cells)
        self.table, self.heading = table, heading

    def __missing__(self, column: str) -> str:
        raise QuietscanError(f"{self.heading}: has no column {column!r}: {nearest(column, self)}")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _from_heading(path: Path) -> tuple[str, list[tuple[int, list[str]]]]:
    """The delimiter, and the numbered rows from the one with a column `key`; above is a title."""
    text = read_text(path)
    for delimiter in ",;\t":
        rows = [*_rows(text, delimiter)]
        for start, (_, cells) in enumerate(rows):
            if len(cells) > 1 and "key" in map(str.lower, cells):
                return delimiter, rows[start:]
    raise QuietscanError(
        f"{path}:1: no line names the columns, of which one is `key`: save it as CSV in UTF-8"
    )


def _value(column: str, cell: str, delimiter: str, place: str) -> str:
    if column == "label" or column.endswith("_text"):
        return cell
    if column == "key" or column.endswith("_on"):
        if not re.fullmatch(r"[A-Za-z0-9_-]+", cell):
            raise QuietscanError(f"{place}: {column} is {cell!r}: use letters, digits, - and _")
        return cell.lower()  # a spreadsheet capitalises what is typed into it
    # Between commas, a quoted "1,234" could be a thousand.
    number = cell if delimiter == "," else cell.replace(",", ".")
    if not NUMBER.fullmatch(number.removeprefix("<") if column.endswith("_p") else number):
        raise QuietscanError(
            f"{place}: {column} is {cell!r}: give the number as the paper prints it, such as "
            "41.02. Only a column whose name ends in _text holds words"
        )
    return number


def read_table(study: str, number: int) -> list[Line]:
    """Its columns hold numbers, but for `key`, `label` and those that end in `_on` or `_text`.

    Those up to `key` tell the lines apart.
    """
    path = FOLDER / study / f"table{number}.csv"
    delimiter, ((first, names), *rows) = _from_heading(path)
    heading, columns = f"{path}:{first}", [name.lower() for name in names]
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise QuietscanError(f"{heading}: has two columns called {twice[0]!r}: rename one")
    if not rows:
        raise QuietscanError(f"{heading}: has no numbers below it: restore them")
    lines, seen = [], dict[tuple[str, ...], int]()
    naming = [name for name in columns[: columns.index("key") + 1] if name]
    for at, cells in rows:
        place = f"{path}:{at}"
        given = [*zip_longest(columns, cells, fillvalue="")]
        if any(cell and not name for name, cell in given):
            raise QuietscanError(f"{place}: has a cell under no column: remove it or name one")
        line = {name: _value(name, cell, delimiter, place) for name, cell in given if name}
        # A spreadsheet may write the 25 that names a line as 25.00.
        line |= {name: re.sub(r"^([0-9]+)\.0+$", r"\1", line[name]) for name in naming}
        if (earlier := seen.setdefault(tuple(line[name] for name in naming), at)) != at:
            raise QuietscanError(f"{place}: repeats line {earlier}'s {', '.join(naming)}: drop one")
        lines.append(Line(line, number, heading))
    return lines
