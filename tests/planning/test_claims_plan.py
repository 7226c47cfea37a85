"""`plan` and `stages` on the project's own params.yaml, with nothing downloaded."""

import json
import shutil
import socket
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.errors import QuietscanError
from quietscan.files import write_json
from quietscan.pipeline import params
from quietscan.pipeline.claim_targets import stages_for
from quietscan.pipeline.jobs import current_jobs
from quietscan.pipeline.plan.costs import stage_hours
from quietscan.pipeline.recipes import read_repeats
from tests.report.claimed import as_published, edit_params
from tests.workspace import ROOT

TABLE_1 = [
    "redcnn",
    "n2n",
    "edcnn",
    "wgan",
    "dugan",
    "iddpm",
    "uformer",
    "litformer",
    "vimednet",
    "denomamba",
]
PHOTOS = ["dncnn", "drunet", "scunet", "restormer", "mambair", "ossmdnet"]
HEADLINE = [f"{model}-25" for model in TABLE_1] + ["drl", "sadiff", "gedformer", "ps3t"]
HEADLINE += [f"{model}-natural-25" for model in PHOTOS]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("plan is offline"))
    for name in ("params.yaml", "kept-edits.json", "tuned.json"):
        shutil.copy(ROOT / name, name)
    for name in ("data/published", "stages"):
        shutil.copytree(ROOT / name, name)


def quietscan(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False)


def planned(*claims, scale="paper"):
    done = quietscan("plan", "--scale", scale, "--json", *(f"--claims={c}" for c in claims))
    assert done.exit_code == 0
    found = json.loads(done.stdout)
    return found | {"claims": {f"{c['study']}/{c['id']}": c for c in found["claims"]}}


def test_the_headline_is_one_night_and_reaches_a_claim_of_each_paper():
    plan = planned("headline")
    assert plan["runs"] == HEADLINE
    assert not {"dota", "aid", "whu-rs19"} & set(plan["data_sets"])
    reached = {claim["study"] for claim in plan["claims"].values() if claim["reachable"]}
    assert reached == {"denomamba", "ps3t", "ossmdnet"}
    # The steps of benchmarks/gpu.py, in ms, by the papers' schedules.
    steps = 335.4 * 76_000 + 262.5 * 50_000 + (185 + 67 + 91 + 272) * 8_750
    assert steps / 3.6e6 < plan["training_hours"] < 1.05 * steps / 3.6e6
    assert 1 < plan["scoring_hours"] < 3
    assert plan["gpu_hours"] == pytest.approx(plan["training_hours"] + plan["scoring_hours"], 0.01)
    assert "H100" in plan["hours_from"][0] and not plan["runs_without_hours"]


def test_every_testable_claim_is_reachable_unless_its_data_are_gated():
    plan = planned()
    testable = [claim for claim in plan["claims"].values() if claim["testable"]]
    assert (len(plan["claims"]), len(testable)) == (192, 131)
    assert all(claim["reachable"] != bool(claim["gated"]) for claim in testable)
    assert {name for claim in testable for name in claim["gated"]} == {"piglet", "ldct-head"}
    assert plan["counts"]["reachable"] + plan["counts"]["need_gated_data"] == 131
    assert (
        f"{plan['counts']['reachable']} are reachable" in quietscan("plan", "--scale=paper").stdout
    )
    assert not plan["runs_without_hours"]
    assert not any(claim["reachable"] for claim in planned(scale="demo")["claims"].values())


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda p: p["scales"]["paper"]["sources"].pop("aapm"), "AAPM 2016 is not in `sources`"),
        (lambda p: p["runs"].pop("wgan-25"), "does not list the run wgan-25"),
        (
            lambda p: p["runs"]["n2n-25"].update(network={"width": 4}),
            "n2n-25 is not at the paper's",
        ),
        (
            lambda p: p["scales"]["paper"]["denomamba"]["training"].update(epochs=9),
            "not trained as",
        ),
        (lambda p: p["scales"]["paper"]["cohorts"]["main"]["limits"].update(train=9), "9 images"),
        (lambda p: p["scales"]["paper"].update(resize=64), "resize is not the paper's 256"),
    ],
)
def test_a_claim_that_is_out_of_reach_says_why(change, why):
    edit_params(change)
    claim = planned("best-25")["claims"]["denomamba/best-25.psnr"]
    assert not claim["reachable"] and why in claim["why"]


def test_patients_and_folds_decide_what_is_resolved_and_folds_multiply_the_hours():
    before = planned("best-25.psnr")
    [claim] = before["claims"].values()
    own, external = claim["verdicts"]
    assert (own["kind"], own["units"], external["units"]) == ("reproduction", 2, 50)
    assert external["resolves_at_best"] < claim["claimed"] == 0.96 < own["resolves_at_best"]
    assert external["resolves_at_best"] < external["resolves"] < 1.1
    # The paper's RMSE is in an unknown unit, so its lead says nothing of ours.
    assert planned("best-25.rmse")["claims"]["denomamba/best-25.rmse"]["claimed"] is None
    edit_params(lambda p: p["scales"]["paper"]["cohorts"]["main"].update(folds=5))
    after = planned("best-25.psnr")
    [pooled, _] = after["claims"]["denomamba/best-25.psnr"]["verdicts"]
    assert pooled["units"] == 10 and pooled["resolves"] < own["resolves"] / 2
    assert after["training_hours"] == pytest.approx(5 * before["training_hours"], 0.01)


def test_seeds_are_set_for_one_claims_runs_alone_and_twins_train_once():
    hours = planned("no-gcn")["training_hours"]
    assert planned("no-gcn", "best-25")["training_hours"] == pytest.approx(
        planned("best-25")["training_hours"] + hours / 2, 0.01
    )
    jobs = current_jobs("paper")
    quietscan("use", "--repeats", "3", "--claims", "no-gcn")
    assert {run for run in params.read("runs", dict) if read_repeats(run) == 3} == {
        *("no-gcn", "ablation-full")
    }
    changed = {s for s, job in current_jobs("paper").items() if job != jobs[s] and "train" in s}
    assert changed == {"train@no-gcn", "train@ablation-full"}
    assert planned("no-gcn")["training_hours"] == pytest.approx(3 * hours, 0.01)
    assert stage_hours("paper")["train@no-gcn"] == pytest.approx(1.5 * hours, 0.01)
    quietscan("use", "--repeats", "2", "--claims", "no-cfm")
    assert [*map(read_repeats, ("no-cfm", "ablation-full"))] == [2, 3]
    with pytest.raises(QuietscanError, match="repeats"):
        quietscan("use", "--repeats", "0")


def test_the_measured_spread_of_seeds_replaces_the_assumed_one():
    edit_params(lambda p: p.update(repeats=5))
    [assumed] = planned("cbsd68-25-drunet")["claims"].values()
    layout, jobs = (
        as_published("ossmdnet", range(5), only="natural/cbsd68/25"),
        current_jobs("paper"),
    )
    for run in assumed["runs"]:
        facts, job = json.loads(layout.facts(run).read_text()), jobs[f"train@{run}"]
        trained = facts["training"] | {"job": job.params, "code": job.code}
        write_json(layout.run(run) / "training.json", trained)
        write_json(layout.facts(run), facts | {"evaluation": {"weights": trained["seeds"]}})
    [measured] = planned("cbsd68-25-drunet")["claims"].values()
    assert (assumed["spread"], measured["spread"], measured["gpu_hours"]) == (
        "assumed",
        "measured",
        0,
    )
    assert measured["verdicts"][0]["resolves"] < assumed["verdicts"][0]["resolves"] / 2
    assert measured["seeds_needed"] == assumed["seeds_needed"]


def test_the_graphs_headline_target_gathers_what_the_headline_claims_need():
    gathered = set()
    for dep in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]["headline"]["deps"][1:]:
        _, _, folder, study, *_, name = Path(dep).parts
        filters = params.read("filters", dict).items()
        keys = [key for key, own in filters if (own["study"], own["name"]) == (study, name)]
        kind = "evaluate-external" if folder == "scored" else "evaluate"
        gathered |= {f"filter@{key}" for key in keys} or {f"{kind}@{name}"}
    assert gathered == set(stages_for(["headline"]))


def test_claims_are_named_as_people_type_them():
    expected = [
        "filter@input-remote-25",
        "evaluate@mambair-remote-25",
        "evaluate@ossmdnet-remote-25",
    ]
    for typed in ("aid-25-mambair", "ossmdnet/aid-25-mambair.ssim", " aid-25-mambair, size"):
        assert quietscan("stages", typed).stdout.split() == expected
    assert {*stages_for(["ps3t/headline"])} < {*stages_for(["headline,best-10"])}
    for typed, words in (
        ("best25", "did you mean 'best-25'"),
        (",", "no claim is called ''"),
        ("real-noise", "no run can test real-noise: the paper names no data"),
    ):
        with pytest.raises(QuietscanError, match=words):
            stages_for([typed])


def test_the_scanners_projections_make_a_reproduction_within_a_modest_disk():
    assert (
        planned("best-chest.psnr")["claims"]["ps3t/best-chest.psnr"]["verdicts"][0]["kind"]
        == "replication"
    )
    edit_params(lambda p: p["sinograms"]["ps3t"].update(source="projections"))
    plan = planned("ps3t/headline")
    for claim in plan["claims"].values():
        assert [(v["kind"], v["units"]) for v in claim["verdicts"]] == [("reproduction", 15)]
    assert plan["disk_gb"] < plan["download_gb"] < 823 / 3


def test_setting_the_scale_keeps_the_quotes_of_an_address():
    mirror = 'div2k: {mirror: "http://127.0.0.1:9/sets"}'
    params.FILE.write_text(params.FILE.read_text("utf-8").replace("div2k: {}", mirror), "utf-8")
    quietscan("use", "--scale", "paper")
    assert params.read("scales.paper.sources.div2k.mirror", str) == "http://127.0.0.1:9/sets"
