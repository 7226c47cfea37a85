"""The paper-scale graph from download to tables, with every source stood in for on loopback."""

import csv
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.data.sources.standins import lay_out_gated, stand_ins
from tests.graph.papers import PAPERS, files_of
from tests.graph.running import contents
from tests.workspace import ROOT, copy_project, run, set_params

pytestmark = pytest.mark.slow
REPORTS = Path("reports", "paper")
# The smoke graph has every run. These reach every set, and every kind of stage.
RUNS = ["redcnn-25", "denomamba-25", "denomamba-10", "ablation-full", "drl", "ps3t"]
RUNS += ["ossmdnet-natural-50", "drunet-remote-50"]


def cut_down(every_run=False):
    """The smoke scale's widths and steps, and as few and as small sinograms, on the CPU."""
    p = YAML(typ="safe").load(ROOT / "params.yaml")
    smoke, changes = p["scales"]["smoke"], {"device": "cpu", "threads": 1, "resize": 32}
    for study, small in ((f"{name}.", smoke[name]) for name in PAPERS):
        changes |= {f"{study}training.steps": 2, f"{study}training.epochs": None}
        changes |= {f"{study}training.validation_images": 2}
        for model, sizes in small["models"].items():
            changes[f"{study}models.{model}.network"] = sizes["network"]
            for name, value in sizes.get("objective", {}).items():
                if name != "perceptual":
                    changes[f"{study}models.{model}.objective.{name}"] = value
    changes |= {f"ps3t.{key}": smoke["ps3t"][key] for key in ("sinograms", "tasks")}
    for anatomy in ("abdomen", "chest", "head"):
        changes[f"cohorts.{anatomy}.limits"] = {"train": 3, "val": 1, "test": 2}
    kept = {"runs": {name: p["runs"][name] for name in RUNS}}
    return {f"scales.paper.{k}": v for k, v in changes.items()} | ({} if every_run else kept)


def sources(project, table):
    """Of the images that we scored."""
    with (project / REPORTS / f"{table}.csv").open(encoding="utf-8") as file:
        ours = (line for line in csv.DictReader(file) if not line["quantity"].startswith("publ"))
        return " ".join({line.get("source") or "" for line in ours})


def test_it_runs_without_the_gated_sets_and_fills_in_once_they_are_there(tmp_path):
    project = copy_project(tmp_path)
    with stand_ins(project, gated=False) as overrides:
        set_params(project, **cut_down() | overrides)
        run(project, "snakemake", "-c2", "headline", no_proxy="127.0.0.1")
        assert not {"dota", "aid"} & {f.name for f in project.glob("data/downloads/*")}
        assert {f.name for f in project.glob("runs/paper/*/*")} == {*RUNS[:2], "drl", "ps3t"}
        first = contents(project, "data/paper/**/facts.json")
        run(project, "snakemake", "-c2", no_proxy="127.0.0.1")
    assert first.items() < contents(project, "data/paper/**/facts.json").items()
    for study in PAPERS:
        assert {f.name for f in (project / REPORTS / study).iterdir()} == files_of(study)
    assert "AAPM 2016 (its own low dose)" in sources(project, "denomamba/table1")
    assert "Mayo LDCT abdomen (its own low dose)" in sources(project, "denomamba/table1")
    assert "Mayo LDCT abdomen" in sources(project, "ps3t/table2")
    photographs = (project / REPORTS / "ossmdnet/table1.csv").read_text("utf-8")
    assert "real published,ossmdnet-natural-50,OSSMDNet,psnr_kodak24," in photographs
    gated = {"denomamba/table3": ("Piglet", "piglet"), "ps3t/table3": ("Mayo LDCT head", "head")}
    for table, (title, cohort) in gated.items():
        assert title not in sources(project, table)
        assert f"data/scans/{cohort}" in (project / REPORTS / f"{table}.md").read_text("utf-8")

    # The servers are gone, so nothing can be downloaded twice.
    lay_out_gated(project)
    run(project, "snakemake", "-c2", no_proxy="127.0.0.1")
    for table, (title, _) in gated.items():
        assert title in sources(project, table)
    assert "passed" in run(project, "quietscan", "audit").stdout
    with (project / REPORTS / "claims.csv").open(encoding="utf-8") as file:
        claims = {claim["id"]: claim for claim in csv.DictReader(file)}
    assert {claim["verdict"] for claim in claims.values()} == {"not run yet", "not testable"}
    assert "best-25.psnr.external" in claims
