import csv
import re

import pytest

from tests.report.constructed import ROOT

PAPER = ROOT.parent / "shared" / "papers" / "ps3t.txt"
ANATOMIES = ["abdomen", "head", "chest"]  # the order of Tables 2-4, of 5-7 and of Table 8's panels
METRICS = ["ssim", "psnr", "rmse"]
KEYS = {
    "LDCT": "input",
    "Baseline ViT": "vit",
    "PS³ (no T)": "no-transformer",
    "PT (no S³)": "no-state-space",
    "L_MSE (PS3T)": "mse-only",
    "L_recon (PS3T)": "ps3t",
    "PS³T (Proposed)": "ps3t",
}
pytestmark = pytest.mark.skipif(not PAPER.is_file(), reason="the paper is not beside the project")


def printed(number):
    body = re.search(rf"^Table {number}\. .*\n\n((?:.+\n)+)", PAPER.read_text("utf-8"), re.M)[1]
    plain = re.sub(r"\\math[a-z]+|[${}]", "", body).replace("^3", "³")
    return [[" ".join(cell.split()) for cell in line.split("\t")] for line in plain.splitlines()]


def kept(number):
    with (ROOT / f"data/published/ps3t/table{number}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_split_is_as_printed():
    fields = ["label", "total", "train", "val", "test"]
    assert [[line[name] for name in fields] for line in kept(1)] == printed(1)[1:]


@pytest.mark.parametrize("number", range(2, 8))
def test_means_intervals_and_p_values_are_as_printed(number):
    head, *rows = printed(number)
    cell = "{{{0}}} [{{{0}_low}}, {{{0}_high}}]" if number < 5 else "{{{0}_p}}"
    cells = ["{label}", *(cell.format(name.lower()) for name in head[1:])]
    assert [[cell.format(**line) for cell in cells] for line in kept(number)] == rows
    assert {line["scored_on"] for line in kept(number)} == {ANATOMIES[(number - 2) % 3]}


def test_the_ablations_are_as_printed():
    cells = {(line["scored_on"], line["label"]): [line[m] for m in METRICS] for line in kept(8)}
    rows = printed(8)[2:]
    assert [[row[0], *(v for a in ANATOMIES for v in cells[a, row[0]])] for row in rows] == rows
    assert len(kept(8)) == 3 * len(rows)


@pytest.mark.parametrize("number", [9, 10])
def test_the_losses_are_as_printed(number):
    head, *rows = printed(number)
    cells = [(row[0], *pair) for row in rows for pair in zip(head[1:], row[1:], strict=True)]
    assert [(line["epoch"], line["label"], line["loss"]) for line in kept(number)] == cells


def test_each_row_has_the_key_of_its_run():
    for line in (line for number in range(2, 11) for line in kept(number)):
        label = line["label"].removeprefix("PS³T vs. ").replace("(No ", "(no ")
        assert line["key"] == KEYS.get(label, label.lower())
