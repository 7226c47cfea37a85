import csv
import io
import json
import math
import os
import statistics
import subprocess
import sys

import numpy as np
import pytest

from quietscan.data.stack import Slice, Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.schema import Method
from quietscan.report.formats import markdown, tidy
from tests.report.constructed import ROOT, Project


@pytest.fixture
def project():
    project = Project()
    project.add("nlmeans-25", 1, "nlmeans", data=None)
    project.add("redcnn-25", 2)
    project.add("denomamba-25", 3, "denomamba")
    return project


class Shown:
    """A table as its readers get it."""

    def __init__(self, project, number):
        table = project.study().table(number)
        self.text = markdown.render(table)
        self.lines = list(csv.DictReader(io.StringIO(tidy.render(table))))

    def field(self, name, quantity="psnr", origin="real", by="run", **where):
        where |= {"quantity": quantity, "origin": origin}
        return {line[by]: line[name] for line in self.lines if where.items() <= line.items()}


def recorded(project, run, metric, origin, name="main-25"):
    with project.layout.records(run).open() as file:
        lines = [r for r in csv.DictReader(file) if (r["set"], r["origin"]) == (name, origin)]
    return [float(line[metric]) for line in lines]


def test_cells_are_the_records_mean_and_deviation_by_origin(project):
    shown = Shown(project, 1)
    factors = {"psnr": 1, "ssim": 100, "rmse": 100, "psnr_bench": 1, "ssim_bench": 100}
    for origin in ("real", "synthetic"):
        for metric, factor in (factors | {"rmse_hu": 1, "psnr_soft": 1}).items():
            values = [factor * v for v in recorded(project, "redcnn-25", metric, origin)]
            for name, summary in (("value", statistics.mean), ("sd", statistics.stdev)):
                cell = float(shown.field(name, metric, origin)["redcnn-25"])
                assert cell == pytest.approx(summary(values), abs=0.0051)
            flags = shown.field("flag", metric, origin)
            assert [run for run in flags if flags[run]] == ["denomamba-25"]
    assert (
        "LIDC-IDRI-0001, a stand-in for the paper's AAPM data. 2 slices of 1 patient." in shown.text
    )
    assert "phantoms, a stand-in for the paper's AAPM data. 28 slices of 14 patients." in shown.text


def test_the_evaluators_own_files_are_read_and_agree_with_its_summary():
    project = Project()
    project.add("redcnn-25", 0)
    about = {"split": "test", "origin": "real", "source": "own scans", "anatomy": "chest"}
    about |= {"patient": "NA", "height": 24, "width": 32, "pixel_mm": 1}
    full, folder = project.image, project.layout.pairs("test", "main-25")
    pairs = [(Slice(slice=i, **about), [full, full + 0.1 * i * np.flip(full)]) for i in (1, 2, 3)]
    Stack.write(folder, ["full", "low"], pairs)
    for method, denoise in (
        (Method(run="input", model="input"), lambda low, *_: low),
        (Method(run="redcnn-25", model="redcnn"), lambda lows, *_: [(lows[0] + full) / 2]),
    ):
        evaluate(method, {0: denoise}, [Stack(folder)], project.layout)
    summary = json.loads(project.layout.metrics("redcnn-25").read_text())["seeds"]["0"]
    psnr, shown = summary["test/main-25"]["real"]["psnr"], Shown(project, 1)
    cell = [shown.field(name)["redcnn-25"] for name in ("value", "sd", "images", "flag")]
    assert cell == [f"{psnr['mean']:.2f}", f"{psnr['sd']:.2f}", "3", "best"]
    assert len(project.study().figure(3).axes.images) == 6


def test_seeds_are_averaged_and_do_not_count_as_images(project):
    project.add("redcnn-25", lambda name, origin, seed: 10 * seed, seeds=(0, 1))
    shown = Shown(project, 1)
    values = shown.field("value", origin="synthetic")
    assert float(values["redcnn-25"]) - float(values["input"]) == pytest.approx(5, abs=0.05)
    assert float(shown.field("sd", origin="synthetic")["redcnn-25"]) < 1
    assert "Tests per slice (n = 28)" in shown.text


def test_rows_follow_params_and_a_users_model_keeps_its_name(project):
    project.add("<b>x</b>-25", 4, "mine", notes=["a|b"], paper_size=True)
    project.add("stale-25", 9)
    project.add("redcnn-10", 2, data="main-10")
    del project.params["runs"]["stale-25"]
    project.save_params()
    project.layout.metrics("redcnn-10").unlink()
    shown = Shown(project, 1)
    assert list(shown.field("method").values()) == [
        *("Low-dose input", "NL-means", "RED-CNN", "DenoMamba", "<b>x</b>")
    ]
    assert r"- &lt;b&gt;x&lt;/b&gt;: a\|b" in shown.text
    assert shown.field("value", "published_psnr") == {"redcnn-25": "41.02", "denomamba-25": "42.69"}
    with pytest.raises(QuietscanError, match=r"redcnn-10\.json is missing"):
        Shown(project, 2)


def test_records_of_other_images_or_another_format_are_refused(project):
    records = project.layout.records("redcnn-25")
    head, _, *rest = records.read_text().splitlines(keepends=True)
    records.write_text("".join([head, *rest]))
    with pytest.raises(QuietscanError, match=r"redcnn-25\.csv and .* different real images"):
        Shown(project, 1)
    project.add("redcnn-25", 2, format=2)
    with pytest.raises(QuietscanError, match="another format"):
        Shown(project, 1)


def test_marks(project):
    project.add("n2n-25", 2, "n2n", paper_size=True)
    project.add("vimednet-25", 2, "vimednet")
    assert Shown(project, 1).field("marks") == {
        "input": "",
        "nlmeans-25": "",
        "redcnn-25": "reduced network",
        "denomamba-25": "our reading of the channel scan; damped fusion; reduced network",
        "n2n-25": "our reading",
        "vimednet-25": "our reading; reduced network",
    }


def test_under_trained_is_judged_at_the_training_dose_within_each_origin(project):
    project.add(
        "wgan-25", lambda name, origin, seed: -1 if (name, origin) == ("main-25", "real") else 1
    )
    project.add("iddpm-25", lambda name, origin, seed: 1 if name == "main-25" else -1)
    project.add("dugan-25", math.nan)
    project.add("nlmeans-25", -1, "nlmeans", data=None)
    for number in (1, 4):
        shown = Shown(project, number)
        for origin, expected in (("real", {"wgan-25", "dugan-25"}), ("synthetic", {"dugan-25"})):
            marks = shown.field("marks", origin=origin)
            assert {run for run in marks if "under-trained" in marks[run]} == expected
        assert "WGAN ‡ (under-trained)" in shown.text


def test_patients_are_tested_with_holm_and_too_few_are_said_not_starred(project):
    shown = Shown(project, 1)
    # Fourteen patients all favour DenoMamba, in each of three comparisons.
    p = shown.field("value", "psnr_p_per_patient", "synthetic")
    assert [float(v) for v in p.values()] == pytest.approx([3 * 2 / 2**14] * 3, rel=0.01)
    gap = shown.field("value", "psnr_gap_per_patient", "synthetic")["nlmeans-25"]
    assert float(gap) == pytest.approx(2, abs=0.05)
    starred = {(x["origin"], x["quantity"][-7:]) for x in shown.lines if x["flag"] == "significant"}
    assert starred == {("synthetic", "patient")}
    assert len(shown.field("value", "psnr_p_per_slice", "synthetic")) == 3
    assert "too few patients. There is 1," in shown.text


def test_an_equal_method_earns_no_star(project):
    project.add("redcnn-25", 3)
    assert Shown(project, 1).field("flag", "psnr_p_per_patient", "synthetic")["redcnn-25"] == ""


@pytest.mark.parametrize(
    ("scale", "source", "dose", "caveat"),
    [
        ("paper", "own scans", 0.25, "list it under papers"),
        ("paper", "LIDC-IDRI-0001", 0.25, "the images scored are not AAPM 2016."),
        ("paper", "AAPM 2016", 0.5, "sets.main-25.dose is not the paper's 0.25."),
        ("demo", "AAPM 2016", 0.25, "a run at demo scale passes no judgement."),
    ],
)
def test_published_numbers_come_with_the_reason_not_to_compare(scale, source, dose, caveat):
    project = Project(scale, main=[("real", source, 2)])
    project.params["sets"]["main-25"]["dose"] = dose
    project.save_params()
    text = Shown(project, 1).text
    assert caveat in text.partition("not comparable: ")[2]
    assert f"## {dose:.0%} dose" in text
    assert ("stand-in" in text) == source.startswith("LIDC")


def test_every_network_with_the_fusion_module_is_marked(project):
    for run in ("ablation-full", "no-cfm", "no-channel", "vit-patch"):
        project.add(run, 1, "denomamba", score="val")
    project.add("released", 1, "denomamba_released", score="val")
    five, six = Shown(project, 5), Shown(project, 6)
    marks = five.field("marks") | six.field("marks")
    assert {run for run in marks if "damped fusion" not in marks[run]} == {"input", "no-cfm"}
    assert "a lower learning rate on two layers, which no baseline gets" in six.text


def test_cross_dose_table_crosses_the_doses_and_has_the_conditioned_row(project):
    project.add("denomamba-10", 3, "denomamba", "main-10")
    project.add("denomamba-mixed", 4, "denomamba", "main-mixed")
    shown = Shown(project, 4)
    for trained, scored, published in (("25", "10", "38.04"), ("10", "25", "39.72")):
        run, where = f"denomamba-{trained}", {"trained_on": f"main-{trained}"}
        values = shown.field("value", **where)
        assert list(values)[-2:] == [run, "denomamba-mixed"]
        expected = statistics.mean(recorded(project, run, "psnr", "real", f"main-{scored}"))
        assert float(values[run]) == pytest.approx(expected, abs=0.0051)
        assert shown.field("value", "published_psnr", **where)[run] == published
    assert "dose-conditioned" not in Shown(project, 1).text


def test_piglet_is_a_named_stand_in_or_said_to_be_missing(project):
    assert "phantoms, a stand-in for the paper's Piglet data" in Shown(project, 3).text
    gated = Project(piglet=())
    gated.add("redcnn-25", 2)
    shown = Shown(gated, 3)
    assert "data/scans/piglet" in shown.text
    assert [line["value"] for line in shown.lines] == ["38.37", "96.65", "32.76"]


def test_ablations_show_the_listed_runs_with_their_costs(project):
    runs = ["ablation-full", "vit-patch", "no-channel", "released", "stages-3", "width-56", "mine"]
    for i, run in enumerate(runs):
        project.add(
            run, 5 if run == "width-56" else 3 - i / 4, "denomamba", score="val", parameters=100 + i
        )
    five, six, seven = (Shown(project, number) for number in (5, 6, 7))
    assert five.field("value", "seconds") == {"vit-patch": "0.046", "ablation-full": "0.046"}
    assert five.field("value", "published_seconds") == {
        "vit-patch": "0.22",
        "ablation-full": "0.15",
    }
    assert "Test CPU 9" in five.text
    assert {line["split"] for shown in (five, six, seven) for line in shown.lines} == {"val"}
    assert six.field("value", "parameters") == {
        "no-channel": "102",
        "released": "103",
        "mine": "106",
        "ablation-full": "100",
    }
    assert "channel scan" not in six.field("marks")["no-channel"]
    assert seven.field("value", "published_psnr", by="method") == {
        "K = 3": "42.30",
        "K = 4": "42.41",
        "C = 48": "42.41",
        "C = 56": "42.23",
        "E–D = 2": "42.41",
    }
    flags = seven.field("flag", by="method")
    assert [label for label in flags if flags[label]] == ["K = 4", "C = 56", "E–D = 2"]
    assert len(seven.field("value", "psnr_p_per_slice", "synthetic")) == 3


def test_a_run_that_is_scored_on_another_validation_set_is_no_ablation(project):
    for run in ("ablation-full", "mine"):
        project.add(run, 1, "denomamba", score="val")
    project.params["runs"]["mine"]["score"] = "val/main-10"
    project.save_params()
    records = project.layout.records("mine")
    records.write_text(records.read_text().replace("main-25", "main-10"))
    assert {row.run for row in project.study().table(6).rows} == {"input", "ablation-full"}


def test_a_table_without_its_runs_says_so(project):
    assert "No tests: they need ablation-full" in Shown(project, 7).text


@pytest.mark.slow
def test_named_parts_repeat_byte_for_byte_and_need_only_their_own_runs(project):
    project.add("redcnn-10", 2, data="main-10")
    project.layout.metrics("redcnn-10").unlink()
    code = f"import runpy; runpy.run_path({str(ROOT / 'stages/render.py')!r})['main']"

    def outputs(seed):
        command = [sys.executable, "-c", code + "('denomamba', 'table1', 'figure3')"]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        return {file.name: file.read_bytes() for file in project.layout.report.iterdir()}

    first = outputs("1")
    assert len(first) == 3 + 2 and not (project.layout.data / "rendered").exists()
    assert outputs("2") == first


def test_published_scans_with_their_own_low_dose_are_no_stand_in_and_not_simulated():
    sources = {"main": "AAPM 2016 (its own low dose)", "piglet": "Piglet (its own low dose)"}
    project = Project("paper", **{name: [("real", s, 2)] for name, s in sources.items()})
    text = Shown(project, 3).text
    assert "Piglet (its own low dose), the paper's Piglet data." in text
    assert "stand-in" not in text and "simulated" not in text
