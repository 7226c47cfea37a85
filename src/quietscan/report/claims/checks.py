"""The papers against themselves: each claim against the tables, then table against table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from quietscan.evaluation.inspection.findings import listed
from quietscan.report.claims.cross_checks import (
    AGREES,
    DIFFERS,
    REVERSED,
    ROUNDING,
    TIE,
    Found,
    apart,
    concluded,
    last_digit,
)
from quietscan.report.claims.paper import Panel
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
    kind: str = ""


def _place(panels: Sequence[Panel]) -> str:
    if len({panel.title for panel in panels}) == 1:
        return panels[0].title
    tables = [*dict.fromkeys(str(panel.table) for panel in panels)]
    return f"Table{'s' * (len(tables) > 1)} {listed(tables)}"


def _amount(statement: Statement, number: str) -> str:
    unit = "%" if statement.claim.share else statement.unit
    return number + unit if unit in ("", "%") else f"{number} {unit}"


def _rivals(contrast: Contrast, labels: Mapping[str, str]) -> str:
    names = [labels.get(rival, rival) for rival in contrast.rivals]
    return listed(names) if 0 < len(names) < 4 else f"the {len(names)} other methods"


def _figure(statement: Statement, labels: Mapping[str, str]) -> Found:
    """A figure in the text, beside the one that the cells give."""
    (value, contrast), stated = statement.from_tables()[0], statement.stated
    off, own = abs(float(stated) - value), last_digit(stated) / 2 + 1e-9
    # Each of a difference's two cells may be off by half of its last digit.
    cells = 10**-statement.metric.digits if statement.claim.over else 0
    outcome = AGREES if off <= own else ROUNDING if off <= own + cells else DIFFERS
    text, tabled = (_amount(statement, number) for number in (stated, statement.number(value)))
    what = statement.metric.name + " gain" * (statement.claim.kind != "value")
    over = f" over {_rivals(contrast, labels)}" if contrast.rivals else ""
    where = _place([*contrast.panels, *contrast.minus])
    return concluded(
        f"The text {'implies' if statement.claim.derived else 'has'} {text}, and the cells give "
        f"{tabled}.",
        outcome,
        f"In {where}, the {what}{over} is {tabled}, not the text's {text}.",
        REVERSED if value * float(stated) < 0 else apart(value, float(stated)),
    )


def _no_lead(statement: Statement, lead: float, at: Contrast, labels: Mapping[str, str]) -> str:
    by = _amount(statement, statement.number(-lead)) if lead else "no"
    whose = f"{labels.get(statement.claim.of, statement.claim.of)}'s"
    metric, where, rivals = statement.metric.name, _place(at.panels), _rivals(at, labels)
    if at.minus and at.rivals:
        fact = f"lead in {metric} is {by} {'smaller' if lead else 'larger'} in {where}"
    else:
        fact = f"{metric} is {by} {'worse' if lead else 'better'}"
        fact += f" in {where}" if at.minus else f" than that of {rivals} in {where}"
    other = f" than in {_place(at.minus)}" if at.minus else ""
    return f"Contrary to the text, {whose} {fact}{other}."


def _order(statement: Statement, labels: Mapping[str, str]) -> Found:
    """A lead in the text, beside the comparisons in which the cells show none."""
    leads, floor = statement.from_tables(), -statement.claim.margin
    against = [(lead, contrast) for lead, contrast in leads if lead <= floor]
    lowest, contrast = min(leads, key=lambda each: each[0])
    if not against:
        least = _amount(statement, statement.number(lowest))
        return Found(f"The cells bear it out, with a lead of at least {least}.", AGREES)
    each = (f"{_amount(statement, statement.number(v))} {c.place(labels)}" for v, c in against)
    among = f" in {len(against)} of {len(leads)} comparisons" * (len(leads) > 1)
    return concluded(
        f"The cells show no lead{among}: {'; '.join(each)}.",
        DIFFERS if lowest < floor else ROUNDING,
        _no_lead(statement, lowest, contrast, labels),
        REVERSED if lowest else TIE,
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
    """A lead that is reversed is wholly gone, so it ranks with a twofold error."""

    def weight(check: Check) -> float:
        return 1 if check.kind == REVERSED else float(check.size or 0)

    return sorted(checked, key=lambda check: (OUTCOMES.index(check.outcome), -weight(check)))
