"""Whether an experiment is the paper's. Verdicts and the tables' captions both ask here."""

from collections.abc import Iterable, Iterator

from quietscan.data.photo_sets import CROPPED
from quietscan.data.sources.catalogue import CATALOGUE, kind_of, title
from quietscan.report.claims.evidence import Evidence
from quietscan.report.claims.paper import Panel
from quietscan.report.setup import at
from quietscan.report.study import BaseStudy

_DECLARE = "if your own files are that data set, list it under papers_data in params.yaml"


class Comparability:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.setup, self.paper = evidence, evidence.study.setup, evidence.study.paper
        self.declared = self.setup.value("papers_data") or []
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
        papers = self.paper.variants.get(run, {})
        if not method.paper_size or entry.get("network", {}) != papers.get("network", {}):
            yield "a network is not at the paper's size"
        if entry.get("objective", {}) != papers.get("objective", {}):
            yield "a network is trained with another objective than the paper's"
        sources = self.evidence.manifest(run, "train", "source")
        complete = all(any(self._is(s, name) for s in sources) for name in panel.trained_on)
        allowed = {name for each in self.paper.panels.values() for name in each.trained_on}
        if not complete or not all(any(self._is(s, name) for name in allowed) for s in sources):
            yield self._other_data("the training images are not", panel.trained_on, sources)
        recipe = self.evidence.facts(run, "training").get("parameters", {})
        for key, value in panel.recipe.items():
            if at(recipe, key) != value:
                yield f"a training's {key} is not the paper's {value:g}"

    def _of_run(self, run: str, panel: Panel) -> list[str]:
        if (run, panel.title) not in self._faults:
            faults = [*self._scored(run, panel)]
            faults += self._trained(run, panel) if run in self.evidence.study.runs else []
            faults += [
                f"{key.removeprefix('scales.<scale>.')} is not the paper's {value:g}"
                for key, value in panel.params.items()
                if self.setup.value(key) != value
            ]
            self._faults[run, panel.title] = faults
        return self._faults[run, panel.title]

    def faults(self, experiments: Iterable[tuple[str, Panel]]) -> list[str]:
        """Why these runs, each in a panel, cannot be held against the paper's numbers."""
        if not self.setup.paper_scale:
            return [f"a run at {self.setup.layout.scale} scale passes no judgement"]
        found = (fault for run, panel in experiments for fault in self._of_run(run, panel))
        return list(dict.fromkeys(found))


def caveat(study: BaseStudy, table: int, **where: str) -> str:
    """What a caption says of the published lines of `table` whose fields equal `where`."""
    listed, experiments = {**study.filters, **study.runs}, []
    for panel in study.paper.panels.values():
        if panel.table == table and panel.where.items() <= where.items():
            keys = (line["key"] for line in study.paper.lines(panel))
            runs = [run for run in map(panel.run_of, keys) if run in listed]
            experiments += [(run, panel) for run in runs or [*study.filters][:1]]
    text = "Published numbers are as the paper prints them"
    if not experiments:
        return f"{text}, and not comparable: claims.yaml does not describe this experiment."
    if faults := Comparability(Evidence(study)).faults(experiments):
        return f"{text}, and not comparable: {'; '.join(faults)}."
    return f"{text}. Ours are of its data sets, sizes and schedule, if not of the very same images."
