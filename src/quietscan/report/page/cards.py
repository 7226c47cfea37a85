"""Each claim as the page shows it: its findings, the grids that they come from, and the reasons."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from quietscan.report.claims.findings import (
    Finding,
    bar,
    judged_statements,
    sentence,
    unequal_steps,
)
from quietscan.report.claims.paper import Panel
from quietscan.report.claims.statements import Contrast, Statement
from quietscan.report.page.grids import Grid, ShownTable, run_links
from quietscan.report.results import count
from quietscan.report.study import BaseStudy, Name
from quietscan.report.table import Mark


@dataclass(frozen=True, eq=False)
class Line:
    """A finding. Our figure is that of `contrast`, and follows from `grids`."""

    finding: Finding
    statement: Statement
    contrast: Contrast | None
    grids: Sequence[Grid]


@dataclass(frozen=True)
class Card:
    """`links` are each a text and an address: of its grids, or else of what else holds it."""

    id: str
    number: int
    lines: Sequence[Line]
    links: Sequence[tuple[str, str]]
    marks: Sequence[Mark]
    steps: str
    reasons: Sequence[str]
    commands: Sequence[tuple[str, str]]  # what it is for, and the command

    @property
    def first(self) -> Finding:
        return self.lines[0].finding


def _grid(
    tables: Mapping[Name, ShownTable], statement: Statement, panel: Panel, origin: str
) -> Grid | None:
    """The one whose means weigh patients or scenes as the verdicts do, or else the first."""
    runs = {panel.run_of(method) for method in (statement.claim.of, *statement.claim.over)}
    found = [
        (grid, column.key.endswith(f"_per_{statement.paper.unit}"))
        for grid in (tables[panel.table].grids if panel.table in tables else ())
        for column in grid.columns_of(statement.key, panel, runs, origin)
    ]
    return max(found, key=lambda each: each[1])[0] if found else None


def _grids(
    tables: Mapping[Name, ShownTable], statement: Statement, origin: str, *contrasts: Contrast
) -> list[Grid]:
    panels = (panel for each in contrasts for panel in (*each.panels, *each.minus))
    found = (_grid(tables, statement, panel, origin) for panel in panels)
    return [*{grid.id: grid for grid in found if grid}.values()]


def _line(tables: Mapping[Name, ShownTable], statement: Statement, finding: Finding) -> Line:
    contrast = next((c for c in statement.contrasts() if c.label == finding.compared), None)
    grids = _grids(tables, statement, finding.origin, contrast) if contrast else []
    return Line(finding, statement, contrast, grids)


def _links(
    study: BaseStudy, tables: Mapping[Name, ShownTable], lines: Sequence[Line]
) -> Iterator[tuple[str, str]]:
    grids = {
        grid.id: grid
        for line in lines
        if line.contrast
        for grid in _grids(tables, line.statement, line.finding.origin, *line.statement.contrasts())
    }
    for grid in grids.values():
        several = sum(g.table == grid.table and not g.is_external for g in grids.values()) > 1
        which = "external test set" if grid.is_external else grid.section.heading * several
        yield f"{grid.table} ({which})" if which else grid.table, f"#{grid.id}"
    for line in (line for line in lines if not line.grids):
        if line.finding.from_tables and not grids:
            numbers = (panel.table for _, panel in line.statement.compared())
            yield from ((f"Table {n}", f"#{tables[n].id}") for n in numbers if n in tables)
        for run in line.statement.runs() if line.contrast else ():
            wanted = "metrics" if line.statement.metric.read == "parameters" else "provenance"
            files = run_links(study.layout, run)
            yield from (
                (f"{name} of {study.label(run)}", to) for name, to in files if name == wanted
            )


def _named(lines: Sequence[Line]) -> str:
    """Some rows of a claim: their metrics, and the test set if all share the external one."""
    metrics = dict.fromkeys(line.statement.metric.name for line in lines)
    external = all(line.statement.external for line in lines)
    return ", ".join(metrics) + " on the external test set" * external


def _leads(study: BaseStudy, line: Line) -> Iterator[str]:
    """Which of a ranking's leads our figure is, and which the paper's is if that is another."""
    if not line.contrast or len(line.statement.contrasts()) == 1:
        return
    statement = replace(line.statement, external=False)  # the rows name the test set
    ours = statement.contrasts()[line.statement.contrasts().index(line.contrast)]
    rows = {row.run: row.label for grid in line.grids for row in grid.block.rows}
    labels = {**rows, **study.LABELS}
    yield f"our figure is the lead {ours.place(labels)}"
    tabled = [] if statement.stated else statement.from_tables()
    smallest = [each for value, each in tabled if value == min(v for v, _ in tabled)]
    if smallest and ours not in smallest:
        yield f"the paper's figure is the lead {smallest[0].place(labels)}"


def _clauses(study: BaseStudy, line: Line, earlier: Mapping[str, int]) -> Iterator[str]:
    """What ours was measured on, and the finding's reason less what the page says elsewhere.

    `earlier` has the number of the claim that first gave each reason for being untestable.
    """
    finding, statement = line.finding, line.statement
    if finding.units:
        kind = finding.origin + " stand-in" * finding.on_stand_ins
        units = count(int(finding.units), f"{kind} {statement.paper.unit}")
        several = len({panel.set for _, panel in statement.compared()}) > 1
        seeds = count(int(finding.seeds), "seed")
        yield f"ours rests on {units}{' in the smallest set' * several} and {seeds}"
    yield from _leads(study, line)
    if statement.in_another_unit and not statement.untestable and finding.ours:
        yield "only the sign can be compared with the paper's figure"
    if finding.kind and statement.threshold:
        yield f"the threshold is {bar(statement)}"
    if finding.confidence not in ("", "95"):
        yield f"the interval's confidence is {float(finding.confidence):.4g}%"
    for text in (clause.text for clause in finding.clauses if not clause.evident):
        yield f"not testable, as claim {earlier[text]} explains" if text in earlier else text


def _reasons(study: BaseStudy, lines: Sequence[Line], earlier: Mapping[str, int]) -> list[str]:
    """Sentences, with each clause once. One that holds for only some of the rows names them."""
    holders: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        for clause in _clauses(study, line, earlier):
            holders[clause].append(line)
    clauses: dict[str, list[str]] = defaultdict(list)
    external = [line for line in lines if line.statement.external]
    for clause, own in holders.items():
        apart = bool(external) and not any(line.statement.external for line in own)
        if own == external or (apart and len(own) + len(external) == len(lines)):
            named = "on the paper's test set" if apart else "on the external test set"
        else:
            named = _named(own) + " on the paper's test set" * apart
        clauses["" if len(own) == len(lines) else f"{named}: "].append(clause)
    return [sentence(named + "; ".join(own)) + "." for named, own in clauses.items()]


def _commands(lines: Sequence[Line]) -> list[tuple[str, str]]:
    asking = defaultdict(list)
    for line in (line for line in lines if line.finding.command):
        asking[line.finding.command].append(line)
    return [
        (f"To settle {_named(own)}" if own[0].finding.provisional else "To run it", command)
        for command, own in asking.items()
    ]


def _card(
    study: BaseStudy,
    tables: Mapping[Name, ShownTable],
    number: int,
    lines: Sequence[Line],
    earlier: Mapping[str, int],
) -> Card:
    statement, measured = lines[0].statement, [line for line in lines if line.contrast]
    runs = statement.runs() if measured else []
    contrasts = [line.contrast for line in measured if line.contrast and line.finding.steps]
    return Card(
        f"{study.layout.study}-claim-{statement.claim.id}",
        number,
        lines,
        [*dict.fromkeys(_links(study, tables, lines))],
        [*dict.fromkeys(mark for run in runs for mark in study.plain_row(run).marks)],
        unequal_steps(study, statement, *contrasts) if contrasts else "",
        _reasons(study, lines, earlier),
        _commands(lines),
    )


def cards(study: BaseStudy, tables: Sequence[ShownTable], found: Sequence[Finding]) -> list[Card]:
    """Numbered with the headline claims first."""
    named, stated = {t.name: t for t in tables}, {s.id: s for s in judged_statements(study)}
    lines = [_line(named, stated[finding.id], finding) for finding in found]
    lines.sort(key=lambda line: not line.finding.headline)
    made, earlier = [], dict[str, int]()
    for number, (_, own) in enumerate(groupby(lines, lambda line: line.statement.claim.id), 1):
        made.append(card := _card(study, named, number, [*own], earlier))
        for why in filter(None, (line.statement.untestable for line in card.lines)):
            earlier.setdefault(why, number)
    return made
