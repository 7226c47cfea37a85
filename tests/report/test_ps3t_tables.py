import csv
import io
import shutil

import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from quietscan.errors import QuietscanError
from quietscan.report.formats import latex, markdown, tidy
from quietscan.studies.ps3t.study import TABLES
from tests.report.constructed_ps3t import Sinograms, usual


@pytest.fixture
def project():
    return usual()


class Shown:
    """A table as its readers get it."""

    def __init__(self, project, name):
        table = project.study().table(name)
        self.text, self.tex = markdown.render(table), latex.render(table)
        self.lines = list(csv.DictReader(io.StringIO(tidy.render(table))))

    def cells(self, quantity, field="value", by="run", **where):
        found = [c for c in self.lines if (where | {"quantity": quantity}).items() <= c.items()]
        assert len({cell[by] for cell in found}) == len(found)
        return {cell[by]: cell[field] for cell in found}

    def interval(self, quantity, run, **where):
        return [float(self.cells(quantity, f, **where)[run]) for f in ("value", "low", "high")]


def test_table_1_counts_patients_by_origin_and_says_what_is_gated(project):
    shown = Shown(project, 1)
    made = {"abdomen": "14", "chest": "13", "head": "0", "combined": "27"}
    assert shown.cells("total", origin="synthetic") == made
    assert shown.cells("train", origin="synthetic")["combined"] == "10"
    assert shown.cells("test_slices", origin="synthetic")["abdomen"] == "10"
    assert shown.cells("test", origin="real")["combined"] == "1"
    assert shown.cells("published_train")["head"] == "69"
    assert "data/scans/head" in shown.text and "Sinograms: projected from images." in shown.text


def test_intervals_are_students_over_slices_and_over_patients_of_one_origin(project):
    shown, records = Shown(project, 4), pd.read_csv(project.own.records("drl"))
    own = records.query("set == 'chest' and origin == 'synthetic'")
    for suffix, values in (("", own), ("_per_patient", own.groupby("patient").mean(True))):
        for metric in ("psnr", "rmse_hu"):
            expected = [
                values[metric].mean(),
                *ttest_1samp(values[metric], 0).confidence_interval(),
            ]
            found = shown.interval(metric + suffix, "drl", origin="synthetic")
            assert found == pytest.approx(expected, abs=0.0051)
    assert shown.cells("psnr_per_patient", "low", origin="real")["drl"] == ""
    assert shown.cells("psnr", "flag", origin="real")["sadiff"] == "best"
    assert list(shown.cells("psnr", origin="real")) == [
        "input",
        "drl",
        "sadiff",
        "gedformer",
        "ps3t",
    ]
    assert shown.interval("published_psnr", "ps3t") == [36.10, 35.10, 37.10]
    assert shown.cells("seconds")["ps3t"] == "0.012" and "Test CPU 9" in shown.text
    assert "Chest at 10% dose" in shown.text


def test_seeds_that_disagree_widen_the_interval(project):
    project.network("drl", 1, seeds=(0, 1, 2))
    project.network("ps3t", lambda _, seed: 2 * seed - 1, seeds=(0, 1, 2))
    shown = Shown(project, 2)
    steady, shaky = (shown.interval("psnr_per_patient", run) for run in ("drl", "ps3t"))
    assert shaky[0] == pytest.approx(steady[0], abs=0.03)
    training = ttest_1samp([-1, 1, 3], 0).confidence_interval().high - 1
    assert (shaky[2] - shaky[0]) ** 2 == pytest.approx(
        (steady[2] - steady[0]) ** 2 + training**2, 0.02
    )
    assert "trained with 3 seeds" in shown.text


def test_wilcoxon_tests_are_by_patient_and_too_few_is_said(project):
    seven, six = Shown(project, 5), Shown(project, 7)
    assert set(seven.cells("psnr_raw_p_per_patient").values()) == {f"{2 / 2**7:.3g}"}
    assert set(seven.cells("psnr_p_per_patient").values()) == {f"{3 * 2 / 2**7:.3g}"}
    gaps = {run: round(float(v)) for run, v in seven.cells("psnr_gap_per_patient").items()}
    assert gaps == {"drl": 2, "sadiff": -1, "gedformer": 1}
    assert seven.cells("published_ssim_p") == {
        "drl": "<0.001",
        "sadiff": "0.008",
        "gedformer": "0.028",
    }
    assert six.cells("psnr_raw_p_per_patient", "flag", origin="synthetic")["drl"] == "significant"
    assert not six.cells("psnr_p_per_patient") and "3 comparisons with fewer than 7" in six.text
    assert not six.cells("psnr_raw_p_per_patient", origin="real") and "There is 1," in six.text


@pytest.mark.parametrize("number", [3, 6, 8])
def test_a_gated_anatomy_says_what_to_do_and_has_only_published_numbers(project, number):
    shown = Shown(project, number)
    assert (
        "on request" in shown.text and "doi.org" in shown.text and "data/scans/head" in shown.text
    )
    head = [cell["quantity"] for cell in shown.lines if cell["scored_on"] == "head"]
    assert head and all(quantity.startswith("published_") for quantity in head)


def test_marks_follow_the_model_and_the_sections_own_scores(project):
    project.network("sadiff", lambda anatomy, _: -1 if anatomy == "chest" else 1)
    marks = Shown(project, 2).cells("psnr", "marks")
    assert [marks[run] for run in ("input", "drl")] == ["", "reduced network"]
    assert marks["sadiff"] == marks["ps3t"] == "our reading; reduced network"
    assert (
        Shown(project, 4).cells("psnr", "marks", origin="real")["sadiff"].endswith("under-trained")
    )


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        (
            "Mayo LDCT abdomen (its own low dose) (scanner's projections)",
            ": fewer than 15 patients",
        ),
        (
            "Mayo LDCT abdomen (projected from images)",
            ": the paper's data are Mayo LDCT abdomen (scanner",
        ),
        ("phantoms (scanner's projections)", ": the images scored are not"),
    ],
)
def test_the_source_of_the_sinograms_is_named_and_bears_on_comparing(source, ending):
    text = Shown(Sinograms("paper", {"abdomen": [("real", source, 2)]}), 2).text
    assert f"Sinograms: {source.rpartition('(')[2][:-1]}." in text
    assert f"not comparable{ending}" in text
    assert ("stand-in" in text) == source.startswith("phantoms")


def test_ablations_have_their_own_table_and_an_added_run_joins_the_methods(project):
    project.network("my_net", 5, "redcnn")
    ablations = Shown(project, 8)
    assert list(ablations.cells("psnr_per_patient", scored_on="abdomen")) == [
        "input",
        "vit",
        "ps3t",
    ]
    assert ablations.cells("published_ssim", scored_on="chest")["vit"] == "0.7210"
    assert Shown(project, 2).cells("psnr", "flag")["my_net"] == "best"
    assert ["my_net" in Shown(project, n).cells("steps") for n in (9, 10)] == [True, False]
    with pytest.raises(QuietscanError, match="no measurements of my_net"):
        Shown(project, "quality")


def test_short_trainings_are_set_side_by_side_by_share_and_not_as_epochs(project):
    project.network("drl", 1, curves=[{5: 9.0, 10: 8.0}], steps=10, curve_points=2)
    shown = Shown(project, 9)
    assert shown.cells("loss_drl", by="method") == {"50%": "9.00", "100%": "8.00"}
    assert list(shown.cells("loss_ps3t", by="method")) == ["25%", "50%", "75%", "100%"]
    assert shown.cells("epochs")["ps3t"] == "9.0" and "no ranking" in shown.text
    assert shown.cells("published_loss_ps3t", by="method")["50"] == "0.0128"


def test_trainings_in_epochs_show_the_papers_epochs_and_an_early_stop():
    project = Sinograms("paper")
    curves = [
        {-(-21 * e // 2): 100.0 - e + up for e in range(1, last)} for up, last in ((0, 13), (2, 51))
    ]
    project.network("ps3t", 1, None, (0, 1), curves, 21, steps=None, epochs=50, curve_points=50)
    shown = Shown(project, 10)
    expected = {"1": "100.00", "5": "96.00", "10": "91.00", "12": "89.00"}
    assert shown.cells("loss_ps3t", by="method") == expected
    assert shown.cells("loss_ps3t", "sd", by="method")["5"] == "1.41"


def test_quality_is_ranked_within_a_study_and_keeps_each_studys_marks(project):
    shown = Shown(project, "quality")
    first, second = ({"study": study} for study in ("denomamba", "ps3t"))
    assert shown.cells("d_prime", "flag", **first) == {"input": "best", "redcnn-25": ""}
    assert shown.cells("d_prime", "flag", **second)["sadiff"] == "best"
    assert "vit" not in shown.cells("d_prime", **second)
    assert "under-trained" in shown.cells("d_prime", "marks", **first)["redcnn-25"]
    bounds = ttest_1samp([1.4, 1.5, 1.6], 0).confidence_interval()
    assert shown.interval("d_prime", "sadiff", **second) == pytest.approx(
        [1.5, *bounds], abs=0.0051
    )
    assert shown.interval("d_prime_gain", "drl") == [-0.5] * 3
    expected = {"noise_sd": "10.00", "nps_peak": "0.250", "f50_bone": "0.500", "bias_soft": "2.0"}
    assert {key: shown.cells(key, **second)["drl"] for key in expected} == expected


def test_every_table_builds_without_networks_and_from_tracked_files_alone(project):
    project.params["runs"] = {}
    project.save_params()
    project.quality({"ps3t": {"input": 1}}, {"denomamba": "its images are too narrow"})
    shutil.rmtree(project.layout.data)
    shown = {name: Shown(project, name) for name in TABLES}
    assert all(table.lines or "No tests" in table.text for table in shown.values())
    assert not any("(U+" in table.tex for table in shown.values())
    assert "Not measured: its images are too narrow." in shown["quality"].text
