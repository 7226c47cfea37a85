"""Stored hashes are what `sha256sum` prints. Releases up to 0.4.0 stored a hash of that."""

import hashlib
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from quietscan.data.layout import Layout
from quietscan.data.sources.fetching import unpack_given
from quietscan.data.sources.folders import unpacked
from quietscan.data.stack import MANIFEST
from quietscan.files import combined_digest, digest, write_json
from quietscan.pipeline.archive import archive
from quietscan.pipeline.audit.changes import compare
from quietscan.pipeline.audit.runs import run_faults
from quietscan.pipeline.audit.snapshots import snapshot
from quietscan.pipeline.scoring import earlier_looks, hashes_of

OLD = Path(__file__).with_name("release-0.4.0")
LAYOUT = Layout("tiny", study="ps3t")
WEIGHTS, TEST, TRAIN = (
    LAYOUT.weights("net"),
    *(LAYOUT.splits / split / "head.csv" for split in ("test", "train")),
)
HASHED = [LAYOUT.metrics("net"), LAYOUT.records("net"), TEST, TRAIN, WEIGHTS]
needs_tools = pytest.mark.skipif(
    not all(map(shutil.which, ("sha256sum", "xxd"))), reason="needs sha256sum and xxd"
)


@pytest.fixture(autouse=True)
def old_project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(OLD, tmp_path / "project"))
    WEIGHTS.parent.mkdir(parents=True)
    WEIGHTS.write_bytes(b"weights")


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=False)


def score_again():
    """As after an upgrade, which repeats the evaluation and keeps the training's facts."""
    facts = json.loads(LAYOUT.provenance("net").read_bytes())
    facts["evaluation"]["weights"] = hashes_of({0: [WEIGHTS]})
    write_json(LAYOUT.facts("net"), facts)
    return facts


def archive_again():
    score_again()
    for copy in (TEST, TRAIN):
        (folder := LAYOUT.pairs(copy.parent.name, "head")).mkdir(parents=True)
        shutil.copyfile(copy, folder / MANIFEST)
    write_json(Path("kept-edits.json"), {})
    write_json(LAYOUT.task("quality"), {"d": 1})
    archive(LAYOUT, {"net": {"data": "head"}})


@needs_tools
def test_the_shell_gives_the_same_hashes():
    assert digest(TEST) == shell(f"sha256sum {TEST}").stdout[:64]
    combined = shell(f"sha256sum {TEST} {TRAIN} | cut -c1-64 | xxd -r -p | sha256sum").stdout[:64]
    assert digest(TEST, TRAIN) == digest(LAYOUT.splits) == combined


def test_the_hashes_under_which_work_is_stored_are_those_of_earlier_releases():
    stored = json.loads(LAYOUT.provenance("net").read_bytes())["evaluation"]["weights"]["0"]
    assert combined_digest(WEIGHTS) == digest(WEIGHTS.parent) == stored != sha256(WEIGHTS)


@pytest.mark.parametrize("file", HASHED, ids=str)
@pytest.mark.parametrize("form", ["old", "mixed", "new"])
def test_each_form_passes_the_audit_until_a_file_is_edited(form, file):
    if form == "mixed":
        write_json(LAYOUT.provenance("net"), score_again())
    elif form == "new":
        archive_again()
        assert sha256(file) in LAYOUT.provenance("net").read_text()
    assert not [*run_faults(LAYOUT, "net")]
    file.write_bytes(file.read_bytes() + b"\n")
    [fault] = run_faults(LAYOUT, "net")
    assert fault.startswith(f"{file}: is not the file")


def test_other_weights_than_those_trained_are_named():
    WEIGHTS.write_bytes(b"others")
    write_json(LAYOUT.provenance("net"), score_again())
    WEIGHTS.unlink()
    [fault] = run_faults(LAYOUT, "net")
    assert "are not those that were trained" in fault


def test_a_new_form_of_hash_is_no_change_and_no_reproduction():
    archive_again()
    LAYOUT.task("quality").unlink()
    found = compare(snapshot(str(OLD), LAYOUT), snapshot(".", LAYOUT))
    assert found.identical and not (found.repeated or found.data)


def test_a_report_with_fewer_seeds_is_remembered_across_the_upgrade():
    hashes = hashes_of({0: [WEIGHTS], 1: [TEST]})
    assert earlier_looks(LAYOUT, "net", hashes) == {"reported_before": [(1, 1)]}


@needs_tools
def test_sha256sum_confirms_a_study_and_names_an_edited_file():
    archive_again()
    done = shell(f"sha256sum -c {LAYOUT.checksums}")
    listed = {*HASHED, LAYOUT.task("quality")} - {WEIGHTS}
    assert not done.returncode and {*done.stdout.splitlines()} == {f"{f}: OK" for f in listed}
    TRAIN.write_text("")
    assert f"{TRAIN}: FAILED" in shell(f"sha256sum -c {LAYOUT.checksums}").stdout


def test_an_archive_that_an_earlier_release_unpacked_is_not_unpacked_again():
    given, (folder, receipt) = Path("scans.zip"), unpacked("main")
    with zipfile.ZipFile(given, "w") as packed:
        packed.writestr("a.dcm", "one")
    unpack_given("main", [given])
    facts = json.loads(receipt.read_bytes())
    assert facts["archives"] == sha256(given)
    write_json(receipt, facts | {"archives": combined_digest(given)})
    (folder / "a.dcm").write_text("two")
    unpack_given("main", [given])
    assert (folder / "a.dcm").read_text() == "two"
