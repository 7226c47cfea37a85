"""For each claim: whether a run can reach it, at what cost, and the effect that it resolves."""

import functools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import stdev

from quietscan.data.sources.catalogue import CATALOGUE, GB
from quietscan.data.splits import split_patients
from quietscan.pipeline import params
from quietscan.pipeline.claim_targets import on_external, unlisted, work_for
from quietscan.pipeline.data_sets import Need, given, projection_patients, source
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.costs import Costs
from quietscan.pipeline.plan.speeds import sized_by
from quietscan.pipeline.studies import open_study, setup_of
from quietscan.report.claims import power
from quietscan.report.claims.paper import Panel
from quietscan.report.claims.power import Units
from quietscan.report.claims.statements import Statement
from quietscan.report.setup import at


@dataclass(frozen=True)
class Outlook:
    """Of one verdict. `resolves` is None where it gets no interval, or the spread is not known."""

    kind: str
    on: str
    units: int | None  # the fewest in one of its sets; None until the user's own are prepared
    resolves: float | None = None
    resolves_at_best: float | None = None  # if all the other claims of its family are decided


@dataclass(frozen=True)
class ClaimPlan:
    """A claim about one metric. Its costs are those of running it alone, from now on."""

    study: str
    id: str
    claim: str
    headline: bool
    testable: bool
    reachable: bool
    why: str
    gated: list[str]
    unit: str
    claimed: float | None
    runs: list[str] = field(default_factory=list)
    gpu_hours: float | None = None
    download_gb: float | None = None
    disk_gb: float | None = None
    seeds: int | None = None
    seeds_needed: int | None = None
    seeds_suffice: bool | None = None  # by the assumed spread; if not, only the measured one can
    spread: str = ""  # between trainings: "assumed" or "measured"
    verdicts: list[Outlook] = field(default_factory=list)


class Planner:
    def __init__(self, costs: Costs) -> None:
        self.costs, self.runs, self.layout = costs, costs.runs, costs.runs.layout
        self._setup = functools.cache(functools.partial(setup_of, self.layout))
        self._study = functools.cache(functools.partial(open_study, self.layout))

    def _can_get(self, name: str) -> bool:
        return bool(given(name) or (source(self.layout, name) and CATALOGUE[name].route != "gated"))

    def _obstacles(self, statement: Statement) -> Iterator[str]:
        setup = self._setup(statement.paper.study)
        if not setup.paper_scale:
            yield f"a run at {self.layout.scale} scale passes no judgement"
        yield from (f"{params.FILE} does not list the run {run}" for run in unlisted(statement))
        for key, panel in statement.compared():
            if not self._can_get(panel.data):
                entry = CATALOGUE[panel.data]
                lack = "given out only on request" if entry.route == "gated" else "not in `sources`"
                yield f"{entry.title} is {lack}"
            if not any(map(self._can_get, panel.trained_on)):
                yield f"there is no {CATALOGUE[panel.trained_on[0]].title} to train on"
            yield from panel.unmet(setup.value)
            if (run := panel.run_of(key)) in setup.runs:
                recipe, images = self.runs.of(run).recipe, self.runs.of(run).pairs.trained_on
                if images and images < panel.images:
                    yield f"an epoch has about {images} images, and the paper's {panel.images}"
                if sized_by(recipe) != statement.paper.variants.get(run, {}).get("network", {}):
                    yield f"{run} is not at the paper's size"
                if any(at(recipe.model_dump(), name) != v for name, v in panel.recipe.items()):
                    yield f"{run} is not trained as in the paper"

    def _need(self, cohort: str) -> Need:
        return self.runs.needs(cohort)[0]

    def _is_rebinned(self, statement: Statement) -> bool:
        return params.read(f"sinograms.{statement.paper.study}.source", str, "") == "projections"

    def _units(self, statement: Statement, panel: Panel) -> Units | None:
        if not (cohort := CATALOGUE[panel.data].cohort):
            whole = statement.paper.fewest_units.get(panel.data)
            return Units(whole) if whole and not given(panel.data) else None
        if self._is_rebinned(statement) and not self._need(cohort).given:
            count = projection_patients(self.layout.of(statement.paper.study), cohort).get("test")
            return Units(count) if count else None
        settings = amounts.cohort_of(self.layout, cohort)
        patients = amounts.patients(self._need(cohort))
        if not patients or patients < sum(map(bool, settings.shares.values())):
            return None
        sides = Counter[str](split_patients(map(str, range(patients)), settings.shares, 0).values())
        return Units(sides[panel.split] * settings.folds, settings.folds, sides["train"])

    def _kind(self, statement: Statement, sets: dict[str, Units | None]) -> str:
        setup, fewest = self._setup(statement.paper.study), statement.paper.fewest_units
        panels = [panel for _, panel in statement.compared()]
        names = {name for panel in panels for name in (panel.data, *panel.trained_on)}
        declared = setup.value("papers_data")
        # A user's CT is told by its layout, but only once it is read.
        theirs = all(self._can_get(n) and (not given(n) or n in declared) for n in names)
        simulated = setup.value(f"sinograms.{statement.paper.study}.source") == "images"
        few = any(units and units.count < fewest.get(name, 0) for name, units in sets.items())
        counted = (
            (self.runs.of(p.run_of(key)), p)
            for key, p in statement.compared()
            if p.images and p.run_of(key) in setup.runs
        )
        longer = any(run.pairs.trained_on != panel.images for run, panel in counted)
        return "reproduction" if theirs and not (simulated or few or longer) else "replication"

    def _measured_sd(self, statement: Statement) -> float | None:
        """Between the seeds that are scored, if there are several."""
        listed = self._setup(statement.paper.study).runs
        if (
            min((self.runs.of(r).scored_seeds for r in statement.runs() if r in listed), default=0)
            < 2
        ):
            return None
        from quietscan.report.claims.evidence import Evidence, Unavailable  # they load pandas

        try:
            measured = Evidence(self._study(statement.paper.study)).measure(statement)
        except Unavailable:
            return None
        spreads = [stdev(gap.by_seed) for gap in measured.gaps if gap.seeds > 1]
        return max(spreads, default=None)

    def _outlooks(self, statement: Statement, seeds: int, sd: float | None) -> Iterator[Outlook]:
        def outlook(kind: str, on: str, sets: list[Units | None]) -> Outlook:
            known = [units for units in sets if units]
            effects = reversed(power.resolved(statement, seeds, known, sd))
            shown = [float(statement.number(e)) if math.isfinite(e) else None for e in effects]
            return Outlook(kind, on, min((units.count for units in known), default=None), *shown)

        sets = {panel.data: self._units(statement, panel) for _, panel in statement.compared()}
        titles = ", ".join(CATALOGUE[name].title for name in sets)
        if statement.metric.read == "curve":  # which has one value for each training
            yield Outlook(self._kind(statement, sets), "the validation curves", seeds)
            return
        yield outlook(self._kind(statement, sets), titles, [*sets.values()])
        if on_external(statement) and (patients := self.runs.external_patients) != 0:
            yield outlook(
                "replication", "the external test set", [Units(patients) if patients else None]
            )

    def of(self, statement: Statement) -> ClaimPlan:
        testable = not statement.untestable
        why = next(self._obstacles(statement), "") if testable else statement.untestable
        about = (
            statement.paper.study,
            statement.id,
            statement.claim.sentence,
            statement.is_headline,
        )
        gated = statement.gated() if testable else []
        plan = ClaimPlan(*about, testable, not why, why, gated, statement.unit, statement.claimed)
        if not testable:
            return plan
        work = work_for([statement])
        cost, sd = self.costs.of(work), None if why else self._measured_sd(statement)
        seeds = min((each.run.seeds for each in cost.runs), default=1)
        hours, known = cost.training_hours + cost.scoring_hours, all(r.is_known for r in cost.runs)
        return replace(
            plan,
            runs=[*work.runs],
            gpu_hours=round(hours, 2) if known else None,
            download_gb=round(cost.download / GB, 1),
            disk_gb=round(sum(cost.writes.values()) / GB, 1),
            seeds=seeds,
            seeds_needed=power.seeds_needed(statement),
            seeds_suffice=power.suffice(statement, power.seeds_needed(statement)),
            spread="assumed" if sd is None else "measured",
            verdicts=[] if why else [*self._outlooks(statement, seeds, sd)],
        )
