"""The papers against themselves: each claim against the tables, then table against table."""

from collections.abc import Iterator
from dataclasses import dataclass

from quietscan.report.claims.cross_checks import AGREES, DIFFERS, ROUNDING, last_digit
from quietscan.report.claims.paper import Paper
from quietscan.report.claims.statements import Statement, statements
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


def _figure(statement: Statement, value: float) -> tuple[str, str]:
    """A figure in the text, beside the one that the cells give."""
    stated, unit = statement.stated, f" {statement.unit}".rstrip()
    off, own = abs(float(stated) - value), last_digit(stated) / 2 + 1e-9
    # Each of a difference's two cells may be off by half of its last digit.
    cells = 10**-statement.metric.digits if statement.claim.over else 0
    outcome = AGREES if off <= own else ROUNDING if off <= own + cells else DIFFERS
    found = f"The text has {stated}{unit}, and the cells give {statement.number(value)}{unit}."
    return found, outcome


def _order(statement: Statement) -> tuple[str, str]:
    """A lead in the text, beside the comparisons in which the cells show none."""
    leads, floor = statement.from_tables(), -statement.claim.margin
    against = [(lead, contrast) for lead, contrast in leads if lead <= floor]
    if not against:
        least = f"{statement.number(min(lead for lead, _ in leads))} {statement.unit}".rstrip()
        return f"The cells bear it out, with a lead of at least {least}.", AGREES
    listed = "; ".join(f"{statement.number(lead)} {contrast.label}" for lead, contrast in against)
    found = f"The cells show no lead in {len(against)} of {len(leads)} comparisons: {listed}."
    return found, DIFFERS if any(lead < floor for lead, _ in against) else ROUNDING


def _of_claims(paper: Paper) -> Iterator[Check]:
    for statement in statements(paper):
        claim, tabled = statement.claim, statement.from_tables()
        if not tabled or (claim.kind == "value" and not statement.stated):
            continue
        found = _figure(statement, tabled[0][0]) if statement.stated else _order(statement)
        text = f"{claim.text.removesuffix('.')}: {statement.metric.name}."
        yield Check(paper.study, statement.id, claim.section, text, *found)


def checks(*studies: BaseStudy) -> list[Check]:
    found: list[Check] = []
    for study in studies:
        found += [Check(study.layout.study, *line) for line in study.cross_checks()]
        found += _of_claims(study.paper)
    return found
