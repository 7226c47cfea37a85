"""Whether an experiment is the paper's, and so may pass judgement on it."""

from collections.abc import Iterable, Iterator
from typing import Any

from quietscan.data.photo_sets import CROPPED
from quietscan.data.sources.catalogue import CATALOGUE, kind_of, title
from quietscan.pipeline import params
from quietscan.report.claims.evidence import Evidence
from quietscan.report.claims.paper import Panel, Paper
from quietscan.report.claims.statements import Statement

_DECLARE = "if your own files are that data set, list it under papers_data in params.yaml"


def _at(tree: Any, key: str) -> Any:
    for part in key.split("."):
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree


class Standing:
    def __init__(self, paper: Paper, evidence: Evidence) -> None:
        self.paper, self.evidence = paper, evidence
        self.declared = params.read("papers_data", list[str], [])
        self._faults: dict[tuple[str, str], list[str]] = {}

    def _is(self, source: str, name: str) -> bool:
        if kind_of(source) == "own":
            return name in self.declared
        return title(source) == CATALOGUE[name].title

    def _other_data(self, what: str, names: Iterable[str], sources: Iterable[str]) -> str:
        hint = f" ({_DECLARE})" if "own" in map(kind_of, sources) else ""
        return f"{what} {' and '.join(CATALOGUE[name].title for name in names)}{hint}"

    def _scored(self, run: str, panel: Panel) -> Iterator[str]:
        real = self.evidence.scores(run, panel, "real")
        sources = real.sources if real else set()
        alone = not self.evidence.scores(run, panel, "synthetic")
        if not (real and alone and all(self._is(source, panel.data) for source in sources)):
            yield self._other_data("the images scored are not", [panel.data], sources)
        elif any(CROPPED in source for source in sources):
            yield "the images are cropped"
        elif not all(panel.remark in source for source in sources):
            yield f"the paper's data are {CATALOGUE[panel.data].title} {panel.remark}, and ours not"
        elif len(real.units) < (fewest := self.paper.fewest_units.get(panel.data, 1)):
            yield f"fewer than {fewest} {self.paper.unit}s of the set are scored"

    def _trained(self, run: str, panel: Panel) -> Iterator[str]:
        method, entry = self.evidence.study.result(run).method, self.evidence.study.runs[run]
        if not method.paper_size or (entry.get("network") and run not in self.paper.variants):
            yield "a network is not at the paper's size"
        sources = self.evidence.manifest(run, "train", "source")
        complete = all(any(self._is(s, name) for s in sources) for name in panel.trained_on)
        allowed = {name for each in self.paper.panels.values() for name in each.trained_on}
        if not complete or not all(any(self._is(s, name) for name in allowed) for s in sources):
            yield self._other_data("the training images are not", panel.trained_on, sources)
        recipe = self.evidence.facts(run, "training").get("parameters", {})
        for key, value in panel.recipe.items():
            if _at(recipe, key) != value:
                yield f"a training's {key} is not the paper's {value:g}"

    def _of_run(self, run: str, panel: Panel) -> list[str]:
        if (run, panel.title) not in self._faults:
            faults = [*self._scored(run, panel)]
            faults += self._trained(run, panel) if run in self.evidence.study.runs else []
            faults += [
                f"{key} is not the paper's {value:g}"
                for key, value in panel.params.items()
                if params.read(key, float, None) != value
            ]
            self._faults[run, panel.title] = faults
        return self._faults[run, panel.title]

    def faults(self, statement: Statement) -> list[str]:
        """What bars a verdict on a statement whose runs are all there."""
        if (scale := self.evidence.layout.scale) != "paper":
            return [f"a run at {scale} scale passes no judgement"]
        claim = statement.claim
        found = [
            fault
            for panel in self.paper.matching([*claim.panels, *claim.minus])
            for method in (claim.of, *claim.over)
            for fault in self._of_run(panel.run_of(method), panel)
        ]
        return list(dict.fromkeys(found))
