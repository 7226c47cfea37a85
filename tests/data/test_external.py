"""The external test set, from cohorts of bodies that can be told apart by their content."""

import json
from pathlib import Path

import pandas as pd
from scipy.ndimage import zoom

from quietscan.data import cohorts
from quietscan.data.layout import Layout
from quietscan.data.real_pairs import PairedSeries, paired
from quietscan.data.stack import Stack
from tests.data.sources.project import project, run_stage, set_params  # noqa: F401
from tests.data.test_copies import MM, body, series

LAYOUT = Layout("paper", study="denomamba")


def prepare(monkeypatch, name, scans):
    monkeypatch.setattr(cohorts, "own_patients", lambda *_: scans)
    settings = cohorts.Cohort(
        shares={"train": 2, "val": 1, "test": 1},
        limits={"train": 8, "val": 4, "test": 4},
        anatomy="abdomen",
    )
    cohorts.write_cohort(LAYOUT.cohort(name), cohorts.folder_slices(Path(), settings, 0, name))


def with_low_dose(hu, **spacing):
    return paired([series(hu, **spacing)], {0.25: [series(hu + 0.4, **spacing)]}, "a patient")


def test_a_training_patient_is_left_out_under_another_name_and_reconstruction(project, monkeypatch):  # noqa: F811
    prepare(monkeypatch, "main", {f"a{n}": [PairedSeries.of(series(body(n)))] for n in range(4)})
    thicker = zoom((body(1)[::2] + body(1)[1::2]) / 2, (1, 0.75, 0.75))
    others = {f"b{n}": with_low_dose(body(n)) for n in (5, 6)}
    others["again"] = with_low_dose(thicker, pixel_mm=MM / 0.75, step_mm=4)
    others["full dose only"] = [PairedSeries.of(series(body(7)))]
    prepare(monkeypatch, "abdomen", others)
    set_params(project, **{"scales.paper.resize": 80})
    run_stage("prepare_external")

    pairs = Stack(LAYOUT.external.pairs("test", "external"))
    sizes = {row.patient: row.height for row in Stack(LAYOUT.cohort("abdomen")).slices}
    assert [sizes[row.patient] for row in pairs.slices] == [160] * 6  # the copy has 120 pixels
    assert {(r.split, r.dose, r.height, r.source) for r in pairs.slices} == {
        ("test", 0.25, 80, "own scans (its own low dose)")
    }
    facts = json.loads(LAYOUT.external.facts("input").read_text())["evaluation"]
    assert facts["patients_left_out"] == 1
    # Two draws of 8 HU, averaged over 2×2 pixels.
    assert 5 < pd.read_csv(LAYOUT.external.records("input"))["rmse_hu"].mean() < 6.5
