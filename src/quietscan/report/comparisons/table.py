"""A comparison's table."""

from collections.abc import Iterator, Mapping
from typing import Any

from quietscan.evaluation.statistics import ALPHA
from quietscan.report.comparisons.compared import Compared
from quietscan.report.comparisons.costs import costs_section
from quietscan.report.comparisons.inference import SMALLEST_P
from quietscan.report.comparisons.scores import detectability_section, scores_section
from quietscan.report.table import Section, Table


def in_words(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items()) or "its own settings"


def _notes(compared: Compared, unit: str) -> Iterator[str]:
    yield (
        f"A difference is paired by {unit}. Its 95% interval is Student's, widened by each "
        "method's spread over seeds. Its p is the level at which that interval reaches 0, with "
        f"Holm's correction over the rows of its column; * marks p < {ALPHA}. Before "
        f"the correction, no p is less than {SMALLEST_P}."
    )
    if single := [e.row.label for e in compared.entrants if len(e.training.get("seeds", ())) == 1]:
        yield (
            f"Trained with one seed: {', '.join(single)}. A test of these is about the trained "
            "weights, and another training could reverse it."
        )
    swept = [(e, e.facts["tuning"]) for e in compared.entrants if "tuning" in e.facts]
    if swept:
        in_range = " in each slice's own range" * (not compared.sigma)
        chosen = "; ".join(f"{e.row.label}: {in_words(own['chosen'])}" for e, own in swept)
        yield f"The sweep chose these by validation PSNR{in_range}. {chosen}."
    if any(own["after_test_scores"] for _, own in swept):
        yield "Test scores existed before the sweep, so they may have steered what it tried."
    if any(own["data"] != e.training["data"] for e, own in swept):
        yield "The sweep used other images than today's, and may have seen today's test patients."
    if any(tested.folds for tested in compared.tested):
        yield "Patients are pooled over folds. Intervals allow for the shared training patients."
        yield "The detectability, time and image are those of the first fold's networks."
        if swept:
            yield "The sweep's validation patients are test patients of other folds."


def build_table(compared: Compared) -> Table:
    unit, scale = "scene" if compared.sigma else "patient", compared.layout.scale
    sections = [costs_section(compared), *(scores_section(compared, t) for t in compared.tested)]
    empty = [name for name in compared.sets if all(t.name != name for t in compared.tested)]
    sections += [Section(name, "No results: this set has no images.", []) for name in empty]
    sections += [] if compared.sigma else [detectability_section(compared)]
    noise = f" The noise has σ = {compared.sigma:g}." if compared.sigma else ""
    text = (
        f"Scale: {scale}.{noise} A score is the mean over {unit}s, then ± the standard deviation "
        f"over seeds if there are several, then the 95% interval over {unit}s. The best is in bold."
    )
    return Table(f"Comparison: {compared.name}", scale, text, sections, [*_notes(compared, unit)])


def empty_table(name: str, scale: str) -> Table:
    text = "There is nothing to compare: params.yaml no longer lists its methods."
    return Table(f"Comparison: {name}", scale, text, [])
