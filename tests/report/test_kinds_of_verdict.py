"""Constructed results with known effects: on the paper's patients, on others, and in folds."""

import csv
import json
import re

import pandas as pd
import pytest

from quietscan.files import write_csv, write_json
from quietscan.pipeline.studies import open_study
from quietscan.report.page.index import write_report
from tests.report.claimed import as_published, edit_records, judged, lay_out

OTHERS = "Mayo LDCT abdomen (its own low dose)"
SEEDS = range(5)
# Beside the published 1.8, 2.4 and 1.5 dB, whose thresholds are three quarters of that.
LEADS = {("redcnn", "n2n", "edcnn"): 3, ("wgan", "dugan", "iddpm"): 0.2}
LEADS["uformer", "litformer", "vimednet"] = 0.75 * 1.5
EXPECTED = {
    "convolutional": "supported",
    "generative": "contradicted",
    "contextual": "inconclusive",
}


@pytest.fixture
def layout(_in_an_empty_folder):
    """DenoMamba leads by LEADS, give or take, on AAPM and on the external test set."""
    lay_out()
    layout = as_published("denomamba", SEEDS, only="same/25")
    ours = pd.read_csv(layout.records("denomamba-25"), dtype={"patient": str})
    for models, lead in LEADS.items():
        for model in models:
            noise = 0.01 * (ours["patient"].astype(int) - 7) + 0.01 * (ours["seed"] - 2)
            ours.assign(psnr=ours["psnr"] - lead + noise).to_csv(
                layout.records(f"{model}-25"), index=False
            )
    for file in layout.records("any").parent.glob("*.csv"):
        lines = pd.read_csv(file, dtype={"patient": str}).assign(set="external", source=OTHERS)
        write_json(layout.external.facts(file.stem), {"evaluation": {"data": "d"}})
        lines.to_csv(layout.external.records(file.stem), index=False)
    write_json(layout.external.facts("input"), {"evaluation": {"data": "d"}})
    return layout


def test_the_page_shows_each_verdict_of_both_kinds(layout, monkeypatch):
    study = open_study(layout, "denomamba")
    for name, nothing in (("TABLES", {}), ("FIGURES", {}), ("scenes", tuple)):
        monkeypatch.setattr(study, name, nothing)
    write_report([study])
    with (layout.reports / "claims.csv").open(encoding="utf-8") as file:
        lines = {line["id"]: line for line in csv.DictReader(file)}
    page = (layout.reports / "index.html").read_text("utf-8")
    for rivals, verdict in EXPECTED.items():
        [card] = (c for c in page.split("<article") if f'claim-{rivals}-25">\n' in c)
        card = card.partition("</article>")[0]
        assert lines[f"{rivals}-25.psnr"]["claim"] in card
        assert card.count("our reading of the channel scan") == 1
        for suffix, kind in (("", "reproduction"), (".external", "replication")):
            line = lines[f"{rivals}-25.psnr{suffix}"]
            assert (line["verdict"], line["kind"]) == (verdict, kind)
            assert re.search(rf"By {kind}.*\n.*PSNR.*\n.*\n.*\n.*>{verdict}</b>", card)
            count = sum((n["verdict"], n["kind"]) == (verdict, kind) for n in lines.values())
            assert re.search(rf"{verdict} \([^)]*\b{count} by {kind}", page)
    assert "<code>make repro SCALE=paper CLAIMS=denomamba/best-10</code>" in page


@pytest.mark.parametrize("stale", [{"weights": {"0": "older"}}, {"data": "older"}])
def test_external_scores_of_other_weights_or_images_are_not_used(layout, stale):
    file = layout.external.facts("n2n-25")
    write_json(file, {"evaluation": json.loads(file.read_text())["evaluation"] | stale})
    found = judged(layout)
    assert found["best-25.psnr.external"].verdict == "not run yet"
    assert found["best-25.psnr"].kind and found["generative-25.psnr.external"].kind


def test_patients_of_one_fold_do_not_count_as_independent(layout):
    def by_fold(lines):
        return lines.assign(psnr=lines["psnr"] + 0.3 * (lines["patient"].astype(int) // 3 - 2))

    edit_records(layout, "denomamba-25", by_fold)
    alone = judged(layout)["convolutional-25.psnr"]
    for fold, name in enumerate(["main-25", *(f"main-25/fold-{n}" for n in range(2, 6))]):
        patients = [{"patient": f"{3 * fold + n:03}"} for n in range(3)]
        write_csv(layout.splits / "test" / f"{name}.csv", ["patient"], patients)
    pooled = judged(layout)["convolutional-25.psnr"]
    assert (pooled.ours, pooled.units) == (alone.ours, "15") and "overlapping folds" in pooled.test
    assert float(pooled.high) - float(pooled.low) > 2 * (float(alone.high) - float(alone.low))
