"""The papers against themselves: each claim against the tables, then table against table."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from quietscan.report.claims.cross_checks import (
    AGREES,
    DIFFERS,
    ROUNDING,
    Found,
    concluded,
    last_digit,
)
from quietscan.report.claims.statements import Contrast, Statement, statements
from quietscan.report.study import BaseStudy

OUTCOMES = (DIFFERS, ROUNDING, AGREES)


@dataclass(frozen=True)
class Check:
    """A line of checks.csv."""

    study: str
    id: str
    where: str
    check: str
    found: str
    outcome: str
    finding: str = ""
    size: str = ""


def _score(statement: Statement, contrast: Contrast) -> float:
    """The size of the cells that a gain or lead is made of, in its unit."""
    cells = statement.paper.cells(contrast.panels[0], statement.key)
    return 100 if statement.claim.share else abs(float(cells[statement.claim.of])) or 1


def _figure(statement: Statement, labels: Mapping[str, str]) -> Found:
    """A figure in the text, beside the one that the cells give."""
    (value, contrast), stated = statement.from_tables()[0], statement.stated
    unit = f" {statement.unit}".rstrip()
    off, own = abs(float(stated) - value), last_digit(stated) / 2 + 1e-9
    # Each of a difference's two cells may be off by half of its last digit.
    cells = 10**-statement.metric.digits if statement.claim.over else 0
    outcome = AGREES if off <= own else ROUNDING if off <= own + cells else DIFFERS
    tabled = f"{statement.number(value)}{unit}"
    what = f"{statement.metric.name}{' gain' * (statement.claim.kind != 'value')}"
    return concluded(
        f"The text has {stated}{unit}, and the cells give {tabled}.",
        outcome,
        f"The {what} {contrast.place(labels)} is {tabled}, not the text's {stated}{unit}.",
        off / _score(statement, contrast),
    )


def _order(statement: Statement, labels: Mapping[str, str]) -> Found:
    """A lead in the text, beside the comparisons in which the cells show none."""
    leads, floor = statement.from_tables(), -statement.claim.margin
    against = [(lead, contrast) for lead, contrast in leads if lead <= floor]
    lowest, contrast = min(leads, key=lambda each: each[0])
    least = f"{statement.number(lowest)} {statement.unit}".rstrip()
    if not against:
        return Found(f"The cells bear it out, with a lead of at least {least}.", AGREES)
    listed = "; ".join(f"{statement.number(lead)} {contrast.label}" for lead, contrast in against)
    return concluded(
        f"The cells show no lead in {len(against)} of {len(leads)} comparisons: {listed}.",
        DIFFERS if lowest < floor else ROUNDING,
        f"A claimed lead in {statement.metric.name} is {least.replace('-', '−')} "
        f"{contrast.place(labels)}.",
        (floor - lowest) / _score(statement, contrast) or 0,
    )


def _of_claims(study: BaseStudy) -> Iterator[Check]:
    for statement in statements(study.paper):
        claim = statement.claim
        if not statement.from_tables() or (claim.kind == "value" and not statement.stated):
            continue
        found = (_figure if statement.stated else _order)(statement, study.LABELS)
        text = f"{claim.sentence.removesuffix('.')}: {statement.metric.name}."
        yield Check(study.layout.study, statement.id, claim.section, text, *found)


def checks(*studies: BaseStudy) -> list[Check]:
    found: list[Check] = []
    for study in studies:
        found += [Check(study.layout.study, *line) for line in study.cross_checks()]
        found += _of_claims(study)
    return found


def worst_first(checked: Iterable[Check]) -> list[Check]:
    return sorted(checked, key=lambda c: (OUTCOMES.index(c.outcome), -float(c.size or -1)))
