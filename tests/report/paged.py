"""A page of all three studies, from constructed results with awkward names in them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
from PIL import Image
from ruamel.yaml import YAML

from quietscan.files import write_csv, write_json
from quietscan.pipeline.studies import open_studies
from quietscan.report.formats.files import write_table
from quietscan.report.page.index import write_report
from quietscan.report.references import write_bibtex
from quietscan.report.study import stem
from tests.report import constructed_ps3t, test_ossmdnet
from tests.report.ossmdnet_results import stage

TAG, FORMULA, PERCENT = "<b>x</b>", "=1+1", "a_b%"
# DenoMamba's lead in dB. The paper has 1.8, 2.4 and 1.5, and a claim needs three quarters of that.
LEADS = {
    **dict.fromkeys(("redcnn", "n2n", "edcnn"), 3),
    **dict.fromkeys(("wgan", "dugan", "iddpm"), 0.2),
    **dict.fromkeys(("uformer", "litformer", "vimednet"), 0.75 * 1.5),
    "denomamba": 0,
}
MADE = {"commit": "a" * 40, "commit_date": "2030-01-02", "code_edited_since_commit": False}


def _archive(study):
    for run in (*study.filters, *study.runs):
        write_json(study.layout.provenance(run), study.facts(run))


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
    for name in (PERCENT, *project.sets):
        shutil.copy(layout.records("input"), layout.splits / "test" / f"{name}.csv")
    for split in ("train", "val"):
        shutil.copytree(layout.splits / "test", layout.splits / split)
    for study in open_studies(layout):
        folder = study.layout.report
        _archive(study)
        write_bibtex(study.layout)
        for name in study.TABLES:
            write_table(study.table(name), folder / stem("table", name))
        for number in study.FIGURES:
            for suffix in ("png", "pdf"):
                Image.new("1", (1900, 600)).save(folder / f"{stem('figure', number)}.{suffix}")
    stage("report")
    return project


def _drop_slices(layout, run):
    """So that means over patients are not those over slices."""
    lines = pd.read_csv(layout.records(run), dtype={"patient": str})
    lines = lines[(lines["slice"] % 2 == 0) | (lines["patient"] < "005")]
    lines.assign(psnr=lines["psnr"] + (lines["patient"] < "005")).to_csv(
        layout.records(run), index=False
    )


def _score_externally(layout, run):
    lines = pd.read_csv(layout.records(run), dtype={"patient": str})
    lines = lines[(lines["set"] == "main-25") & (lines["split"] == "test")]
    lines = lines.assign(set="external", source="Mayo LDCT abdomen (its own low dose)")
    for own in (layout.external, replace(layout.external, archived=True)):
        write_json(own.facts(run), {"evaluation": {"data": "d", "patients_left_out": 0} | MADE})
        shutil.copy(layout.metrics(run), own.metrics(run))
        lines.to_csv(own.records(run), index=False)
        (own.splits / "test").mkdir(parents=True, exist_ok=True)
        lines.to_csv(own.splits / "test" / "external.csv", index=False)


def give_verdicts(project):
    """Makes DenoMamba's Table 1 the paper's experiment, in which its claims fare differently."""
    layout, runs = project.layout, project.params["runs"]
    for run in (TAG, FORMULA, PERCENT):
        del runs[run]
    project.params["scales"]["demo"]["resize"] = 256
    project.sets["main-25"] = [("real", "AAPM 2016", 15)]
    project.add("input", 0, model="input", data=None)
    schedule = {"epochs": 100, "learning_rate": 0.0001, "halve_every": 30}
    training = {"parameters": {"data": "main-25", "schedule": schedule}} | MADE
    for model, lead in LEADS.items():
        run, steps = f"{model}-25", 60 if model == "redcnn" else 10
        project.add(run, 5 - lead, model, seeds=range(5), paper_size=True, steps=steps)
        write_json(
            layout.facts(run), json.loads(layout.facts(run).read_text()) | {"training": training}
        )
    for run in ("input", *(f"{model}-25" for model in LEADS)):
        _drop_slices(layout, run)
        _score_externally(layout, run)
    line = {"origin": "real", "source": "AAPM 2016", "anatomy": "abdomen", "patient": "t"}
    write_csv(layout.splits / "train" / "main-25.csv", [*line], [line])
    project.quality(
        {s.layout.study: dict.fromkeys(["input", *s.runs], 2) for s in open_studies(layout)}
    )
    studies = [type(s)(replace(s.setup, paper_scale=True)) for s in open_studies(layout)]
    _archive(studies[0])
    write_report(studies)
    return studies
