"""Whether an experiment is the paper's. Verdicts and the tables' captions both ask here."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from quietscan.data.layout import EXTERNAL
from quietscan.data.photo_sets import CROPPED
from quietscan.data.sources.catalogue import CATALOGUE, kind_of, title
from quietscan.models import model_names
from quietscan.report.claims.evidence import Evidence
from quietscan.report.claims.paper import Panel
from quietscan.report.setup import at
from quietscan.report.study import BaseStudy

OF_EXTERNAL = "the images scored are those of the external test set"
_DECLARE = "if your own files are that data set, list it under papers_data in params.yaml"


class Difference(NamedTuple):
    """One `of_data` that are still real makes a replication. Any other bars a verdict."""

    text: str
    of_data: bool = False


def _are_real(sources: Collection[str]) -> bool:
    return bool(sources) and "stand-in" not in map(kind_of, sources)


class Comparability:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.setup, self.paper = evidence, evidence.study.setup, evidence.study.paper
        self.declared = self.setup.value("papers_data") or []
        self._found: dict[tuple[str, str], list[Difference]] = {}

    def _is(self, source: str, name: str) -> bool:
        if kind_of(source) == "own":
            return name in self.declared
        return title(source) == CATALOGUE[name].title

    def _other_data(self, what: str, names: Iterable[str], sources: Iterable[str]) -> str:
        hint = f" ({_DECLARE})" if "own" in map(kind_of, sources) else ""
        return f"{what} {' and '.join(CATALOGUE[name].title for name in names)}{hint}"

    def _scored(self, run: str, panel: Panel) -> Iterator[Difference]:
        real = self.evidence.scores(run, panel, "real")
        sources = real.sources if real else set()
        alone = not self.evidence.scores(run, panel, "synthetic")
        if panel.set == EXTERNAL:  # which is never the paper's, whatever `papers_data` says
            yield Difference(OF_EXTERNAL, of_data=_are_real(sources))
        elif not (real and alone and all(self._is(source, panel.data) for source in sources)):
            text = self._other_data("the images scored are not", [panel.data], sources)
            yield Difference(text, of_data=alone and _are_real(sources))
        elif any(CROPPED in source for source in sources):
            yield Difference("the images are cropped", of_data=True)
        elif not all(panel.remark in source for source in sources):
            papers = f"{CATALOGUE[panel.data].title} {panel.remark}"
            yield Difference(f"the paper's data are {papers}, and ours not", of_data=True)
        elif len(real.units) < (fewest := self.paper.fewest_units.get(panel.data, 1)):
            text = f"fewer than {fewest} {self.paper.unit}s of the set are scored"
            yield Difference(text, of_data=True)

    def _network(self, run: str, key: str) -> Iterator[str]:
        method, entry = self.evidence.study.result(run).method, self.evidence.study.runs[run]
        papers = self.paper.variants.get(run, {})
        if key in model_names() and method.model != key:
            yield f"the run {run} is not of the model {key}"
        if not method.paper_size or entry.get("network", {}) != papers.get("network", {}):
            yield "a network is not at the paper's size"
        if entry.get("objective", {}) != papers.get("objective", {}):
            yield "a network is trained with another objective than the paper's"

    def _trained(self, run: str, panel: Panel) -> Iterator[Difference]:
        sources = self.evidence.manifest(run, "train", "source")
        complete = all(any(self._is(s, name) for s in sources) for name in panel.trained_on)
        allowed = {name for each in self.paper.panels.values() for name in each.trained_on}
        if not complete or not all(any(self._is(s, name) for name in allowed) for s in sources):
            text = self._other_data("the training images are not", panel.trained_on, sources)
            yield Difference(text, of_data=_are_real(sources))
        facts = self.evidence.facts(run, "training")
        if (images := facts.get("images", panel.images)) != (panel.images or images):
            text = f"an epoch has {images} images, and the paper's {panel.images}"
            yield Difference(text, of_data=images > panel.images)  # fewer shorten the training
        for key, value in panel.recipe.items():
            if at(facts.get("parameters", {}), key) != value:
                shown = value if isinstance(value, str) else f"{value:g}"
                yield Difference(f"a training's {key} is not the paper's {shown}")

    def _of_method(self, key: str, panel: Panel) -> list[Difference]:
        if (key, panel.title) not in self._found:
            found = [*self._scored(run := panel.run_of(key), panel)]
            if run in self.evidence.study.runs:
                found += [*map(Difference, self._network(run, key)), *self._trained(run, panel)]
            self._found[key, panel.title] = [
                *found,
                *map(Difference, panel.unmet(self.setup.value)),
            ]
        return self._found[key, panel.title]

    def differences(self, methods: Iterable[tuple[str, Panel]]) -> list[Difference]:
        """How these methods' experiments, each in a panel, differ from the paper's."""
        if not self.setup.paper_scale:
            return [Difference(f"a run at {self.setup.layout.scale} scale passes no judgement")]
        return [*dict.fromkeys(d for key, panel in methods for d in self._of_method(key, panel))]


def caveat(study: BaseStudy, table: int, **where: str) -> str:
    """What a caption says of the published lines of `table` whose fields equal `where`."""
    listed, experiments = {**study.filters, **study.runs}, []
    for panel in study.paper.panels.values():
        if panel.table == table and panel.where.items() <= where.items():
            keys = [line["key"] for line in study.paper.lines(panel)]
            own = [(key, panel) for key in keys if panel.run_of(key) in listed]
            # Where none of the paper's methods is run, the input still tells what the images are.
            inputs = [(n, panel.model_copy(update={"runs": {n: n}})) for n in study.filters]
            experiments += own or inputs[:1]
    text = "Published numbers are as the paper prints them"
    if not experiments:
        return f"{text}, and not comparable: claims.yaml does not describe this experiment."
    if found := Comparability(Evidence(study)).differences(experiments):
        return f"{text}, and not comparable: {'; '.join(each.text for each in found)}."
    return f"{text}. Ours are of its data sets, sizes and schedule, if not of the very same images."
