"""A claim about one metric, as arithmetic that applies to published cells and to ours alike."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from quietscan.data.layout import EXTERNAL
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.report.claims.paper import Claim, Metric, Panel, Paper
from quietscan.report.conventions import INPUT

REACH = 0.75  # the share of a stated gain that ours must exceed
# A method's mean in a panel.
Level = Callable[[Panel, str], float]


@dataclass(frozen=True)
class Term:
    weight: float
    panel: Panel
    method: str


@dataclass(frozen=True)
class Contrast:
    """The mean over `panels` and `rivals`, less the same over `minus`."""

    panels: list[Panel]
    minus: list[Panel]
    rivals: list[str]

    @property
    def label(self) -> str:
        return self.place({}).removeprefix("in ")

    def place(self, labels: Mapping[str, str]) -> str:
        """Against whom and in which panels, with `labels` in place of the rivals' keys."""

        def named(names: list[str], plural: str) -> str:
            distinct = list(dict.fromkeys(names))
            return ", ".join(distinct) if len(distinct) < 4 else f"{len(distinct)} {plural}"

        where = [named([p.title for p in side], "panels") for side in (self.panels, self.minus)]
        rivals = [labels.get(rival, rival) for rival in self.rivals]
        against = f"against {named(rivals, 'methods')} in " if rivals else "in "
        return against + " less ".join(filter(None, where))


@dataclass(frozen=True)
class Statement:
    """With `external`, it is put to the external test set in place of the paper's own."""

    paper: Paper
    claim: Claim
    key: str  # of the metric
    external: bool = False

    @property
    def id(self) -> str:
        return ".".join(filter(None, (self.claim.id, self.key, EXTERNAL * self.external)))

    @property
    def is_headline(self) -> bool:
        return self.claim.id in self.paper.headline

    @property
    def untestable(self) -> str:
        """Why no run could test it, if none could."""
        unscaled = self.metric.unscaled if self.stated and not self.claim.share else ""
        return self.claim.untestable or unscaled

    @property
    def threshold(self) -> float:
        return REACH * float(self.stated or 0) - self.claim.margin

    @property
    def in_another_unit(self) -> bool:
        """Whether the paper's figure is in a unit that is not known to be ours."""
        return bool(self.metric.unscaled or self.metric.read == "curve") and not self.claim.share

    @property
    def claimed(self) -> float | None:
        """The effect in our unit: the text's figure, or else the smallest in the paper's tables."""
        if self.in_another_unit:
            return None
        tabled = [value for value, _ in self.from_tables()]
        return float(self.stated) if self.stated else min(tabled, default=None)

    @property
    def metric(self) -> Metric:
        return self.paper.metrics[self.key] if self.key else Metric(name="")

    @property
    def unit(self) -> str:
        return "% lower" if self.claim.share else self.metric.unit

    @property
    def stated(self) -> str:
        return self.claim.stated.get(self.key, "")

    def number(self, value: float) -> str:
        """One digit finer than the paper's cells, so that rounding hides no sign."""
        return f"{value:z.{1 if self.claim.share else self.metric.digits + 1}f}"

    def _panels(self, patterns: list[str]) -> list[Panel]:
        panels = self.paper.matching(patterns)
        if not self.external:
            return panels
        moved = {"split": "test", "set": EXTERNAL}
        return [p.model_copy(update=moved | {"title": f"{p.title}, external set"}) for p in panels]

    def compared(self) -> list[tuple[str, Panel]]:
        """Each method of the claim in each of its panels."""
        claim = self.claim
        panels = self._panels([*claim.panels, *claim.minus])
        return [(method, panel) for panel in panels for method in (claim.of, *claim.over)]

    def runs(self) -> list[str]:
        return [*dict.fromkeys(panel.run_of(method) for method, panel in self.compared())]

    def gated(self) -> list[str]:
        """The data sets that it is scored on and that are given out only on request."""
        names = dict.fromkeys(panel.data for _, panel in self.compared())
        return [name for name in names if CATALOGUE[name].route == "gated"]

    def on_external(self, settings: Mapping[str, Any]) -> "Statement | None":
        """The same on the external test set, if that can stand for every set that it is about."""
        if self.untestable or not settings or self.metric.read != "records":
            return None
        sets, runs = {panel.set for _, panel in self.compared()}, {INPUT, *settings["runs"]}
        fits = sets == {settings["beside"]} and runs.issuperset(self.runs())
        return replace(self, external=True) if fits else None

    def assumed_sd(self, contrast: Contrast) -> float:
        """How much the contrast is taken to vary between trainings, until seeds measure it."""
        weights: dict[str, float] = defaultdict(float)
        for term in self.terms(contrast, lambda *_: 1):
            weights[term.panel.run_of(term.method)] += abs(term.weight)
        return math.hypot(*weights.values()) * (self.metric.training_sd or math.nan)

    def contrasts(self) -> list[Contrast]:
        claim = self.claim
        panels, minus = map(self._panels, (claim.panels, claim.minus))
        if claim.kind != "ranking":
            return [Contrast(panels, minus, claim.over)] if panels else []
        rivals = [[rival] for rival in claim.over] or [[]]
        return [Contrast([panel], minus, rival) for panel in panels for rival in rivals]

    def terms(self, contrast: Contrast, level: Level) -> Iterator[Term]:
        """Their weighted sum is positive where the claim's method is the better."""
        claim, rivals = self.claim, contrast.rivals
        better = 1 if claim.kind == "value" else self.metric.better
        for sign, panels in ((better, contrast.panels), (-better, contrast.minus)):
            for panel in panels:
                if not rivals:
                    yield Term(sign / len(panels), panel, claim.of)
                for rival in rivals:
                    weight = sign / len(panels) / len(rivals)
                    weight *= 100 / level(panel, rival) if claim.share else 1
                    yield Term(weight, panel, claim.of)
                    yield Term(-weight, panel, rival)

    def from_tables(self) -> list[tuple[float, Contrast]]:
        """Each contrast as the paper's tables give it; none if they lack the metric."""
        panels = self._panels([*self.claim.panels, *self.claim.minus])
        cells = {panel.title: self.paper.cells(panel, self.key) for panel in panels}

        def level(panel: Panel, method: str) -> float:
            return float(cells[panel.title][method])

        def value(contrast: Contrast) -> float:
            terms = self.terms(contrast, level)
            return round(sum(t.weight * level(t.panel, t.method) for t in terms), 9)

        return [(value(c), c) for c in self.contrasts()] if all(cells.values()) else []


def statements(paper: Paper) -> list[Statement]:
    return [
        Statement(paper, claim, key)
        for claim in paper.claims
        for key in [*claim.stated, *claim.metrics] or [""]
    ]
