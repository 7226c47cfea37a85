import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, zoom

from quietscan import read_ct
from quietscan.data import cohorts
from quietscan.data.copies import same_people
from quietscan.data.leaks import refuse_shared_scans
from quietscan.data.real_pairs import PairedSeries
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.io.series import Series
from quietscan.physics.phantoms.patient import phantom
from tests.pairs import row

MM = 2.0


def series(hu, pixel_mm=MM, step_mm=2.0, corner=(0, 0, 0)):
    hu = np.rint(hu + np.random.default_rng(int(abs(hu.sum()))).normal(0, 8, hu.shape))
    return Series(
        "",
        pixel_mm=(pixel_mm, pixel_mm),
        thickness_mm=step_mm,
        plane="axial",
        anatomy=None,
        files=(),
        shape=hu.shape,
        loaders=[image.astype(np.float32).copy for image in hu],
        positions=tuple(step_mm * np.arange(len(hu))),
        corners=(corner,) * len(hu),
    )


def body(seed):
    """24 slices of one outline, filled with tissue that changes over about a centimetre."""
    field = gaussian_filter(np.random.default_rng(seed).normal(size=(24, 160, 160)), (2.5, 2, 2))
    inside = np.hypot(*(np.indices((160, 160)) - 79.5)) < 75
    return np.where(inside, 80 * np.tanh(field / field.std()), -1000)


def joined(patients):
    return [group for group in same_people(patients) if len(group) > 1]


@pytest.fixture(scope="module")
def others():
    return {f"other{seed}": [series(body(seed))] for seed in range(1, 5)}


COPIES = {
    "the slices between": lambda hu: (series(hu[::2], step_mm=4), series(hu[1::2], step_mm=4)),
    "the other half": lambda hu: (series(hu[:12]), series(hu[12:])),
    "one slice": lambda hu: (series(hu), series(hu[12:13])),
    "thicker slices": lambda hu: (series(hu), series((hu[::2] + hu[1::2]) / 2, step_mm=4)),
    "a sharp kernel": lambda hu: (series(hu), series(3 * hu - 2 * gaussian_filter(hu, (0, 1, 1)))),
    "another matrix": lambda hu: (series(hu), series(zoom(hu, (1, 0.75, 0.75)), MM / 0.75)),
    "a cropped file": lambda hu: (series(hu), series(hu[:, 3:, :-4], corner=(77, -31, 0))),
    "a zoomed field": lambda hu: (
        series(hu),
        series(zoom(hu[:, 30:110, 50:130], (1, 2, 2)), MM / 2, corner=(50 * MM, 30 * MM, 0)),
    ),
}


@pytest.mark.parametrize("kind", COPIES)
def test_another_form_of_one_scan_is_the_same_person(others, kind):
    first, second = COPIES[kind](body(0))
    assert joined({**others, "a": [first], "b": [second]}) == [["a", "b"]]


def test_a_copy_that_was_turned_and_lost_its_spacing_is_the_same_person(others):
    first = series(body(0))
    turned = replace(first, pixel_mm=(1, 1), loaders=[image.T.copy for image in first.hu[::-1]])
    assert joined({**others, "a": [first], "b": [turned]}) == [["a", "b"]]


def test_a_study_joins_patients_unless_all_have_it(others):
    def marked(*names):
        return {p: [replace(s, study="1.2" * (p in names))] for p, (s,) in others.items()}

    assert joined(marked("other1", "other3")) == [["other1", "other3"]]
    assert not joined(marked(*others))


@pytest.mark.parametrize("anatomy", ["abdomen", "chest", "head", "piglet"])
def test_phantoms_are_different_people(anatomy):
    made = (phantom(anatomy, seed, 1, 128) for seed in range(8))
    assert not joined({str(n): [series(p.hu, p.pixel_mm)] for n, p in enumerate(made)})


def test_real_patients_stay_apart_and_their_slices_together(samples):
    patients = {folder.name: read_ct(folder) for folder in (samples / "ct").glob("*/*/")}
    (liver,) = patients.pop("HCC_006")
    for name, part in (("a", liver.hu[:8]), ("b", liver.hu[8:])):
        patients[name] = [series(part, liver.pixel_mm[0], 2.5)]
    assert joined(patients) == [["a", "b"]]


def test_a_scan_must_not_cross_the_split_between_cohorts(tmp_path):
    def cohort(name, split, hu):
        about = {"split": split, "origin": "real", "patient": f"{name}-001", "pixel_mm": MM}
        rows = [(row(size=image.shape).model_copy(update=about), [image]) for image in hu]
        Stack.write(tmp_path / name, ["full"], rows)
        return Stack(tmp_path / name)

    chest = cohort("chest", "train", body(0)[::6])
    refuse_shared_scans([chest, cohort("abdomen", "train", body(0)[1::6])])
    refuse_shared_scans([chest, cohort("abdomen", "test", body(1)[1::6])])
    with pytest.raises(QuietscanError, match=r"abdomen-001 \(abdomen, test\) and chest-001"):
        refuse_shared_scans([chest, cohort("abdomen", "test", body(0)[1::6])])


@pytest.mark.parametrize("kept_its_place", [True, False])
def test_a_copy_of_any_slice_is_found_though_it_resembles_no_sample(kept_its_place):
    whole = series(np.stack([body(seed)[0] for seed in range(9)]))
    for index in range(len(whole)):
        copy = replace(
            whole,
            shape=(1, *whole.shape[1:]),
            loaders=[whole.loaders[index]],
            positions=(whole.positions[index] if kept_its_place else 777,),
        )
        assert joined({"a": [whole], "b": [copy]}) == [["a", "b"]]


def test_a_copy_of_any_slice_of_a_real_head_is_found(samples):
    head = replace(max(read_ct(samples / "ct/head-ge"), key=len), study="")
    for index in range(len(head)):
        lost = {"shape": (1, *head.shape[1:]), "positions": (777,), "corners": ((),)}
        assert joined({"a": [head], "b": [replace(head, loaders=[head.loaders[index]], **lost)]})


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    def prepare(name, split, scan, limit):
        patients = {"Doe": [PairedSeries.of(scan)]}
        monkeypatch.setattr(cohorts, "own_patients", lambda *_: patients)
        settings = cohorts.Cohort(shares={split: 1}, limits={split: limit}, anatomy="chest")
        cohorts.write_cohort(tmp_path / name, cohorts.folder_slices(tmp_path, settings, 0, name))
        return Stack(tmp_path / name)

    return prepare


@pytest.mark.parametrize("shared", ["series", "pattern", "study"])
def test_cohorts_are_compared_as_they_were_before_their_limits(prepared, shared):
    long = np.concatenate([body(0), body(1), body(2)])
    first = replace(series(long), study="1.2.840.77")
    second = {
        "series": replace(first, study=""),
        "pattern": series(long[::2], step_mm=4),
        "study": replace(series(body(3)), study=first.study),
    }[shared]
    trained = prepared("abdomen", "train", first, 1)
    stranger = prepared("head", "test", series(body(4)), 2)
    refuse_shared_scans([trained, stranger, prepared("chest", "train", second, 2)])
    with pytest.raises(QuietscanError, match=r"abdomen-001 \(abdomen, train\) and chest-001"):
        refuse_shared_scans([trained, stranger, prepared("chest", "test", second, 2)])
    stored = b"".join(file.read_bytes() for file in trained.folder.iterdir())
    for private in ("Doe", first.study):
        assert private.encode() not in stored and private.encode("utf-32-le") not in stored


def test_a_cohort_is_not_tested_on_what_main_trains_on(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan, folder = series(body(0)), Path("data/smoke/cohorts")
    sets = {n: {"study": "a", "cohort": n, "dose": 0.5} for n in ("main", "piglet")}
    scale = {"threads": 1, "resize": None, "scanners": {n: {"views": 48} for n in sets}}
    top = {"scale": "smoke", "seed": 0, "results": "reports", "sets": sets}
    Path("params.yaml").write_text(json.dumps(top | {"scales": {"smoke": scale}}))
    simulate = runpy.run_path(str(Path(__file__).parents[2] / "stages/simulate.py"))["main"]
    folder.mkdir(parents=True)
    prepared("main", "train", scan, 1).folder.rename(folder / "main")
    simulate("main")  # which needs no other cohort
    prepared("piglet", "test", scan, 2).folder.rename(folder / "piglet")
    with pytest.raises(QuietscanError, match=r"main-001 \(main, train\) and piglet-001"):
        simulate("piglet")


def test_anatomy_is_the_setting_or_else_what_the_pixels_show(tmp_path, monkeypatch):
    made = phantom("chest", 0, 3, 96)
    scan = replace(series(made.hu, made.pixel_mm), anatomy="abdomen")
    monkeypatch.setattr(cohorts, "own_patients", lambda *_: {"Doe": [PairedSeries.of(scan)]})
    for setting, wanted in (("head", "head"), (None, "chest")):
        settings = cohorts.Cohort(shares={"test": 1}, anatomy=setting)
        picks = cohorts.folder_slices(tmp_path, settings, 0, "main")
        assert {row.anatomy for row, *_ in picks} == {wanted}
