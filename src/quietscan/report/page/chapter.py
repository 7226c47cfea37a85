"""All that the page shows of one study."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from quietscan.report.canvas import CAPTION
from quietscan.report.claims.checks import Check, worst_first
from quietscan.report.claims.findings import Finding
from quietscan.report.conventions import REDUCED
from quietscan.report.page.cards import Card, cards
from quietscan.report.page.compare import write_sliders
from quietscan.report.page.grids import Grid, ShownTable, links
from quietscan.report.page.origins import data_text
from quietscan.report.references import BIBTEX, read_references
from quietscan.report.results import existing
from quietscan.report.study import BaseStudy, Name, stem
from quietscan.report.table import Mark

SLIDERS = "sliders"  # their name among what a study has not finished


@dataclass(frozen=True)
class Figure:
    name: Name
    size: tuple[int, int]  # pixels
    caption: Sequence[str]  # paragraphs


class Chapter:
    """Making one writes its sliders' images."""

    def __init__(
        self, study: BaseStudy, found: Sequence[Finding], checked: Sequence[Check]
    ) -> None:
        self.study, self.key, self.name = study, study.layout.study, study.NAME
        layout, started = study.layout, study.runs or not study.unfinished
        self.references = read_references(self.key)
        self.data = data_text(study) if started else "No run is finished yet."
        self.tables = [ShownTable.of(study, name) for name in self._made("table", study.TABLES)]
        self.figures = [*map(self._figure, self._made("figure", study.FIGURES))]
        self.sliders = [] if SLIDERS in study.unfinished else write_sliders(study)
        own = [finding for finding in found if finding.study == self.key]
        self.cards = cards(study, self.tables, own)
        self.verdicts = Counter(finding.verdict for finding in own)
        self.kinds = Counter((finding.verdict, finding.kind) for finding in own)
        self.checks = worst_first(check for check in checked if check.study == self.key)
        files = {"bibtex": layout.report / BIBTEX, "checksums": layout.checksums}
        self.files = dict(links(layout, files.items()))

    def _made(self, kind: str, names: Mapping[Name, str]) -> list[Name]:
        return [name for name in names if stem(kind, name) not in self.study.unfinished]

    def _figure(self, name: Name) -> Figure:
        path = existing(self.study.layout.report / f"{stem('figure', name)}.png")
        with Image.open(path) as image:
            return Figure(name, image.size, image.info.get(CAPTION, "").splitlines())

    @property
    def is_reduced(self) -> bool:
        return REDUCED in self.marks or any(REDUCED in table.marks for table in self.tables)

    @cached_property
    def unfinished(self) -> dict[str, list[str]]:
        """Names, by why."""
        found = defaultdict(list)
        for name, why in self.study.unfinished.items():
            found[why].append(name)
        return found

    @cached_property
    def lead(self) -> Grid | None:
        """The grid that opens the chapter: the one from which its first claim's figure comes."""
        cited = (grid for card in self.cards for line in card.lines for grid in line.grids)
        filled = (grid for table in self.tables for grid in table.grids if grid.block.rows)
        return next(cited, None) or next(filled, None)

    @cached_property
    def ordered(self) -> list[ShownTable]:
        """The tables, with that of the `lead` first."""
        return sorted(self.tables, key=lambda t: not any(grid is self.lead for grid in t.grids))

    def in_sight(self, table: ShownTable) -> list[Grid]:
        """The lead; or those that claims cite or that are the paper's alone; or the first."""
        lead = [grid for grid in table.grids if grid is self.lead]
        filled = [grid for grid in table.grids if grid.block.rows]
        cited = [grid for grid in filled if self.citing(grid.id)] or filled[:1]
        return lead or [grid for grid in filled if grid in cited or not grid.ours]

    def citing(self, anchor: str) -> list[Card]:
        return [card for card in self.cards if any(to == f"#{anchor}" for _, to in card.links)]

    def card_of(self, check: Check) -> Card | None:
        """The claim that the check is about, if it is about one."""
        own = (c for c in self.cards if any(line.finding.id == check.id for line in c.lines))
        return next(own, None)

    @cached_property
    def notes(self) -> dict[str, tuple[int, str]]:
        """Each note's number, and the one table under which it is spelt out."""
        found: dict[str, tuple[int, str]] = {}
        for table in self.ordered:
            for note in table.notes:
                found.setdefault(note, (len(found) + 1, table.id))
        return found

    @cached_property
    def marks(self) -> list[Mark]:
        """Those of the first table and of the claims, which that table explains for all."""
        of_rows = (mark for table in self.ordered[:1] for mark in table.marks)
        return [*dict.fromkeys([*of_rows, *(mark for card in self.cards for mark in card.marks)])]
