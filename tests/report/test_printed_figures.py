"""A figure that the report calls printed is one that the paper prints."""

import re

import pytest

from quietscan.data.layout import Layout
from quietscan.pipeline.studies import open_studies
from quietscan.report.claims.findings import findings
from tests.report.claimed import lay_out
from tests.workspace import ROOT

PAPERS = ROOT.parent / "shared" / "papers"


@pytest.fixture
def found(_in_an_empty_folder):
    lay_out()
    return findings(*open_studies(Layout("demo")))


def test_our_difference_of_two_printed_scores_is_called_derived(found):
    how = {f.id: (f.published, f.published_as) for f in found if f.study == "ps3t"}
    assert how["full-loss-gain.psnr"] == ("0.60", "derived")
    assert how["state-space-gain.ssim"] == ("0.0180", "derived")
    assert how["score-abdomen.psnr"] == ("42.40", "printed")


@pytest.mark.skipif(not PAPERS.is_dir(), reason="needs the papers' text")
def test_every_printed_figure_is_in_its_paper(found):
    printed = [finding for finding in found if finding.published_as == "printed"]
    assert len(printed) > 80
    for finding in printed:
        text = (PAPERS / f"{finding.study}.txt").read_text("utf-8")
        in_ms = [f"{1000 * float(finding.published):g}"] * (finding.unit == "s")
        assert {finding.published, *in_ms} & {*re.findall(r"\d+(?:\.\d+)?", text)}, finding.id
