from collections import Counter
from pathlib import Path

import nibabel
import numpy as np
import pytest

from quietscan import read_ct
from quietscan.data.cohorts import Cohort, folder_slices, write_cohort
from quietscan.data.layout import Layout
from quietscan.data.own import own_scans
from quietscan.data.pairs import PairSet, simulate_pairs
from quietscan.data.selection import references
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.physics.dose import lower_dose
from quietscan.physics.phantoms.patient import phantom
from quietscan.physics.scanner import Scanner
from tests.pairs import row

SHARES = {"train": 0.5, "val": 0.25, "test": 0.25}
SCANNER = Scanner(views=48, detectors=48, photons=1e6)


def scan(path, seed, size=32, slices=6):
    hu = np.random.default_rng(seed).integers(0, 50, (size, size, slices), np.int16)
    hu[:4] = hu[:, :4] = -1000
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(hu, np.diag([5, 5, 2, 1])), path)


@pytest.fixture
def scans(tmp_path):
    for n in range(4):
        scan(tmp_path / "scans" / f"Doe{n}" / "Doe thin.nii", n)
        scan(tmp_path / "scans" / f"Doe{n}" / "Doe thick.nii", 10 + n, size=40, slices=3)
    (tmp_path / "scans" / "Doe notes.txt").write_text("notes")
    return tmp_path / "scans"


def prepare(scans, target, **settings):
    write_cohort(target, folder_slices(scans, Cohort(shares=SHARES, **settings), 0, "main"))
    return Stack(target)


def test_a_folder_is_split_by_patient_under_pseudonyms(scans, tmp_path, caplog):
    stack = prepare(scans, tmp_path / "out", limits={"train": 8, "val": 2})
    assert Counter(r.split for r in stack.slices) == {"train": 8, "val": 2, "test": 9}
    assert len({(r.patient, r.split) for r in stack.slices}) == 4
    assert len({(r.patient, r.slice) for r in stack.slices}) == 19
    assert {r.height for r in stack.slices if r.split == "val"} == {32, 40}  # both series
    assert "Left out" in caplog.text
    assert "Doe" not in caplog.text + (tmp_path / "out" / "slices.csv").read_text()


def test_slices_of_air_make_room_for_others(tmp_path):
    for n in range(4):
        hu = np.random.default_rng(n).integers(0, 50, (32, 32, 12), np.int16)
        hu[:4] = hu[..., : 11 if n == 0 else 5] = -1000
        (tmp_path / "scans").mkdir(exist_ok=True)
        nibabel.save(
            nibabel.Nifti1Image(hu, np.diag([5, 5, 2, 1])), tmp_path / "scans" / f"{n}.nii"
        )
    settings = Cohort(shares={"test": 1}, limits={"test": 19})
    picks = list(folder_slices(tmp_path / "scans", settings, 0, "main"))
    assert sorted(Counter(r.patient for r, *_ in picks).values()) == [1, 6, 6, 6]
    assert min(image.max() for _, image, _ in picks) > 0


def test_a_lower_dose_of_the_same_scan_is_no_reference(tmp_path, caplog):
    full, other = (phantom("abdomen", seed, 1, 128) for seed in (0, 1))
    low = lower_dose(
        full.hu,
        full.pixel_mm,
        0.25,
        Scanner(views=96, detectors=192, photons=1e5),
        [0],
        measure=False,
    )
    (tmp_path / "Doe").mkdir()
    for name, hu in (("a", low), ("b", full.hu), ("c", other.hu)):
        image = nibabel.Nifti1Image(hu.T, np.diag([3, 3, 2, 1]))
        nibabel.save(image, tmp_path / "Doe" / f"{name}.nii")
    assert [s.files[0].stem for s in references(read_ct(tmp_path))["Doe"]] == ["b", "c"]
    assert "Left out 1 series: noisier" in caplog.text


def test_real_quarter_dose_is_told_from_full_dose(samples, tmp_path):
    for file in (samples / "mayo" / "L506" / "npy-pairs").iterdir():
        hu = np.load(file)[..., None] * 4096 - 1024
        (tmp_path / "L506").mkdir(exist_ok=True)
        nibabel.save(nibabel.Nifti1Image(hu, np.eye(4)), tmp_path / "L506" / f"{file.stem}.nii")
    kept = references(read_ct(tmp_path))["L506"]
    assert [s.files[0].stem.rpartition("_")[2] for s in kept] == ["target"] * 4


def test_too_few_people_behind_the_names_stop_the_split(scans, tmp_path):
    for n in range(4):
        scan(scans / f"Doe{n}" / "Doe thin.nii", 0)
    with pytest.raises(QuietscanError, match=r"share an image.* too few for 3 splits"):
        prepare(scans, tmp_path / "out")


@pytest.mark.parametrize("seed", range(4))
def test_one_scan_under_two_names_is_one_patient_whatever_the_seed(scans, seed, caplog):
    scan(scans / "Roe" / "copy.nii.gz", 0)
    cohort = Cohort(shares=SHARES, limits={"train": 2, "val": 1, "test": 1})
    assert len({r.patient for r, *_ in folder_slices(scans, cohort, seed, "main")}) == 4
    assert "2 patients share an image or a scan with another, and count as 1" in caplog.text
    assert "Doe" not in caplog.text and "Roe" not in caplog.text


def save(path, hu, pixel_mm=3):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(hu.T.astype(np.int16), np.diag([-pixel_mm, -pixel_mm, 2, 1]))
    nibabel.save(image, path)


def test_a_series_without_a_body_part_gets_the_one_that_it_shows(tmp_path):
    for anatomy in ("abdomen", "chest", "head"):
        save(tmp_path / f"{anatomy}.nii", phantom(anatomy, 0, 3, 96).hu)

    def found(**settings):
        picks = folder_slices(tmp_path, Cohort(shares={"test": 1}, **settings), 0, "main")
        return Counter(r.anatomy for r, *_ in picks)

    assert found() == {"abdomen": 3, "chest": 3, "head": 3}
    assert found(anatomy="head") == {"head": 9}


def test_a_low_dose_is_never_a_reference_nor_paired_after_a_move(tmp_path):
    full = phantom("chest", 0, 1, 128).hu
    low = full + np.random.default_rng(0).normal(0, 200, full.shape)
    save(tmp_path / "Doe" / "full.nii", full)

    def picks(**settings):
        return list(folder_slices(tmp_path, Cohort(shares={"test": 1}, **settings), 0, "main"))

    save(tmp_path / "Doe" / "low.nii", low)
    assert [*picks(low_dose=0.25)[0][2]] == [0.25]
    save(tmp_path / "Doe" / "low.nii", np.roll(low, 2, axis=1))
    assert len(picks()) == 1
    with pytest.raises(QuietscanError, match="differ by more than noise"):
        picks(low_dose=0.25)


def test_stacks_keep_pixels_of_mixed_sizes(tmp_path):
    images = [np.arange(12).reshape(3, 4) * 100.4 - 1100, np.full((5, 2), 40000)]
    Stack.write(tmp_path, ["full"], [(row(size=i.shape), [i]) for i in images])
    assert Stack(tmp_path).image("full", 0)[0].tolist() == [-1024, -1000, -899, -799]
    assert Stack(tmp_path).image("full", 1).tolist() == [[32767] * 2] * 5


def test_pairs_have_their_dose_and_size(scans, tmp_path):
    cohort = prepare(scans, tmp_path / "out")

    def made(split="train", size=None, **settings):
        return list(
            simulate_pairs(cohort, split, PairSet(cohort="main", **settings), SCANNER, size, 0)
        )

    def noise(pairs):
        return np.mean([(low - full)[8:-8, 8:-8].std() for _, (low, full) in pairs])

    assert noise(made(dose=0.1)) / noise(made(dose=0.25)) == pytest.approx(3**0.5, rel=0.1)
    assert noise(made(dose=1)) == 0
    doses = [r.dose for r, _ in made(dose=0.1, up_to=0.4)]
    assert len(set(doses)) == 18
    assert 0.1 <= min(doses) < max(doses) <= 0.4
    assert {(r.pixel_mm, low.shape) for r, (low, _) in made(size=16, dose=1)} == {
        (10, (16, 16)),
        (12.5, (16, 16)),
    }
    assert made("val", dose=0.1, splits=["test"]) == []


def test_own_scans_never_reach_the_tracked_reports(scans, tmp_path, monkeypatch):
    (tmp_path / "project" / "mine").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    with pytest.raises(QuietscanError, match="inside the project"):
        own_scans("main", Path("mine"), Layout("paper"))
    drop = Path("data/scans/main")
    drop.mkdir(parents=True)
    (drop / ".gitkeep").touch()
    assert own_scans("main", drop, Layout("demo")) is None
    scan(drop / "a.nii", 0)
    for folder in (drop, scans):
        assert own_scans("main", folder, Layout("demo", "private")) == folder
        with pytest.raises(QuietscanError, match="results: private"):
            own_scans("main", folder, Layout("demo"))
