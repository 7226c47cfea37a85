"""The audit, on a copy of the committed results without weights or images, as in a fresh clone."""

import json
import re
import shutil
import subprocess
from itertools import chain
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.data.layout import Layout
from quietscan.pipeline.audit.audit import audit
from quietscan.pipeline.audit.rendered import (
    comparison_outputs,
    locked,
    page_outputs,
    study_outputs,
)
from quietscan.pipeline.studies import open_studies
from tests.workspace import ROOT

LAYOUT, REPORTS = Layout("demo"), "reports/demo"
pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the repository")


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kept = [REPORTS, "data/published", "params.yaml", "dvc.lock"]
    archive = tmp_path / "head.zip"
    subprocess.run(["git", "archive", "-0", "-o", archive, "HEAD", *kept], cwd=ROOT, check=True)
    shutil.unpack_archive(archive)


def edit_digit(name, before):
    """Changes the first digit after the pattern `before`, and returns that line's number."""
    file = Path(REPORTS, name)
    text = file.read_text("utf-8")
    at = re.search(f"{before}(\\d)", text).end() - 1
    file.write_text(text[:at] + str((int(text[at]) + 1) % 10) + text[at + 1 :], "utf-8")
    return text.count("\n", 0, at) + 1


def test_the_committed_results_pass():
    done = CliRunner().invoke(app, ["audit", "--scale", "demo"], catch_exceptions=False)
    assert done.exit_code == 0, done.stdout


@pytest.mark.slow
def test_one_edited_digit_in_anything_rendered_is_named():
    names = ["denomamba/table1.md", "ps3t/table2.csv", "ossmdnet/table3.tex", "claims.csv"]
    lines = {name: edit_digit(name, r"\d\d\.\d") for name in names}
    edit_digit("index.html", r"\d\d\.\d")
    Path(REPORTS, "ps3t/figure4.png").write_bytes(b"")
    edit_digit("provenance/ps3t/drl.json", '"threads": ')
    faults = audit(LAYOUT)
    for name, line in lines.items():
        assert any(fault.startswith(f"{REPORTS}/{name}:{line}: has") for fault in faults)
    named = {fault.split(":")[0].removeprefix(f"{REPORTS}/") for fault in faults}
    assert named == {*names, "index.html", "provenance/ps3t", "denomamba", "ps3t", "ossmdnet"}


def test_one_edited_digit_in_a_metric_file_or_a_record_is_named():
    edit_digit("metrics/ossmdnet/dncnn-natural-25.json", r'"mean": \d+\.\d{3}')
    edit_digit("metrics/ossmdnet/dncnn-natural-50.json", '"parameters": ')
    edit_digit("metrics/ossmdnet/scunet-remote-50.csv", r",\d\d\.\d{5}")
    Path(REPORTS, "metrics/ossmdnet/drunet-remote-25.json").write_text("{")
    done = CliRunner().invoke(app, ["audit", "--scale", "demo", "--study", "ossmdnet"])
    assert done.exit_code == 1
    for place in (
        r"dncnn-natural-25.json: seeds.0.test/\S+.real.psnr.mean is [\d.]+, but \S+ gives",
        "dncnn-natural-50.json: is not the file",
        "scunet-remote-50.csv: is not the file",
        "drunet-remote-25.json:1: is not valid JSON",
    ):
        assert re.search(place, done.stdout)


@pytest.mark.parametrize("copied", [False, True])
def test_a_patient_moved_or_copied_across_a_split_is_named(copied):
    test, train = (Path(REPORTS, "splits/ps3t", f) for f in ("test/head.csv", "train/all.csv"))
    lines, patient = test.read_text().splitlines(keepends=True), "head-test-01"
    moved = [line.replace("test,", "train,", 1) for line in lines if patient in line]
    train.write_text(train.read_text() + "".join(moved))
    if not copied:
        test.write_text("".join(line for line in lines if patient not in line))
    faults = "\n".join(audit(LAYOUT, "ps3t"))
    assert f"{train}: is not the file" in faults
    said = "is in train, and also in test" if copied else "is not in the manifest of test/head"
    assert f": {patient} {said}" in faults


def test_with_one_study_a_deleted_figure_page_or_curve_is_named():
    gone = ["ossmdnet/figure4.pdf", "index.html", "curves/ossmdnet.csv"]
    for name in gone:
        Path(REPORTS, name).unlink()
    assert {f"{REPORTS}/{name}: is missing" for name in gone} <= set(audit(LAYOUT, "ossmdnet"))


@pytest.mark.parametrize("lost", ["report", "render@ossmdnet", "the file", "its end"])
def test_a_partial_lock_fails(lost):
    lock, yaml = Path("dvc.lock"), YAML(typ="safe")
    if lost == "the file":
        lock.unlink()
    elif lost == "its end":
        lock.write_text(lock.read_text()[:40] + "\n[")
    else:
        content = yaml.load(lock)
        del content["stages"][lost]
        lock.write_text(json.dumps(content))
    [fault] = audit(LAYOUT, "ossmdnet")
    assert fault.startswith("dvc.lock: ") and "dvc pull" not in fault


def test_a_study_that_was_run_alone_needs_no_page():
    content = YAML(typ="safe").load(Path("dvc.lock"))
    for out in content["stages"].pop("report")["outs"]:
        (shutil.rmtree if Path(out["path"]).is_dir() else Path.unlink)(Path(out["path"]))
    Path("dvc.lock").write_text(json.dumps(content))
    assert f"{REPORTS}/index.html: is missing" in audit(LAYOUT, "ossmdnet")
    shutil.rmtree(Path(REPORTS, "ps3t"))
    assert audit(LAYOUT, "ossmdnet") == []


def test_the_audit_expects_all_that_the_graph_writes_among_the_results():
    written = {path for path in locked() if path.is_relative_to(REPORTS)}
    studies = chain(*map(study_outputs, open_studies(LAYOUT)))
    compared = comparison_outputs(LAYOUT.for_comparison("ct"))
    assert written == {*page_outputs(LAYOUT), *studies, *compared}
