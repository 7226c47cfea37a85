"""The `project` stage, from both sources."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from quietscan.data.batch import context_of
from quietscan.data.cohorts import Phantoms, phantom_slices
from quietscan.data.projecting import Protocol, Sampling
from quietscan.data.sinogram_stack import SinogramStack
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.files import digest
from quietscan.physics.rescan import fan_radius_mm
from quietscan.physics.scanner import Scanner
from tests.data.ctpd_files import SMALL, write_scan

STAGE = Path(__file__).parents[2] / "stages" / "project.py"
PROTOCOLS = {"abdomen": (0.25, 400), "chest": (0.1, 400), "head": (0.25, 250)}
SCANNER = {"views": 48, "detectors": 41, "photons": 50_000}
DROP = Path("data/scans/projections")
SETS = ("train/all", "val/all", "test/abdomen", "test/chest", "test/head")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, scale="smoke"):
        anatomies = {
            name: {"dose": dose, "field_mm": field, "projections": f"{DROP}/{name}"}
            for name, (dose, field) in PROTOCOLS.items()
        }
        cohort = {"shares": {"train": 0.7, "val": 0.15, "test": 0.15}, "limits": {"train": 2}}
        sizing = {
            "threads": torch.get_num_threads(),
            "cohorts": dict.fromkeys(PROTOCOLS, cohort),
            "scanners": dict.fromkeys(PROTOCOLS, SCANNER),
            "ps3t": {"sinograms": {"size": 32, "views": 48, "detectors": 48}},
        }
        top = {"scale": scale, "seed": 0, "results": "reports", "scales": {scale: sizing}}
        top["sinograms"] = {"ps3t": {"source": source, "anatomies": anatomies}}
        Path("params.yaml").write_text(json.dumps(top))
        runpy.run_path(str(STAGE))["main"]("ps3t")
        return {name: SinogramStack(Path("data", scale, "pairs/ps3t", name)) for name in SETS}

    return run


def write_cohorts():
    for name in PROTOCOLS:
        splits = {s: {"patients": 1, "slices": 1} for s in ("train", "val", "test")}
        phantoms = Phantoms(anatomies=[name], size=32, splits={} if name == "chest" else splits)
        rows = ((row, [hu]) for row, hu in phantom_slices(phantoms, Scanner(**SCANNER), 0))
        Stack.write(Path("data/smoke/cohorts", name), ["full"], rows)


def write_patients(root, count=3, folder="scan", ids="MRN-{}"):
    for number in range(count):
        changes = {0x00100020: ("LO", ids.format(number))}
        write_scan(root / f"Doe{number}" / folder, SMALL, changes=changes)


def test_images_become_sinograms_that_reconstruct_to_the_stored_pairs(project):
    write_cohorts()
    sets = project("images")
    assert [len(sets[name]) for name in SETS] == [2, 2, 1, 0, 1]
    train = sets["train/all"]
    assert [(r.anatomy, r.dose, r.pixel_mm, r.source) for r in train.slices] == [
        ("abdomen", 0.25, 12.5, "phantoms (projected from images)"),
        ("head", 0.25, 7.8125, "phantoms (projected from images)"),
    ]
    scan = context_of(train, [0, 1]).projections
    for index, image in enumerate(scan.reconstruct(scan.sinograms)[:, 0].numpy()):
        assert np.abs(image.clip(-1024) - train.image("low", index)).max() <= 0.501
        assert 1 < np.std(np.subtract(*train.pair(index))) < 40
    first = digest(Path("data/smoke/pairs"))
    project("images")
    assert digest(Path("data/smoke/pairs")) == first


def test_a_scan_in_two_anatomies_may_not_cross_the_split(project):
    write_cohorts()
    abdomen = Stack(Path("data/smoke/cohorts/abdomen"))
    row = abdomen.slices[0].model_copy(update={"split": "test", "patient": "other"})
    Stack.write(Path("data/smoke/cohorts/chest"), ["full"], [(row, [abdomen.image("full", 0)])])
    with pytest.raises(QuietscanError, match="share an image"):
        project("images")


@pytest.mark.parametrize(("field_mm", "radius_mm"), [(250, 250), (400, 282.84)])
def test_the_fan_holds_any_body_and_the_images_corners(field_mm, radius_mm):
    protocol = Protocol(dose=1, field_mm=field_mm, projections=Path())
    geometry = Sampling(size=32, views=8, detectors=40).geometry([protocol])
    assert fan_radius_mm(geometry) == pytest.approx(radius_mm, abs=0.01)


def test_own_projections_are_split_paired_by_z_and_never_named(project, caplog):
    write_patients(DROP / "chest")
    # The low dose starts at another height and angle, and reads 0.1 more on every ray.
    machine = replace(SMALL, middle=102.5, sense=1)
    low = DROP / "chest/Doe1/Low dose projections"
    write_scan(low, machine, measure=lambda position: machine.integrals(position) + 0.1)
    (DROP / "chest/Doe0/scan/Doe.dcm").write_bytes(b"cut")
    (DROP / "chest/Doe9").mkdir()
    sets = project("projections")
    rows = {name: stack.slices for name, stack in sets.items() if len(stack)}
    assert {name: {r.patient for r in own} for name, own in rows.items()} == {
        "train/all": {"chest-001"},
        "val/all": {"chest-002"},
        "test/chest": {"chest-003"},
    }
    kinds = {}
    for name, own in rows.items():
        stack = sets[name]
        kinds[own[0].source] = len(own), stack.sinogram("low", 0) - stack.sinogram("full", 0)
        assert abs(stack.image("full", 0)[14, 15]) < 40
    count, difference = kinds["own scans (its own low dose) (scanner's projections)"]
    assert count == 1
    assert np.median(difference[:, 20:28]) == pytest.approx(0.1, abs=0.01)
    count, difference = kinds["own scans (scanner's projections)"]
    assert count == 2
    assert abs(difference.mean()) < 1e-3 < difference.std()
    assert "file 41 of folder 1 in" in caplog.text
    assert "Left out folder 4 in" in caplog.text
    written = caplog.text + "".join(f.read_text() for f in Path("data/smoke").rglob("*.csv"))
    assert "Doe" not in written
    assert "MRN" not in written


def test_folders_that_would_leak_or_mislead_are_refused(project):
    with pytest.raises(QuietscanError, match="there are none"):
        project("projections")
    write_patients(DROP / "head", ids="MRN-same")
    with pytest.raises(QuietscanError, match=r"ps3t.anatomies.head.projections .*results: private"):
        project("projections", "demo")
    with pytest.raises(QuietscanError, match=r"^folder \d in .* same patient"):
        project("projections")
    shutil.copytree(DROP / "head/Doe0/scan", DROP / "head/Doe0/again")
    with pytest.raises(QuietscanError, match=r"^folder 1 in .* 2 full-dose"):
        project("projections")
