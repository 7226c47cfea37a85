"""A claim about one metric, as arithmetic that applies to published cells and to ours alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from quietscan.report.claims.paper import Claim, Metric, Panel, Paper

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
        def named(names: list[str], plural: str) -> str:
            distinct = list(dict.fromkeys(names))
            return ", ".join(distinct) if len(distinct) < 4 else f"{len(distinct)} {plural}"

        where = [named([p.title for p in side], "panels") for side in (self.panels, self.minus)]
        against = f"against {named(self.rivals, 'methods')} in " if self.rivals else ""
        return against + " less ".join(filter(None, where))


@dataclass(frozen=True)
class Statement:
    paper: Paper
    claim: Claim
    key: str  # of the metric

    @property
    def id(self) -> str:
        return f"{self.claim.id}.{self.key}" if self.key else self.claim.id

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

    def compared(self) -> list[tuple[str, Panel]]:
        """Each method of the claim in each of its panels."""
        claim = self.claim
        panels = self.paper.matching([*claim.panels, *claim.minus])
        return [(method, panel) for panel in panels for method in (claim.of, *claim.over)]

    def contrasts(self) -> list[Contrast]:
        claim = self.claim
        panels, minus = map(self.paper.matching, (claim.panels, claim.minus))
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
        panels = self.paper.matching([*self.claim.panels, *self.claim.minus])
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
