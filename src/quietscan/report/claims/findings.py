"""Each claim of the papers beside our result, with its verdict."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from quietscan.data.sources.catalogue import kind_of
from quietscan.report.claims import rules
from quietscan.report.claims.comparability import Comparability
from quietscan.report.claims.evidence import Evidence, Measured, Unavailable
from quietscan.report.claims.rules import NOT_TESTABLE, VERDICTS, Ruling, Test
from quietscan.report.claims.statements import Statement, statements
from quietscan.report.study import BaseStudy

__all__ = ["VERDICTS", "Finding", "findings"]


@dataclass(frozen=True)
class Finding:
    """A line of claims.csv, as it is printed."""

    scale: str
    study: str
    id: str
    section: str
    claim: str
    quantity: str
    unit: str
    published: str
    from_tables: str
    ours: str = ""
    low: str = ""
    high: str = ""
    confidence: str = ""
    compared: str = ""
    data: str = ""
    units: str = ""
    seeds: str = ""
    test: str = ""
    verdict: str = NOT_TESTABLE
    reason: str = ""


def _sentence(*clauses: str) -> str:
    text = "; ".join(clauses)
    return text if text.startswith("params.yaml") else text[:1].upper() + text[1:]


def _as_published(statement: Statement, scale: str) -> Finding:
    claim, tabled = statement.claim, [value for value, _ in statement.from_tables()]
    derived = statement.number(min(tabled)) if tabled else ""
    what = {"ranking": "smallest lead in ", "gain": "mean gain in ", "value": ""}[claim.kind]
    return Finding(
        scale,
        statement.paper.study,
        statement.id,
        claim.section,
        claim.text,
        what + statement.metric.name if statement.key else "",
        statement.unit,
        statement.stated or derived,
        derived,
    )


def _threshold(statement: Statement) -> float:
    return rules.REACH * float(statement.stated or 0) - statement.claim.margin


def _bar(statement: Statement) -> str:
    return f"{_threshold(statement):z.6g} {statement.unit}".strip()


def _test(statement: Statement, measured: Measured) -> str:
    if not measured.origin:
        interval = "t interval over trainings"
    elif measured.seeds > 1:
        interval = f"t interval over {statement.paper.unit}s and seeds"
    else:
        interval = f"t interval over {statement.paper.unit}s, widened for one seed"
    if statement.claim.kind == "value":
        return interval.partition(",")[0]
    each = f", in each of {len(measured.gaps)} comparisons" if len(measured.gaps) > 1 else ""
    return f"paired {interval}; must lie above {_bar(statement)}{each}"


def _data(measured: Measured) -> str:
    role = " stand-ins" if "stand-in" in map(kind_of, measured.sources) else ""
    return f"{measured.origin}{role}: {'; '.join(measured.sources)}" if measured.origin else ""


def _with_ours(
    finding: Finding, statement: Statement, measured: Measured, ruling: Ruling
) -> Finding:
    ours, low, high = (statement.number(v) if math.isfinite(v) else "" for v in ruling.interval)
    return replace(
        finding,
        ours=ours,
        low=low,
        high=high,
        confidence=f"{100 * (1 - ruling.alpha):.6g}" if low else "",
        compared=statement.contrasts()[ruling.index].label,
        data=_data(measured),
        units=str(measured.units or ""),
        seeds=str(measured.seeds),
        test=_test(statement, measured),
    )


def _why(statement: Statement, measured: Measured, ruling: Ruling) -> list[str]:
    if math.isfinite(ruling.interval.low):
        place = {rules.SUPPORTED: "lies above", rules.CONTRADICTED: "lies below"}
        why = [f"the interval {place.get(ruling.verdict, 'includes')} {_bar(statement)}"]
    elif measured.units == 1:
        why = [f"one {statement.paper.unit} gives no interval"]
    else:
        why = [
            "one measurement gives no interval" if measured.seeds == 1 else "a score is not finite"
        ]
    if ruling.verdict == rules.INCONCLUSIVE and measured.seeds == 1 and measured.units > 1:
        why.append("more seeds (`repeats`) would measure the variance of training")
    return why


def _remarks(study: BaseStudy, statement: Statement) -> list[str]:
    """What sets the networks that are compared apart from the paper's."""
    methods: dict[str, dict[str, None]] = defaultdict(dict)
    for method, panel in statement.compared():
        for mark in study.caveats(panel.run_of(method)):
            methods[mark.remark or "{}: " + mark.name][method] = None
    return [remark.format(", ".join(names)) for remark, names in methods.items()]


def _never(statement: Statement) -> list[str]:
    """Why no run could test the statement."""
    unscaled = statement.metric.unscaled if statement.stated and not statement.claim.share else ""
    return [reason for reason in (statement.claim.untestable or unscaled,) if reason]


def _findings(study: BaseStudy) -> list[Finding]:
    evidence = Evidence(study)
    comparability = Comparability(evidence)
    found: list[Finding] = []
    judged: dict[int, tuple[Statement, Measured, Test]] = {}
    for statement in statements(study.paper):
        finding, faults = _as_published(statement, study.layout.scale), _never(statement)
        try:
            if statement.claim.panels:
                measured = evidence.measure(statement)
                test = Test(measured.gaps, _threshold(statement))
                experiments = [(p.run_of(method), p) for method, p in statement.compared()]
                faults += comparability.faults(experiments)
                if faults:
                    # Without a threshold nothing is judged, and the interval is the plain one.
                    ruling = rules.judge(replace(test, threshold=-math.inf))
                    finding = _with_ours(finding, statement, measured, ruling)
                    faults += _remarks(study, statement)
                else:
                    judged[len(found)] = statement, measured, test
        except Unavailable as reason:
            faults.append(str(reason))
        found.append(replace(finding, reason=_sentence(*faults)))
    rulings = rules.judge_together([test for _, _, test in judged.values()])
    for (i, (statement, measured, _)), ruling in zip(judged.items(), rulings, strict=True):
        finding = _with_ours(found[i], statement, measured, ruling)
        why = _sentence(*_why(statement, measured, ruling), *_remarks(study, statement))
        found[i] = replace(finding, verdict=ruling.verdict, reason=why)
    return found


def findings(*studies: BaseStudy) -> list[Finding]:
    return [finding for study in studies for finding in _findings(study)]
