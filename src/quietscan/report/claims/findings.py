"""Each claim of the papers beside our result, with its verdict."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from quietscan.data.layout import EXTERNAL
from quietscan.data.sources.catalogue import CATALOGUE, kind_of
from quietscan.report.claims import power, rules
from quietscan.report.claims.comparability import OF_EXTERNAL, Comparability
from quietscan.report.claims.evidence import Evidence, Measured, Unavailable
from quietscan.report.claims.paper import COSTS
from quietscan.report.claims.rules import Ruling, Test
from quietscan.report.claims.statements import Contrast, Statement, statements
from quietscan.report.conventions import INPUT
from quietscan.report.study import EXTERNAL_SET, BaseStudy

REPRODUCTION, REPLICATION = KINDS = "reproduction", "replication"
YES = "yes"
PRINTED, DERIVED = "printed", "derived"  # how a figure of the paper's is known
NOT_RUN, NOT_TESTABLE = "not run yet", "not testable"


class Clause(NamedTuple):
    """Part of a reason. One is `evident` from the figures, the marks, the test set or the scale."""

    text: str
    evident: bool = False


@dataclass(frozen=True)
class Finding:
    """A line of claims.csv, as it is printed. A field's `column` is printed in its place."""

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
    clauses: Sequence[Clause] = field(default=(), metadata={"column": "reason"})
    kind: str = ""
    provisional: str = ""
    seeds_needed: str = ""
    added_later: str = ""
    headline: str = ""
    command: str = ""
    published_as: str = ""
    origin: str = ""
    steps: str = ""
    on_stand_ins: bool = field(default=False, metadata={"column": None})

    @property
    def reason(self) -> str:
        return sentence(*(clause.text for clause in self.clauses))

    @property
    def is_external(self) -> bool:
        return self.id.endswith(f".{EXTERNAL}")


def sentence(*clauses: str) -> str:
    text = "; ".join(clauses)
    return text if text.startswith("params.yaml") else text[:1].upper() + text[1:]


def _as_published(statement: Statement, scale: str) -> Finding:
    claim, tabled = statement.claim, [value for value, _ in statement.from_tables()]
    derived = statement.number(min(tabled)) if tabled else ""
    published, printed = statement.stated or derived, statement.stated and not claim.derived
    what = {"ranking": "smallest lead in ", "gain": "mean gain in ", "value": ""}[claim.kind]
    return Finding(
        scale,
        statement.paper.study,
        statement.id,
        claim.section,
        claim.sentence,
        what + statement.metric.name if statement.key else "",
        statement.unit,
        published,
        derived,
        headline=YES * statement.is_headline,
        published_as=PRINTED if printed else DERIVED * bool(published),
    )


def bar(statement: Statement) -> str:
    return f"{statement.threshold:z.6g} {statement.unit}".strip()


def _test(statement: Statement, measured: Measured) -> str:
    if not measured.origin:
        interval = "t interval over trainings"
    elif measured.seeds > 1:
        interval = f"t interval over {statement.paper.unit}s and seeds"
    else:
        interval = f"t interval over {statement.paper.unit}s, widened for one seed"
    if any(gap.folds for gap in measured.gaps):
        interval = interval.replace(f"{statement.paper.unit}s", "overlapping folds")
    if statement.claim.kind == "value":
        return interval.partition(",")[0]
    each = f", in each of {len(measured.gaps)} comparisons" if len(measured.gaps) > 1 else ""
    return f"paired {interval}; must lie above {bar(statement)}{each}"


def unequal_steps(study: BaseStudy, statement: Statement, *contrasts: Contrast) -> str:
    """How long the networks of these contrasts were trained, unless all as long."""
    steps = {
        (study.LABELS.get(term.method, term.method), study.result(run).method.steps): None
        for contrast in contrasts
        for term in statement.terms(contrast, lambda *_: 1)
        if (run := term.panel.run_of(term.method)) in study.runs
    }
    unequal = statement.metric.read not in COSTS and len({number for _, number in steps}) > 1
    return "; ".join(f"{label} {number:,}" for label, number in steps) * unequal


def _with_ours(
    finding: Finding, study: BaseStudy, statement: Statement, measured: Measured, ruling: Ruling
) -> Finding:
    ours, low, high = (statement.number(v) if math.isfinite(v) else "" for v in ruling.interval)
    contrast = statement.contrasts()[ruling.index]
    stand_ins = "stand-in" in map(kind_of, measured.sources)
    data = f"{measured.origin}{' stand-ins' * stand_ins}: {'; '.join(measured.sources)}"
    return replace(
        finding,
        ours=ours,
        low=low,
        high=high,
        confidence=f"{100 * (1 - ruling.alpha):.6g}" if low else "",
        compared=contrast.label,
        data=data if measured.origin else "",
        on_stand_ins=stand_ins,
        units=str(measured.units or ""),
        seeds=str(measured.seeds),
        test=_test(statement, measured),
        origin=measured.origin,
        steps=unequal_steps(study, statement, contrast),
    )


def _why(statement: Statement, measured: Measured, ruling: Ruling) -> Clause:
    if math.isfinite(ruling.interval.low):
        place = {rules.SUPPORTED: "lies above", rules.CONTRADICTED: "lies below"}
        text = f"the interval {place.get(ruling.verdict, 'includes')} {bar(statement)}"
        return Clause(text, evident=True)
    if measured.units == 1:
        return Clause(f"one {statement.paper.unit} gives no interval")
    return Clause(
        "one measurement gives no interval" if measured.seeds == 1 else "a score is not finite"
    )


def _remarks(study: BaseStudy, statement: Statement) -> list[Clause]:
    """What sets the networks that are compared apart from the paper's."""
    methods: dict[str, dict[str, None]] = defaultdict(dict)
    for method, panel in statement.compared():
        for mark in study.caveats(panel.run_of(method)):
            methods[mark.remark or "{}: " + mark.name][method] = None
    return [Clause(text.format(", ".join(names)), evident=True) for text, names in methods.items()]


def _require_full_size(study: BaseStudy, statement: Statement) -> None:
    """A reduced network's count or time would only mislead beside the paper's."""
    methods = (study.result(run).method for run in statement.runs() if run in study.runs)
    if statement.metric.read in COSTS and not all(method.paper_size for method in methods):
        raise Unavailable("no figure of ours is given, since this run's network is reduced")


def _command(study: BaseStudy, statement: Statement, seeds: int = 0) -> str:
    scale = study.layout.scale if study.setup.paper_scale else "paper"
    command = f"make repro SCALE={scale} CLAIMS={statement.paper.study}/{statement.claim.id}"
    return f"{command} REPEATS={seeds}" if seeds else command


def _unjudged(
    finding: Finding, study: BaseStudy, statement: Statement, why: list[Clause]
) -> Finding:
    if statement.untestable:
        return replace(finding, clauses=(Clause(statement.untestable), *why))
    gated = (CATALOGUE[name].title for name in statement.gated())
    needs = (Clause(f"it needs {title}, which is given out only on request") for title in gated)
    return replace(
        finding,
        verdict=NOT_RUN,
        clauses=(*why, *needs),
        seeds_needed=str(power.seeds_needed(statement)),
        command=_command(study, statement),
    )


@dataclass(frozen=True)
class _Trial:
    """A claim that gets a verdict. With `departures` from the paper's data, it is a replication."""

    statement: Statement
    measured: Measured
    departures: list[str]

    @property
    def kind(self) -> str:
        return REPLICATION if self.departures else REPRODUCTION


def _was_added_to(evidence: Evidence, run: str, measured: Measured) -> bool:
    """Whether a report has shown the run with fewer seeds or folds than this verdict rests on."""
    pooled = [len(set(folds.of_units)) for gap in measured.gaps for folds in gap.folds.values()]
    looks = evidence.facts(run, "evaluation").get("reported_before", ())
    return any(seeds < measured.seeds or folds < max(pooled, default=1) for seeds, folds in looks)


def _judged(finding: Finding, evidence: Evidence, trial: _Trial, ruling: Ruling) -> Finding:
    study, statement, measured = evidence.study, trial.statement, trial.measured
    networks = {run: study.runs[run] for run in statement.runs() if run in study.runs}
    asked = (run.get("repeats") or study.setup.value("repeats") for run in networks.values())
    needed = max(power.seeds_needed(statement), min(asked, default=1))
    why, provisional = [_why(statement, measured, ruling)], measured.seeds < needed
    if provisional:
        text = f"it is provisional, with {measured.seeds} of the {needed} seeds that it needs"
        why.append(Clause(text))
    if added := any(_was_added_to(evidence, run, measured) for run in networks):
        text = "seeds or folds were added after a report, so the error rate may be higher"
        why.append(Clause(text))
    if trial.departures:
        text = f"it is a replication, since {', and '.join(trial.departures)}"
        why.append(Clause(text, evident=trial.departures == [OF_EXTERNAL]))
    return replace(
        _with_ours(finding, study, statement, measured, ruling),
        verdict=ruling.verdict,
        clauses=(*why, *_remarks(study, statement)),
        kind=trial.kind,
        provisional=YES * provisional,
        seeds_needed=str(needed),
        added_later=YES * added,
        command=_command(study, statement, needed) * provisional,
    )


def judged_statements(study: BaseStudy) -> list[Statement]:
    """Each is followed by itself on the external test set, if that has or may get images."""
    awaited = study.setup.paper_scale and EXTERNAL_SET in study.unfinished
    external = study.setup.external if awaited or study.external_facts(INPUT) else {}
    both = ((each, each.on_external(external)) for each in statements(study.paper))
    return [each for pair in both for each in pair if each]


def _findings(study: BaseStudy, headline_only: bool) -> list[Finding]:
    evidence = Evidence(study)
    comparability = Comparability(evidence)
    found: list[Finding] = []
    # The headline claims are a family of their own, so that no later run moves their verdicts.
    families: dict[tuple[bool, str], dict[int, _Trial]] = defaultdict(dict)
    for statement in (s for s in judged_statements(study) if s.is_headline or not headline_only):
        finding, why = _as_published(statement, study.layout.scale), []
        try:
            if statement.claim.panels:
                measured = evidence.measure(statement)
                _require_full_size(study, statement)
                differences = comparability.differences(statement.compared())
                if not statement.untestable and all(each.of_data for each in differences):
                    trial = _Trial(statement, measured, [each.text for each in differences])
                    families[statement.is_headline, trial.kind][len(found)] = trial
                    found.append(finding)
                    continue
                # Without a threshold nothing is judged, and the interval is the plain one.
                ruling = rules.judge(Test(measured.gaps, -math.inf))
                finding = _with_ours(finding, study, statement, measured, ruling)
                # Below the paper's scale, the scale is the only difference that is given.
                why = [Clause(d.text, evident=not study.setup.paper_scale) for d in differences]
                why += _remarks(study, statement)
        except Unavailable as reason:
            why.append(Clause(str(reason)))
        found.append(_unjudged(finding, study, statement, why))
    for trials in families.values():
        tests = [Test(each.measured.gaps, each.statement.threshold) for each in trials.values()]
        for (n, trial), ruling in zip(trials.items(), rules.judge_together(tests), strict=True):
            found[n] = _judged(found[n], evidence, trial, ruling)
    return found


def findings(*studies: BaseStudy, headline_only: bool = False) -> list[Finding]:
    return [finding for study in studies for finding in _findings(study, headline_only)]
