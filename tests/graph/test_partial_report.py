"""`quietscan report` on a graph of which a part is missing, has failed or is out of date."""

import csv
import random
import re
import shutil
import sys
from pathlib import Path

import pytest

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.files import digest
from quietscan.pipeline.audit.audit import audit
from quietscan.pipeline.partial_report import report
from quietscan.report.canvas import Canvas
from tests.graph.running import kinds, repro, stages_in
from tests.workspace import run, set_params

pytestmark = pytest.mark.slow
SMOKE, REPORTS = Layout("smoke"), Path("reports/smoke")


def unfinished(project, study, layout=SMOKE):
    with (project / layout.of(study).unfinished).open(encoding="utf-8") as file:
        return {line["name"]: line["why"] for line in csv.DictReader(file)}


def test_any_finished_part_gives_a_page_whose_links_lead_somewhere(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setattr(Canvas, "save", lambda *_: None)  # the whole graph's figures stay
    runs = sorted(Path("data/smoke/samples").glob("*/*"), key=lambda f: f.name.startswith("input"))
    shuffled = random.Random(0).sample(runs[:-6], len(runs) - 6) + runs[-6:]
    for lost in (shuffled[:20], shuffled[20:55], shuffled[55:72], shuffled[72:-2]):
        for folder in lost:
            shutil.rmtree(folder)
        report(SMOKE)
        page = (REPORTS / "index.html").read_text("utf-8")
        assert all(
            (REPORTS / link).is_file() for link in re.findall(r'(?:href|src)="([^#:"]+)"', page)
        )
        assert all(folder.name in unfinished(project, folder.parent.name) for folder in lost)
        assert audit(SMOKE) == []
    shutil.rmtree("data/smoke/samples")
    before = digest(REPORTS)
    with pytest.raises(QuietscanError, match=r"no run .* is finished"):
        report(SMOKE)
    assert digest(REPORTS) == before


def test_make_reports_the_rest_when_a_run_fails_and_leaves_out_what_is_out_of_date(project):
    whole, original = digest(project / REPORTS), (project / "params.yaml").read_text()
    wild = {"steps": 400, "learning_rate": 100, "warmup": 400, "batch": 1}
    n2n = {"network": {"width": 4, "levels": 1}, "training": wild}
    set_params(
        project,
        **{"scales.smoke.denomamba.models.n2n": n2n, "runs.denomamba-mixed.budget": "ablation"},
    )
    (project / ".venv").symlink_to(sys.prefix)
    make = "make", "repro", "CLAIMS=denomamba/headline", "--old-file=.venv/installed"
    done = run(project, *make, check=False)
    assert done.returncode and "shows 79 of the 82 methods" in done.stdout
    assert stages_in(done.stdout) == {"validate", "trace", "train@n2n-25"}
    missing = unfinished(project, "denomamba")
    assert "diverged at step" in missing["n2n-25"]
    assert "other code, settings or images" in missing["n2n-10"] == missing["denomamba-mixed"]
    table = (project / REPORTS / "denomamba/table1.md").read_text("utf-8")
    assert "RED-CNN" in table and "N2N" not in table and "rows may be missing" in table
    with (project / REPORTS / "claims.csv").open(encoding="utf-8") as file:
        claims = {line["id"]: line for line in csv.DictReader(file)}
    assert "n2n-25 has stopped" in claims["best-25.psnr"]["reason"]
    assert claims["generative-25.psnr"]["ours"]

    (project / "params.yaml").write_text(original)
    assert {"provenance", "render", "report"} <= kinds(repro(project))
    assert digest(project / REPORTS) == whole


def test_a_failed_data_stage_and_weights_that_await_their_scoring_are_named(project):
    (project / "data/scans/piglet/notes.dcm").write_text("no scan")
    set_params(
        project,
        results="private",
        **{"scales.smoke.ossmdnet.photos.stand_ins.boxes-1.generated": 72},
    )
    shutil.copytree(project / REPORTS, project / "private/smoke")
    done = run(
        project,
        "dvc",
        "repro",
        "-k",
        "prepare@piglet",
        "train@dncnn-natural-25",
        "filter@input-remote-25",
        check=False,
    )
    assert done.returncode
    run(project, "quietscan", "report")
    private = Layout("smoke", "private")
    assert (
        "waits for prepare@piglet, which has stopped"
        in unfinished(project, "denomamba", private)["redcnn-25"]
    )
    missing = unfinished(project, "ossmdnet", private)
    assert "other code, settings or images" in missing["dncnn-natural-25"]
    assert "input-remote-25" not in missing
