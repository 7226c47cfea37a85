"""A page of all three studies, from constructed results with awkward names in them."""

import shutil
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML

from quietscan.pipeline.studies import open_studies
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
    for section in ("filters", "runs"):
        project.params[section] |= photos[section]
    project.sets["main-25"] = [("real", TAG, 2), ("synthetic", FORMULA, 2)]
    project.add("input", 0, model="input", data=None)
    for run in ("redcnn-25", "n2n-25", "edcnn-25", "denomamba-25", TAG, FORMULA, PERCENT):
        project.add(run, len(run) / 4)
    layout = project.layout
    project.quality(
        {s.layout.study: dict.fromkeys(["input", *s.runs], 2) for s in open_studies(layout)}
    )
    (layout.splits / "test").mkdir(parents=True)
    shutil.copy(layout.records("input"), layout.splits / "test" / f"{PERCENT}.csv")
    for study in open_studies(layout):
        folder = study.layout.report
        for name in study.TABLES:
            write_table(study.table(name), folder / stem("table", name))
        for number in study.FIGURES:
            for suffix in ("png", "pdf"):
                Image.new("1", (1900, 600)).save(folder / f"{stem('figure', number)}.{suffix}")
    stage("report")
    return project
