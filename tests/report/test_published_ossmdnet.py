import csv
import re

import pytest

from tests.report.constructed import ROOT

PAPER = ROOT.parent / "shared" / "papers" / "ossmdnet.txt"
pytestmark = pytest.mark.skipif(not PAPER.is_file(), reason="the paper is not beside the project")


def printed(number):
    body = re.search(rf"^Table {number}\. .*\n\n((?:.+\n)+)", PAPER.read_text("utf-8"), re.M)[1]
    return [line.split("\t") for line in body.splitlines()]


def stored(number):
    with (ROOT / f"data/published/ossmdnet/table{number}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("number", [1, 2, 5])
def test_scores_are_as_printed(number):
    methods, metrics, *body = printed(number)
    cells, name, sigma = {}, "", ""
    for row in body:
        name, sigma = row[0].lower() or name, row[1] or sigma
        for i in range(2, len(row)):
            cells[name, sigma, methods[i - i % 2], metrics[i].lower()] = row[i]
    lines = stored(number)
    assert len(cells) == 2 * len(lines)
    assert all(line["key"] == line["label"].lower() for line in lines)
    assert cells == {
        (line["scored_on"], line["sigma"], line["label"], metric): line[metric]
        for line in lines
        for metric in ("psnr", "ssim")
    }


def test_classification_is_as_printed():
    ours = [(line["label"], line["accuracy"] + "%", line["kappa"] + "%") for line in stored(3)]
    assert ours == list(zip(*printed(3), strict=True))[1:]


def test_variants_are_as_printed():
    assert [list(line.values())[3:] for line in stored(4)] == printed(4)[1:]
