"""Cross-validation and later seeds through the graph, on a folder of scans."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.data.sources.made import lay_out, series
from tests.graph.running import contents
from tests.workspace import copy_project, run, set_params

pytestmark = pytest.mark.slow
REPORTS, RUN = Path("private/smoke"), "redcnn-25"
TARGETS = f"evaluate@{RUN}", "filter@input", "filter@nlmeans-25"


def test_folds_add_to_the_first_and_pool_each_patient_once(tmp_path):
    project = copy_project(tmp_path, results="private")
    scans = {f"p{p}/{n}.dcm": file for p in range(4) for n, file in enumerate(series(f"p{p}", 3))}
    lay_out(project / "data/scans/main", scans)
    run(project, "dvc", "repro", *TARGETS)
    run(project, "quietscan", "report")
    first = contents(project, f"runs/smoke/*/{RUN}/[cws]*")
    alone = pd.read_csv(project / REPORTS / f"metrics/denomamba/{RUN}.csv")

    set_params(project, **{"scales.smoke.cohorts.main.folds": 4, f"runs.{RUN}.repeats": 2})
    assert run(project, "dvc", "repro", *TARGETS).stdout.count("trained already") == 1
    assert contents(project, f"runs/smoke/*/{RUN}/[cws]*") == first
    assert len(set(contents(project, f"runs/smoke/*/{RUN}/**/*.safetensors").values())) == 8
    pooled = pd.read_csv(project / REPORTS / f"metrics/denomamba/{RUN}.csv")
    assert len(pooled.merge(alone)) == len(alone)
    assert (
        pooled[pooled["set"] == "main-25"].groupby(["seed", "patient"]).size().tolist() == [3] * 8
    )

    run(project, "quietscan", "report")
    assert "pooled over 4 folds" in (project / REPORTS / "denomamba/table1.md").read_text("utf-8")
    facts = json.loads((project / REPORTS / f"provenance/denomamba/{RUN}.json").read_text())
    assert facts["evaluation"]["reported_before"] == [[1, 1]]
    rows = {name: {"comparison": "ct", "run": name} for name in (RUN, "nlmeans-25")}
    set_params(project, rows=rows, **{"comparisons.ct.against": RUN})
    run(project, "dvc", "repro", "compare@ct")
    table = (project / REPORTS / "comparisons/ct.md").read_text("utf-8")
    assert "12 images of 4 patients" in table and "pooled over folds" in table
    # Scoring again takes each image's own fold, and the audit's check for leaks is by fold.
    assert "passed" in run(project, "quietscan", "audit", "--rescore", "99").stdout
    splits = project / REPORTS / "splits/denomamba"
    leaked = (splits / "train/main-25.csv").read_text()
    (splits / "train/main-25/fold-2.csv").write_text(leaked)
    assert "and also in" in run(project, "quietscan", "audit", check=False).stdout
