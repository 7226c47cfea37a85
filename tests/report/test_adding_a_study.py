import csv
import re
import shutil

import numpy as np

import quietscan.studies
from quietscan.data.stack import Slice, Stack
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.schema import Method
from quietscan.pipeline import params
from quietscan.pipeline.recipes import read_recipe
from quietscan.pipeline.schema import Params
from tests.report.claimed import edit_params
from tests.report.constructed import PARAMS, ROOT
from tests.report.new_study import add_study
from tests.report.ossmdnet_results import stage


def test_the_documented_study_gives_a_table_a_figure_a_claim_and_a_page(tmp_path, monkeypatch):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    add_study(tmp_path)
    monkeypatch.setattr(quietscan.studies, "__path__", [str(tmp_path / "src/quietscan/studies")])
    edit_params(lambda p: p.update(scale="smoke", studies=["halfdose"]))
    assert Params(**params.document()).sets_of("halfdose") == {"main-50": "sets"}
    assert read_recipe("redcnn-half", "smoke").network == {"width": 4}

    layout, random = params.layout("halfdose"), np.random.default_rng(0)
    about = {"split": "test", "origin": "synthetic", "source": "phantoms", "anatomy": "chest"}
    about |= {"slice": 0, "height": 32, "width": 32, "pixel_mm": 1}
    full, folder = np.rint(random.normal(0, 100, (32, 32))), layout.pairs("test", "main-50")
    pairs = [
        (Slice(patient=p, **about), [full, full + random.normal(0, 9, (32, 32))]) for p in "ab"
    ]
    Stack.write(folder, ["full", "low"], pairs)
    for run, model, denoise in (
        ("input", "input", lambda lows, *_: lows),
        ("redcnn-half", "redcnn", lambda lows, *_: [(low + full) / 2 for low in lows]),
    ):
        evaluate(Method(run=run, model=model), {0: denoise}, [Stack(folder)], layout)
    stage("render", "halfdose")
    stage("report")

    page = (layout.reports / "index.html").read_text("utf-8")
    assert (
        "Table 1: Denoising at half dose" in page
        and "44.70" in page
        and "halfdose/figure1.png" in page
    )
    assert (layout.data / "rendered/halfdose.json").exists()
    [claim] = csv.DictReader((layout.reports / "claims.csv").read_text("utf-8").splitlines())
    # Half the error is 6.02 dB.
    assert (claim["published"], claim["ours"][:4], claim["verdict"]) == (
        "3.5",
        "6.02",
        "not run yet",
    )


def test_no_study_is_named_in_the_code_that_serves_all_studies_or_in_another_study():
    package = ROOT / "src/quietscan"
    for study in PARAMS["studies"]:
        folders = ["report", "evaluation", "pipeline/audit"]
        folders += [f"studies/{other}" for other in PARAMS["studies"] if other != study]
        files = [file for folder in folders for file in (package / folder).rglob("*.py")]
        assert [f for f in files if re.search(study, f.read_text("utf-8"), re.IGNORECASE)] == []
