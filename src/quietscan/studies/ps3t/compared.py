"""Which methods the quality phantom is put through. The task and its table both ask here."""

from pathlib import Path

from quietscan.report.setup import Setup

TASK = "quality"
ABLATIONS = ("vit", "no-transformer", "no-state-space", "mse-only")


def main_pairs(setup: Setup) -> dict[str, str]:
    """The set that the methods were trained on, by study: that of the task's `also`, then ours."""
    _, other, _, pairs = Path(setup.tasks[TASK]["also"]).parts
    return {other: pairs, setup.layout.study: "all"}


def main_methods(setup: Setup, study: str) -> list[str]:
    """The filters and the networks of the study's main pairs, as listed, but for ablations."""
    own, pairs = setup.setup_of(study), main_pairs(setup)[study]
    ablations = ABLATIONS if study == setup.layout.study else ()
    tested = [name for name, run in own.runs.items() if run["score"].partition("/")[0] == "test"]
    return [
        *(name for name, f in own.filters.items() if f["data"] == pairs or f["model"] == "input"),
        *(name for name in tested if own.runs[name]["data"] == pairs and name not in ablations),
    ]
