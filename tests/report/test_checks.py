import csv
import io
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import wilcoxon

from quietscan.data.layout import Layout
from quietscan.pipeline.studies import open_studies
from quietscan.report.claims.checks import Check, checks, worst_first
from quietscan.report.claims.files import as_csv
from quietscan.studies.ps3t.checks import signed_rank_levels
from tests.report.claimed import lay_out


@pytest.fixture(autouse=True)
def _project(_in_an_empty_folder):
    lay_out()


def all_checks():
    return checks(*open_studies(Layout("demo")))


def check(name):
    (found,) = (each for each in all_checks() if f"{each.study}/{each.id}" == name)
    return found


def edit(name, old, new):
    path = Path("data/published", name)
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_what_the_papers_print_differently_is_found():
    lines = {
        f"{x['study']}/{x['id']}": x
        for x in csv.DictReader(io.StringIO(as_csv(Check, all_checks())))
    }
    for name, outcome, words in (
        ("denomamba/rmse-psnr", "differs", "9.96 to 28.42 times"),
        ("denomamba/overall.psnr", "agrees", "1.6 dB"),
        ("ps3t/rmse-psnr", "agrees", "0.95 to 1.03 times"),
        ("ps3t/loss-tables", "differs", "0.1750 in Table 9 and 0.2110 in Table 10"),
        ("ps3t/loss-reduction.loss", "agrees", "82.0"),
        ("ossmdnet/tables-1-4", "differs", "0.8553 in Table 1 and 0.8555 in Table 4"),
        ("ossmdnet/best-remote-25.ssim", "differs", "-0.00110 against Restormer"),
        ("ossmdnet/best-natural-25.psnr", "within rounding", "mcmaster"),
        ("ossmdnet/whu-rs19-25-drunet.psnr", "within rounding", "0.110"),
    ):
        assert lines[name]["outcome"] == outcome, name
        assert words in lines[name]["found"]


@pytest.mark.parametrize(
    ("name", "table", "old", "new", "outcome"),
    [
        ("ossmdnet/tables-1-4", "table4", "0.8555", "0.8553", "agrees"),
        ("ossmdnet/best-remote-25.ssim", "table2", "0.8850", "0.8830", "agrees"),
        ("ossmdnet/cbsd68-25-dncnn.psnr", "table1", "30.46", "30.40", "differs"),
        ("ps3t/rmse-psnr", "table2", "0.0358", "0.3580", "differs"),
        ("ps3t/splits", "table1", "69", "68", "differs"),
        ("ps3t/full-model", "table8", "42.40", "42.41", "differs"),
        ("denomamba/full-model", "table6", "42.41", "42.42", "differs"),
        ("denomamba/best-25.psnr", "table1", "41.73", "43.73", "differs"),
    ],
)
def test_an_outcome_follows_the_cells(name, table, old, new, outcome):
    assert check(name).outcome != outcome
    edit(f"{name.partition('/')[0]}/{table}.csv", old, new)
    assert check(name).outcome == outcome


def test_a_finding_is_one_sentence_that_says_which_way_the_cells_go():
    found = {f"{each.study}/{each.id}": (each.kind, each.finding) for each in all_checks()}
    for name, kind, words in (
        (
            "denomamba/piglet-prefers-25.rmse",
            "reversed",
            "DenoMamba's RMSE is 0.120% worse in Table 3 (trained at 25%) than in Table 3 (trained",
        ),
        ("denomamba/shift-direction.psnr", "reversed", "lead in PSNR is 0.052 dB smaller in Table"),
        ("ossmdnet/best-remote-25.ssim", "reversed", "0.00110 worse than that of Restormer in"),
        ("ossmdnet/best-natural-25.psnr", "tie", "PSNR is no better than that of MambaIR in"),
        (
            "denomamba/convolutional-piglet.rmse",
            "number",
            "In Table 3, the RMSE gain over RED-CNN, N2N and EDCNN is 3.600%, not the text's 3.5%.",
        ),
        ("ps3t/modules", "order", "opposite orders"),
    ):
        assert found[name][0] == kind and words in found[name][1], name


def test_a_size_is_a_share_of_the_figure_that_is_off_and_a_reversal_has_none():
    assert float(check("denomamba/convolutional-piglet.rmse").size) == pytest.approx(1 / 35, 0.01)
    assert round(1 + float(check("ossmdnet/headline-mean").size)) == 0.14 / 0.07
    assert all(bool(each.size) == (each.kind == "number") for each in all_checks())
    own = worst_first(each for each in all_checks() if each.study == "denomamba")
    kinds = ["number"] * 2 + ["reversed"] * 2 + ["number"] * 2 + ["wording"]
    assert [each.kind for each in own[:7]] == kinds
    edit("ossmdnet/table1.csv", "30.46", "31.46")
    assert check("ossmdnet/cbsd68-25-dncnn.psnr").kind == "reversed"


def test_the_attainable_p_values_are_scipys():
    ways = [{"method": "exact"}, {"method": "approx"}, {"method": "approx", "correction": True}]
    signs = np.random.default_rng(0).choice([-1, 1], (20, 15), p=[0.25, 0.75])
    for way, levels in zip(ways, signed_rank_levels(15).values(), strict=True):
        for differences in signs * np.arange(1, 16):
            rank_sum, p = wilcoxon(differences, **way)
            assert rank_sum == 60 or levels[int(rank_sum)] == pytest.approx(p)
