"""A study's tables as the page shows them: grids, each with links to the files behind it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from quietscan.data.layout import EXTERNAL, Layout
from quietscan.report.claims.paper import Panel
from quietscan.report.page.pairing import Pair, pairs, side_by_side
from quietscan.report.study import BaseStudy, Name, stem
from quietscan.report.table import Block, Column, Mark, Row, Section, Table

_SPLITS = {"train": "training", "val": "validation", "test": "test"}


def links(layout: Layout, files: Iterable[tuple[str, Path]]) -> list[tuple[str, str]]:
    """Each file that exists, with its name, as a path from the page."""
    return [
        (name, file.relative_to(layout.reports).as_posix())
        for name, file in files
        if file.is_file()
    ]


def run_links(layout: Layout, run: str) -> list[tuple[str, str]]:
    files = {
        "metrics": layout.metrics,
        "records": layout.records,
        "provenance": layout.provenance,
    }
    return links(layout, ((name, file(run)) for name, file in files.items()))


def short_name(kind: str, name: Name) -> str:
    return f"{kind} {name}" if isinstance(name, int) else f"Extra {kind.lower()}"


@dataclass(frozen=True, eq=False)
class Grid:
    """One block of a section. `layout` is that of the study whose table it is in."""

    id: str
    table: str
    section: Section
    block: Block
    layout: Layout

    @property
    def pairs(self) -> Sequence[Pair]:
        return pairs(self.block)

    @property
    def bands(self) -> list[tuple[str, str, int]]:
        """Our images and the paper's, with how many columns are of them. Empty if none is named."""

        def images(pair: Pair) -> tuple[str, ...]:
            return tuple(column.images if column else "" for column in pair)

        found = [
            (ours, theirs, sum(bool(column) for pair in group for column in pair))
            for (ours, theirs), group in groupby(self.pairs, images)
        ]
        return found if any(ours or theirs for ours, theirs, _ in found) else []

    @property
    def ours(self) -> list[Column]:
        return [column for column in self.block.columns if not column.published]

    @property
    def _of_runs(self) -> Layout:
        own = replace(self.layout, archived=True)
        return own.of(self.section.facts.get("study", own.study))

    @property
    def is_external(self) -> bool:
        return self.section.facts.get("scored_on") == EXTERNAL

    def run_files(self, run: str) -> list[tuple[str, str]]:
        return run_links(self._of_runs.external if self.is_external else self._of_runs, run)

    def row_files(self, row: Row) -> list[tuple[str, str]]:
        """None for a row of published numbers, or one that is of no run."""
        return self.run_files(row.run) if row.run and self.ours else []

    @property
    def sources(self) -> list[tuple[str, str]]:
        """The manifests of the section's splits and of their further folds, and its task's file."""
        files = []
        for name in self.section.splits if self.ours else ():
            split, *_, own = name.split("/")
            folder = (self._of_runs.external if own == EXTERNAL else self._of_runs).splits / name
            among = sum(other.startswith(f"{split}/") for other in self.section.splits)
            text = f"{_SPLITS[split]} split" + f" of {own}" * (among > 1)
            files.append((text, folder.with_name(f"{own}.csv")))
            files += [(file.stem.replace("-", " "), file) for file in sorted(folder.glob("*.csv"))]
        if self.section.task:
            files.append(("measurements", self.layout.task(self.section.task)))
        return links(self.layout, files)

    def columns_of(self, metric: str, panel: Panel, runs: set[str], origin: str) -> list[Column]:
        """Those that hold the metric of all these runs, on the panel's images of that origin."""
        facts = self.section.facts
        columns = [c for c in self.ours if c.measures[0] == metric and c.set in ("", panel.set)]
        shown = {row.run for row in self.block.rows} | {column.run for column in columns}
        same = facts.get("scored_on", panel.set) == panel.set and runs <= shown
        return columns if same and origin in ("", facts.get("origin", origin)) else []


@dataclass(frozen=True)
class ShownTable:
    id: str
    name: Name
    table: Table
    grids: Sequence[Grid]

    @classmethod
    def of(cls, study: BaseStudy, name: Name) -> "ShownTable":
        table, anchor = study.table(name), f"{study.layout.study}-{stem('table', name)}"
        # A section without blocks still says why it has none.
        blocks = [(s, b) for s in table.sections for b in side_by_side(table, s) or [Block("")]]
        grids = [
            Grid(f"{anchor}-grid{number}", short_name("Table", name), section, block, study.layout)
            for number, (section, block) in enumerate(blocks, 1)
        ]
        return cls(anchor, name, table, grids)

    @property
    def marks(self) -> list[Mark]:
        return [*dict.fromkeys(mark for row in self.table.rows for mark in row.marks)]

    @property
    def notes(self) -> list[str]:
        """But for the marks, which a chapter explains once."""
        caveats = (grid.block.caveat for grid in self.grids if grid.block.caveat)
        return [*dict.fromkeys([*caveats, *self.table.footnotes(marks=False)])]
