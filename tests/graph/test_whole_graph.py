"""The whole graph at smoke scale, in a folder with spaces and without git."""

import ast
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from dvc.repo import Repo

from quietscan.data.layout import Layout
from quietscan.pipeline.audit.audit import audit
from tests.graph.papers import PAPERS, files_of
from tests.workspace import copy_project, run, set_params

pytestmark = pytest.mark.slow
REPORTS = Path("reports", "smoke")
# Parameters that are read only with a scanner's projections, and so not at smoke scale.
SOMETIMES = {
    "project": {"scans", "scales.smoke.sources"}
    | {f"scales.smoke.cohorts.{anatomy}" for anatomy in ("abdomen", "chest", "head")}
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("a reviewer's copy"))
    path = os.pathsep.join([str(project / "src"), str(Path(__file__).parent / "spy")])
    run(project, "dvc", "repro", PYTHONPATH=path, SPY_LOG=str(project / "spy.log"))
    return project


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")


def repro(project, *targets):
    """The stages whose commands ran."""
    output = run(project, "dvc", "repro", *targets).stdout
    return set(re.findall(r"^Running stage '(.+)':", output, re.MULTILINE))


def kinds(stages):
    return {stage.partition("@")[0] for stage in stages}


def within(key, sections):
    return any(f"{key}.".startswith(f"{section}.") for section in sections)


def contents(project, pattern):
    return {f.relative_to(project): f.read_bytes() for f in project.glob(pattern)}


def append(file, text="\n# edited\n"):
    file.write_text(file.read_text() + text)


def test_every_table_and_figure_is_made_and_then_nothing_is_left_to_do(project):
    for study in PAPERS:
        assert {f.name for f in (project / REPORTS / study).iterdir()} == files_of(study)
    assert "passed" in run(project, "quietscan", "audit").stdout
    assert repro(project) == set()
    assert not list(project.glob(".work/checkpoints/**/*.*"))
    for name, backends in (("denomamba-25", ["numba"]), ("redcnn-25", [])):
        facts = json.loads((project / REPORTS / f"provenance/denomamba/{name}.json").read_text())
        assert facts["training"]["scan_backends"] == backends
        assert facts["training"]["seeds"]["0"]["weights"] == facts["evaluation"]["weights"]["0"]


def test_stages_depend_on_the_code_and_parameters_that_they_use(finished):
    spied = {u["cmd"]: u for u in map(json.loads, (finished / "spy.log").read_text().splitlines())}
    for stage in Repo(str(finished)).index.stages:
        used = spied[stage.cmd.removeprefix("python ")]
        paths = [Path(dep.fs_path) for dep in stage.deps if not hasattr(dep, "params")]
        for traced in [p for p in paths if p.is_relative_to(finished / "data/smoke/code")]:
            paths += [finished / "src" / name for name in json.loads(traced.read_text())]
        for job in [p for p in paths if p.is_relative_to(finished / "data/smoke/jobs")]:
            paths += [finished / "src" / name for name in json.loads(job.read_text())["code"]]
        script = stage.cmd.split()[1]
        assert {finished / script, finished / "src" / script, finished / "stages"} & set(paths)
        for file in map(Path, used["files"]):
            blank = len(ast.parse(file.read_bytes()).body) <= 1
            assert blank or any(map(file.is_relative_to, paths)), (stage.name, file)
        if finished / "params.yaml" not in paths:
            listing = finished / "data/listing.json"
            listed = json.loads(listing.read_text()) if listing in paths else ()
            declared = {key for dep in stage.params for key in dep.params}
            unused = {key for key in declared if not any(within(k, [key]) for k in used["keys"])}
            # The scale and the results' folder are in every path that they bear on.
            known = [*declared, *listed, "scale", "results"]
            missing = {key for key in used["keys"] if not within(key, known)}
            assert (missing, unused) == (set(), SOMETIMES.get(stage.name, set())), stage.name


def test_an_edit_repeats_only_what_it_touches(project):
    source = project / "src" / "quietscan"
    append(source / "report" / "panels.py")
    drawing = {"figures", "figures-ps3t", "figures-ossmdnet", "report"}
    assert kinds(repro(project)) == {"validate", "download-perceptual", "trace", *drawing}
    append(source / "models" / "edcnn.py")
    append(source / "training" / "objectives" / "dugan.py")
    trained = {stage for stage in repro(project) if stage.startswith("train")}
    assert trained == {f"train@{m}-{dose}" for m in ("edcnn", "dugan") for dose in (25, 10)}


def test_a_misspelt_key_stops_the_graph_before_any_work(project):
    set_params(project, seed=1, **{"scales.smoke.training.stpes": 3})
    done = run(project, "dvc", "repro", check=False)
    assert done.returncode
    assert "unknown key 'stpes': did you mean 'steps'?" in done.stdout
    assert re.findall(r"Running stage '(.+)'", done.stdout) == ["validate"]


def test_going_back_to_a_parameter_or_a_scale_trains_nothing(project):
    target, before = "evaluate@redcnn-25", contents(project, f"{REPORTS}/metrics/**/*.*")
    original = (project / "params.yaml").read_text()
    smoke = Repo(str(project)).params.show()[""]["data"]["params.yaml"]["data"]["scales"]["smoke"]
    as_demo = json.loads(json.dumps(smoke).replace("data/smoke", "data/demo"))
    for change in ({"scales.smoke.training.steps": 3}, {"scale": "demo", "scales.demo": as_demo}):
        set_params(project, **change)
        assert "train@redcnn-25" in repro(project, target)
        (project / "params.yaml").write_text(original)
        assert kinds(repro(project)) <= {"validate", "trace", "fetch"}
        assert contents(project, f"{REPORTS}/metrics/**/*.*") == before


def test_scoring_again_finds_records_that_the_weights_do_not_give(project, monkeypatch):
    monkeypatch.chdir(project)
    assert audit(Layout("smoke"), "ps3t", rescore=99) == []
    records = REPORTS / "metrics/ps3t/drl.csv"
    shutil.copy(records.with_stem("gedformer"), records)
    said = "\n".join(audit(Layout("smoke"), "ps3t", rescore=99))
    assert re.search(r"drl.csv:\d+: psnr is [\d.]+, but the weights give", said)


def test_further_seeds_leave_the_first_as_it_was(project):
    run_folder, records = (
        project / "runs/smoke/denomamba/redcnn-25",
        f"{REPORTS}/metrics/*/redcnn-25.csv",
    )
    weights, (before,) = (
        (run_folder / "weights.safetensors").read_bytes(),
        contents(project, records).values(),
    )
    set_params(project, repeats=2)
    repro(project, "evaluate@redcnn-25")
    assert (run_folder / "weights.safetensors").read_bytes() == weights
    assert (run_folder / "repeat-1/weights.safetensors").read_bytes() != weights
    (after,) = contents(project, records).values()
    assert after.startswith(before) and after.count(b"\n1,") == before.count(b"\n0,")


def test_a_clone_pulls_results_and_diffs_metrics_without_training(project, tmp_path):
    (project / ".dvc" / "config.local").unlink()
    append(project / ".gitignore", f"!/{REPORTS}/\n")
    run(project, "git", "init", "-q")
    run(project, "dvc", "remote", "add", "-d", "store", str(tmp_path / "store"))
    run(project, "git", "add", "-A")
    run(project, "git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-qm", "a")
    run(project, "dvc", "push")
    clone = tmp_path / "clone"
    run(project, "git", "clone", "-q", ".", str(clone))
    run(clone, "dvc", "pull")
    assert kinds(repro(clone)) == {"fetch", "fetch-photos"}  # downloads are in no remote
    assert contents(clone, "runs/**/*.safetensors") == contents(project, "runs/**/*.safetensors")

    set_params(clone, **{"scales.smoke.training.steps": 3})
    repro(clone, "evaluate@redcnn-25")
    moved = json.loads(run(clone, "dvc", "metrics", "diff", "--json").stdout)
    assert list(moved) == [f"{REPORTS}/metrics/denomamba/redcnn-25.json"]
    run(clone, "dvc", "plots", "diff", "--targets", "runs/smoke/denomamba/redcnn-25/curve.csv")
    assert "validation_l1_hu" in (clone / "dvc_plots" / "index.html").read_text()


def test_snakemake_makes_the_same_bytes_and_neither_engine_repeats_the_other(project, tmp_path):
    other = copy_project(tmp_path / "other")
    run(other, "snakemake", "-c2")
    for pattern in (f"{REPORTS}/metrics/**/*.*", "runs/**/curve.csv", "runs/**/*.safetensors"):
        assert contents(other, pattern) == contents(project, pattern) != {}
    assert repro(other) == set()
    assert "Nothing to be done" in run(project, "snakemake", "-c2").stdout
