"""A page of all three studies, from constructed results with awkward names in them."""

import shutil
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML

from quietscan.report.all_studies import CLASSES
from quietscan.report.all_tables import build_tables
from quietscan.report.formats.files import write_table
from quietscan.report.study import stem
from tests.report import constructed_ps3t, test_ossmdnet
from tests.report.ossmdnet_results import stage

TAG, FORMULA, PERCENT = "<b>x</b>", "=1+1", "a_b%"


def write_project():
    """In the current folder. The figures are blank: the page only shows and links them."""
    test_ossmdnet.write_params()
    test_ossmdnet.run_study()
    photos = YAML(typ="safe").load(Path("params.yaml"))
    project = constructed_ps3t.usual()
    project.params = photos | project.params
    project.sets["main-25"] = [("real", TAG, 2), ("synthetic", FORMULA, 2)]
    project.add("input", 0, model="input", data=None)
    for run in ("redcnn-25", "n2n-25", "edcnn-25", "denomamba-25", TAG, FORMULA, PERCENT):
        project.add(run, len(run) / 4)
    listed = {"denomamba": project.params, "ps3t": project.params["ps3t"]}
    project.quality({s: dict.fromkeys(["input", *own["runs"]], 2) for s, own in listed.items()})
    layout = project.layout
    (layout.splits / "test").mkdir(parents=True)
    shutil.copy(layout.records("input"), layout.splits / "test" / f"{PERCENT}.csv")
    for name, study in CLASSES.items():
        folder = layout.of(name).report
        for file, table in build_tables(layout.of(name)).items():
            write_table(table, folder / file)
        for number in study.FIGURES:
            for suffix in ("png", "pdf"):
                Image.new("1", (1900, 600)).save(folder / f"{stem('figure', number)}.{suffix}")
    stage("report")
    return project
