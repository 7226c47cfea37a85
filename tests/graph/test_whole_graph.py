"""The whole graph at smoke scale, in a folder with spaces and without git."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from quietscan.data.layout import Layout
from quietscan.pipeline.audit.audit import audit
from quietscan.pipeline.jobs import PROJECTOR
from quietscan.pipeline.tracing import PACKAGE, Tracer, is_plumbing
from tests.graph.papers import PAPERS, files_of
from tests.graph.running import append, commit_all, contents, kinds, repro, stages_in
from tests.planning.test_claims_plan import HEADLINE
from tests.workspace import copy_project, run, set_params

pytestmark = pytest.mark.slow
REPORTS = Path("reports", "smoke")
DATA_STAGES = (
    "download",
    "fetch",
    "prepare",
    "simulate",
    "project",
    "photos",
    "filter",
    "prepare_external",
)


def within(key, sections):
    return any(f"{key}.".startswith(f"{section}.") for section in sections)


def trained(project):
    return {file.parent.name for file in project.glob("runs/smoke/*/*/weights.safetensors")}


def test_dvcs_headline_target_runs_what_it_needs_and_the_rest_repeats_none_of_it(finished):
    first, rest = (
        stages_in((finished / f"{name}.log").read_text()) for name in ("headline", "rest")
    )
    assert {s.partition("@")[2] for s in first if s.startswith("train@")} == set(HEADLINE)
    assert not {"fetch-photos@remote", "photos@remote", "task@quality", "report"} & first
    assert "report" in rest and not first & rest


def test_every_table_and_figure_is_made_and_then_nothing_is_left_to_do(project):
    for study in PAPERS:
        assert {f.name for f in (project / REPORTS / study).iterdir()} == files_of(study)
    assert "passed" in run(project, "quietscan", "audit").stdout
    assert repro(project) == set()
    assert not list(project.glob(".work/checkpoints/**/*.safetensors"))
    for name, backends in (("denomamba-25", ["numba"]), ("redcnn-25", [])):
        facts = json.loads((project / REPORTS / f"provenance/denomamba/{name}.json").read_text())
        assert facts["training"]["scan_backends"] == backends
        assert facts["training"]["seeds"]["0"]["weights"] == facts["evaluation"]["weights"]["0"]


def test_each_job_holds_the_code_and_parameters_that_its_stage_uses(finished):
    # What the plumbing loads to make and check a job, such as the classes of the settings.
    plumbing = [PACKAGE / "pipeline" / name for name in ("recipes.py", "experiments.py")]
    plumbing.append(PROJECTOR)  # which every network's context imports
    let_off = {"quietscan/models/__init__.py", *Tracer().code(*plumbing)}
    checked = 0
    for used in map(json.loads, (finished / "spy.log").read_text().splitlines()):
        kind = Path(used["cmd"][0]).stem
        if kind in ("validate", "download_perceptual", "trace"):
            continue
        file = finished.joinpath("data/smoke/jobs", kind, *used["cmd"][1:]).with_suffix(".json")
        job, checked = json.loads(file.read_text()), checked + 1
        for module in (Path(f).relative_to(finished / "src") for f in used["files"]):
            known = module.as_posix() in {*job["code"], *let_off}
            assert known or is_plumbing(PACKAGE.parent / module), (used["cmd"], module)
        if kind in DATA_STAGES:
            # The scale and the results' folder are in every path that they bear on.
            known = [*job["params"], "scale", "results", "scales.smoke.threads"]
            assert [key for key in used["keys"] if not within(key, known)] == [], used["cmd"]
    assert checked > 150


def test_an_edit_to_a_plot_only_draws_again(project):
    append(project / "src/quietscan/report/panels.py", "EDITED = True\n")
    assert kinds(repro(project)) == {"validate", "trace", "render", "report", "headline", "compare"}


def test_dvc_shows_a_few_numbers_for_each_run_and_overlays_the_curves(project):
    lines = run(project, "dvc", "metrics", "show").stdout.splitlines()
    rows = [line.split() for line in lines if line.startswith("data/smoke/scored")]
    assert max(map(len, lines)) <= 160
    assert len(rows) == len(list(project.glob(f"{REPORTS}/metrics/*/*.json")))
    stored = json.loads((project / REPORTS / "metrics/denomamba/redcnn-25.json").read_text())
    mean = stored["seeds"]["0"]["test/main-25"]["synthetic"]["psnr"]["mean"]
    [row] = (row for row in rows if row[0].endswith("/redcnn-25.json"))
    assert float(row[1]) == pytest.approx(mean, abs=1e-4)

    plots = json.loads(run(project, "dvc", "plots", "show", "--json").stdout)["data"]
    assert set(plots) == {f"{REPORTS}/curves/{study}.csv" for study in PAPERS}
    chart = plots[f"{REPORTS}/curves/ps3t.csv"][0]["content"]
    assert chart["encoding"]["color"]["field"] == "run"
    assert {"drl", "sadiff", "ps3t"} <= {point["run"] for point in chart["data"]["values"]}


def test_a_misspelt_key_stops_the_graph_before_any_work(project):
    set_params(project, seed=1, **{"scales.smoke.denomamba.training.stpes": 3})
    done = run(project, "dvc", "repro", check=False)
    assert done.returncode
    assert "unknown key 'stpes': did you mean 'steps'?" in done.stdout
    assert re.findall(r"Running stage '(.+)'", done.stdout) == ["validate"]


def test_scoring_again_finds_records_that_the_weights_do_not_give(project, monkeypatch):
    monkeypatch.chdir(project)
    assert audit(Layout("smoke"), "ps3t", rescore=99) == []
    records = REPORTS / "metrics/ps3t/drl.csv"
    shutil.copy(records.with_stem("gedformer"), records)
    said = "\n".join(audit(Layout("smoke"), "ps3t", rescore=99))
    assert re.search(r"drl.csv:\d+: psnr is [\d.]+, but the weights give", said)


def test_a_clone_pulls_results_and_then_trains_only_what_is_new(project, tmp_path):
    append(project / ".gitignore", f"!/{REPORTS}/\n")
    run(project, "dvc", "remote", "add", "-d", "store", str(tmp_path / "store"))
    commit_all(project)
    run(project, "dvc", "push")
    clone = tmp_path / "clone"
    run(project, "git", "clone", "-q", ".", str(clone))
    run(clone, "dvc", "pull")

    # `make repro` with the tests' own environment, first with a typo.
    (clone / ".venv").symlink_to(sys.prefix)
    make = "make", "repro", "--old-file=.venv/installed"
    original = (clone / "params.yaml").read_text()
    set_params(clone, sede=1)
    assert run(clone, *make, check=False).returncode
    (clone / "params.yaml").write_text(original)
    output = run(clone, *make).stdout
    ran = set(re.findall(r"^Running stage '(.+)':", output, re.MULTILINE))
    assert kinds(ran) == {"validate", "fetch", "fetch-photos"}  # downloads are in no remote
    assert "Nothing was reproduced" in output
    assert contents(clone, "runs/**/*.safetensors") == contents(project, "runs/**/*.safetensors")

    set_params(clone, repeats=2)
    output = run(clone, "dvc", "repro", "evaluate@redcnn-25").stdout
    assert "seed 0: this recipe is trained already" in output
    moved = json.loads(run(clone, "dvc", "metrics", "diff", "--json").stdout.splitlines()[-1])
    assert list(moved) == ["data/smoke/scored/denomamba/test/main-25/redcnn-25.json"]


def test_make_repro_fails_when_the_results_are_not_the_committed_ones(project):
    append(project / ".gitignore", f"!/{REPORTS}/\n")
    records = project / REPORTS / "metrics/denomamba/redcnn-25.csv"
    ours = records.read_text()
    records.write_text(re.sub(r",(\d\d)\.(\d{6})", r",1\1.\2", ours))
    commit_all(project)
    records.write_text(ours)
    (project / ".venv").symlink_to(sys.prefix)
    done = run(project, "make", "repro", "--old-file=.venv/installed", check=False)
    assert done.returncode and "NOT REPRODUCED" in done.stdout


def test_snakemake_makes_the_same_bytes_and_neither_engine_repeats_the_other(project, tmp_path):
    other = copy_project(tmp_path / "other")
    assert "shows 23 of the 82 methods" in run(other, "snakemake", "-c2", "headline").stdout
    first = contents(other, "data/smoke/samples/**/facts.json")
    assert trained(other) == set(HEADLINE)
    assert not list(other.glob("data/smoke/*/**/remote"))
    assert "The report is partial" in run(other, "quietscan", "audit").stdout
    assert "job.train@redcnn-25" not in run(other, "snakemake", "-c2").stdout
    assert first.items() < contents(other, "data/smoke/samples/**/facts.json").items()
    assert "partial" not in run(other, "quietscan", "audit").stdout
    for pattern in (f"{REPORTS}/metrics/**/*.*", "runs/**/curve.csv", "runs/**/*.safetensors"):
        assert contents(other, pattern) == contents(project, pattern) != {}
    assert repro(other) == set()
    assert "Nothing to be done" in run(project, "snakemake", "-c2").stdout
