"""From each set's layout, and from a hospital's, to pairs."""

import re
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from quietscan.data.layout import Layout
from quietscan.data.real_pairs import paired
from quietscan.data.sources import layouts
from quietscan.data.sources.catalogue import CATALOGUE, kind_of
from quietscan.data.stack import SPLITS, Stack
from quietscan.errors import QuietscanError
from quietscan.io.series import Series
from tests.data.sources.made import body, lay_out, packed, series
from tests.data.sources.project import run_stage, set_params
from tests.data.sources.standins import AAPM_PATIENTS, aapm_files, head_files, piglet_files, serve
from tests.workspace import ROOT

pytestmark = pytest.mark.usefixtures("project")
PAPER = Layout("paper", study="denomamba")
MAIN = Path("data/scans/main")


def prepared(cohort, **sources):
    set_params(Path(), **{f"scales.paper.sources.{k}": v for k, v in sources.items()})
    shutil.rmtree(PAPER.cohort(cohort), ignore_errors=True)
    run_stage("fetch", cohort)
    run_stage("prepare", cohort)
    return Stack(PAPER.cohort(cohort))


def pairs(name):
    run_stage("simulate", name)
    stacks = [Stack(PAPER.pairs(split, name)) for split in SPLITS]
    return [(row, *stack.pair(i)) for stack in stacks for i, row in enumerate(stack.slices)]


def test_aapm_has_its_own_quarter_dose_whatever_the_names_and_a_simulated_tenth(site):
    prepared("main", aapm=serve(site, "aapm"))
    quarter, tenth = pairs("main-25"), pairs("main-10")
    assert len(quarter) == len(tenth) == 16
    for row, low, full in quarter:
        assert np.array_equal(low, body(row.patient, row.slice, 0.25))
        assert np.array_equal(full, body(row.patient, row.slice))
    assert {(row.source, row.dose) for row, *_ in quarter + tenth} == {
        ("AAPM 2016 (its own low dose)", 0.25),
        ("AAPM 2016", 0.1),
    }
    assert {kind_of(row.source) for row, *_ in quarter + tenth} == {"published"}
    set_params(Path(), **{"sets.main-25.simulated": True})
    assert {row.source for row, *_ in pairs("main-25")} == {"AAPM 2016"}


@pytest.mark.parametrize("kernel", ["B30", "D45"])
def test_four_anonymous_folders_with_two_kernels_are_four_patients(kernel):
    for made in ("B30", "D45"):
        lay_out(MAIN / f"3mm {made}", aapm_files("full", made) | aapm_files("quarter", made))
    cohort = prepared("main", aapm={"reconstruction": f"3mm {kernel}"})
    assert sorted(row.patient for row in cohort.slices) == sorted(AAPM_PATIENTS * 4)
    assert len({(row.patient, row.split) for row in cohort.slices}) == 4
    row = cohort.slices[5]
    assert np.array_equal(cohort.image("full", 5), body(row.patient, row.slice, 1.0, kernel))
    with pytest.raises(QuietscanError, match="3mm B30 and 3mm D45, but not 1mm B30"):
        prepared("main", aapm={"reconstruction": "1mm B30"})


def test_a_hospitals_four_anonymous_folders_with_two_kernels_are_four_patients():
    for patient in AAPM_PATIENTS:
        for kernel in ("B30", "D45"):
            files = series(patient, 2, 1.0, kernel, PatientID="Anonymous")
            lay_out(MAIN / patient / kernel, {f"{n}.IMA": file for n, file in enumerate(files)})
    rows = prepared("main", aapm={}).slices
    assert {(row.patient, row.source) for row in rows} == {
        (f"main-00{n}", "own scans") for n in range(1, 5)
    }


@pytest.mark.parametrize(
    ("gone", "words"),
    [
        ("L109_QD_3_1.CT.0002.0002", "L109: the 25% dose lacks 1 of 4 slices, .* number 3 from"),
        ("L109_FD_3_1.CT.0002.0001", "L109: the full dose lacks 1"),
        ("L096_QD", "L096 has 0 folders at 25% dose"),
        ("L096_FD", "L096 has 0 folders at 100% dose"),
    ],
)
def test_what_is_missing_from_archives_on_the_cluster_is_reported(gone, words):
    for word in ("full", "quarter"):
        files = {name: file for name, file in aapm_files(word).items() if gone not in name}
        lay_out(MAIN, {f"{word}_3mm.zip": packed(".zip", files)})
    with pytest.raises(QuietscanError, match=words):
        prepared("main", aapm={})


def test_piglet_is_awaited_and_then_read_by_description(caplog):
    assert len(prepared("piglet", piglet={})) == 0
    assert CATALOGUE["piglet"].missing in caplog.text
    lay_out(Path("data/scans/piglet"), piglet_files())
    prepared("piglet")
    prepared("main")  # which it must share no scan with
    for percent in (10, 5, 25):
        set_params(Path(), **{"sets.piglet-10.dose": percent / 100})
        made = pairs("piglet-10")
        assert [row.source for row, *_ in made] == ["Piglet (its own low dose)"] * 4
        assert np.array_equal(made[2][1], body("piglet", 2, percent / 100))
        assert np.array_equal(made[2][2], body("piglet", 2))


def test_piglets_ends_are_left_out(monkeypatch):
    monkeypatch.setattr(layouts, "PIGLET_SLICES", 4)
    monkeypatch.setattr(layouts, "PIGLET_USED", slice(1, 3))
    lay_out(Path("data/scans/piglet"), piglet_files())
    assert [row.slice for row in prepared("piglet", piglet={}).slices] == [1, 2]


def test_the_head_cases_are_read_as_tcia_delivers_them():
    lay_out(Path("data/scans/head"), head_files())
    cohort = prepared("head", **{"ldct-head": {}})
    assert {(row.patient, row.source, row.anatomy) for row in cohort.slices} == {
        (patient, "Mayo LDCT head", "head") for patient in ("N005", "N012", "N021")
    }
    low = Stack(cohort.folder / "low-0.25")
    assert np.array_equal(low.image("low", 4), body(low.slices[4].patient, 1, 0.25))


def hospital(nifti):
    """The example of docs/data.md, with its settings."""
    text = (ROOT / "docs" / "data.md").read_text()
    settings = YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", text, re.S)[1])
    main = settings["scales"]["paper"]["cohorts"]["main"]
    set_params(Path(), **{"scales.paper.cohorts.main": main})
    folders = re.findall(r"^data/scans/main/(\w+)/(\w+)/", text, re.M)
    for patient, word in folders:
        dose = main["low_dose"] if word == "low" else 1.0
        files = series(patient, 3, dose)[:: 1 if dose == 1 else -1]
        lay_out(MAIN / patient / word, {} if nifti else dict(zip("abc", files, strict=True)))
        if nifti:
            (MAIN / patient).mkdir(parents=True, exist_ok=True)
            hu = np.stack([body(patient, n, dose) for n in range(3)]).T
            image = nibabel.Nifti1Image(hu, np.diag([-5, -5, 2, 1]))
            nibabel.save(image, MAIN / patient / f"{word}.nii.gz")
    return {patient for patient, _ in folders}


@pytest.mark.parametrize("nifti", [False, True])
def test_a_hospitals_pairs_as_the_docs_show_them(nifti, caplog):
    patients = hospital(nifti)
    cohort = prepared("main", aapm={})
    made = pairs("main-25")
    assert {row.source for row, *_ in made} == {"own scans (its own low dose)"}
    assert {(low.tobytes(), full.tobytes()) for _, low, full in made} == {
        (body(p, n, 0.25).tobytes(), body(p, n).tobytes()) for p in patients for n in range(3)
    }
    written = "".join(file.read_text() for file in PAPER.data.rglob("*.[cj]s*"))
    assert len(cohort) == 9 and not any(name in caplog.text + written for name in patients)


def test_a_hospitals_missing_slice_stops_the_run_or_is_counted(caplog):
    second = sorted(hospital(nifti=False))[1]
    (MAIN / second / "low" / "a").unlink()
    with pytest.raises(QuietscanError, match=r"patient folder 2 of 3 .* lacks 1 of 3") as error:
        prepared("main")
    assert second not in str(error.value)
    set_params(Path(), **{"scales.paper.cohorts.main.skip_unpaired": True})
    assert len(prepared("main")) == 8 and "lacks 1 of 3" in caplog.text


def test_an_archive_of_own_scans_is_its_folder_and_the_seed_can_be_offset(tmp_path, caplog):
    files = {
        f"export/{patient}/{n}": file
        for patient in "ABCDEF"
        for n, file in enumerate(series(patient, 1, PatientID="Anonymous"))
    }
    lay_out(MAIN, {name.removeprefix("export/"): file for name, file in files.items()})
    from_folder = prepared("main").slices
    (tmp_path / "scans.tar").write_bytes(packed(".tar", files))
    set_params(Path(), **{"scans.main": str(tmp_path / "scans.tar")})
    assert prepared("main", aapm={}).slices == from_folder
    assert "as own scans" in caplog.text and "export" not in caplog.text
    set_params(Path(), **{"scales.paper.cohorts.main.seed_offset": 42})
    offset = prepared("main").slices
    set_params(Path(), seed=42, **{"scales.paper.cohorts.main.seed_offset": 0})
    assert prepared("main").slices == offset != from_folder


def at(places, shift, sideways=0):
    slices = {
        "loaders": [lambda place=place: place for place in sorted(places)],
        "positions": tuple(2 * place + shift for place in sorted(places)),
        "corners": ((sideways, 0, 0),) * len(places),
    }
    return Series("", (1, 1), 2, "axial", None, (), (len(places), 16, 16), **slices)


def test_a_series_reconstructed_around_another_centre_is_no_partner():
    assert paired([at([0, 1], 0)], {0.25: [at([0, 1], 0, 0.4)]}, "one")[0].usable == [0, 1]
    with pytest.raises(QuietscanError, match=r"lacks 2 of 2 slices.*centre"):
        paired([at([0, 1], 0)], {0.25: [at([0, 1], 0, 0.6)]}, "one")


@given(*[st.sets(st.integers(0, 12), min_size=1)] * 2, st.floats(-0.4, 0.4))
def test_exactly_the_shared_positions_are_paired(here, there, error):
    (scan,) = paired([at(here, 0)], {0.25: [at(there, error)]}, "one", skip=True)
    assert [(scan.full.read(i), scan.low[0.25][i]()) for i in scan.usable] == [
        (place, place) for place in sorted(here & there)
    ]
