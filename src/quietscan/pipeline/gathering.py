"""What the stages that gather runs by name need, even of a run that params.yaml no longer lists."""

from pathlib import Path
from string import Template

from ruamel.yaml import YAML

from quietscan.data.layout import Layout
from quietscan.files import write_json
from quietscan.pipeline import params
from quietscan.pipeline.comparisons import is_listed
from quietscan.pipeline.external import read_external

STAGES = ("quick", "headline")


def make_gathered_folders(layout: Layout) -> None:
    """DVC stops at a dependency that is missing, and an empty folder satisfies it."""
    external, stages = read_external(), YAML(typ="safe").load(Path("dvc.yaml"))["stages"]
    folders = [layout.of(external.study).samples(run) for run in external.runs]
    for name in STAGES:
        named = (Template(dep).substitute(scale=layout.scale) for dep in stages[name]["deps"])
        folders += [Path(dep) for dep in named if not Path(dep).suffix]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    for run in (row["run"] for row in params.read("rows", dict).values()):
        if not is_listed(run):
            write_json(layout.marker(run), None)
