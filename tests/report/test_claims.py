import csv
import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from quietscan.data.layout import Layout
from quietscan.data.projecting import FROM_IMAGES, FROM_SCANNER
from quietscan.data.sources.catalogue import CATALOGUE, REAL_LOW_DOSE
from quietscan.errors import QuietscanError
from quietscan.files import write_json
from quietscan.pipeline.recipes import read_recipe
from quietscan.pipeline.studies import open_study
from quietscan.report.claims.comparability import caveat
from quietscan.report.claims.files import as_csv
from quietscan.report.claims.findings import Clause, Finding, findings
from quietscan.report.claims.reading import read_paper
from quietscan.report.claims.statements import statements
from tests.report.claimed import ROOT, as_published, edit_params, edit_records, judged, lay_out
from tests.report.constructed import PARAMS

STUDIES = PARAMS["studies"]
SEEDS = (0, 1, 2, 3, 4)
BEST = "best-25.psnr"


@pytest.fixture(autouse=True)
def _project(_in_an_empty_folder):
    lay_out()


@pytest.fixture
def table1():
    """DenoMamba's Table 1 alone, with one seed."""
    return as_published("denomamba", only="same/25")


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("study", STUDIES)
def test_the_paper_scale_of_params_is_what_the_claims_ask_for(study):
    paper, listing = read_paper(study), open_study(Layout("paper"), study)
    ids = [statement.id for statement in statements(paper)]
    assert len(set(ids)) == len(ids)
    asked = {
        (panel.run_of(method), tuple(panel.recipe.items()))
        for claim in paper.claims
        for panel in paper.matching(claim.panels + claim.minus)
        for method in (claim.of, *claim.over)
    }
    for run, recipe in asked:
        if run not in listing.filters:
            own = {k: v for k, v in listing.runs[run].items() if k in ("network", "objective")}
            assert own == paper.variants.get(run, {}), run
            ours = read_recipe(run, "paper")
            flat = {"sigma": ours.sigma, "data": ours.data}
            flat |= {f"schedule.{k}": v for k, v in ours.schedule}
            assert dict(recipe).items() <= flat.items(), run
    for panel in paper.panels.values():
        assert {panel.data, *panel.trained_on} <= CATALOGUE.keys()
        assert {key: listing.setup.value(key) for key in panel.params} == panel.params
        assert panel.remark in ("", FROM_SCANNER.strip(), REAL_LOW_DOSE.strip())


@pytest.mark.parametrize("study", STUDIES)
def test_a_stated_figure_is_in_the_papers_text_or_follows_from_its_tables(study):
    path = ROOT.parent / "shared" / "papers" / f"{study}.txt"
    if not path.is_file():
        pytest.skip("the paper's text is not beside the project")
    prose = "\n".join(line for line in path.read_text("utf-8").splitlines() if "\t" not in line)
    for each in statements(read_paper(study)):
        if each.stated and not re.search(rf"(?<![\d.]){re.escape(each.stated)}(?!\.?\d)", prose):
            if each.key == "seconds" and study == "ps3t":
                assert f"{1000 * float(each.stated):g} ms" in prose
            else:
                assert each.from_tables()[0][0] == pytest.approx(float(each.stated)), each.id


@pytest.mark.parametrize(
    ("study", "contradicted"),
    [
        ("denomamba", {"piglet-prefers-25.rmse", "shift-direction.psnr"}),
        ("ps3t", set()),
        (
            "ossmdnet",
            {"best-natural-50.ssim", "best-remote-25.ssim", "no-channel-attention.psnr"},
        ),
    ],
)
def test_results_that_equal_the_tables_get_the_verdicts_that_the_tables_imply(study, contradicted):
    found = judged(as_published(study, SEEDS))
    by_verdict = {
        f.verdict: {i for i in found if found[i].verdict == f.verdict} for f in found.values()
    }
    assert by_verdict.get("contradicted", set()) == contradicted
    ties = {"best-natural-25.psnr", "best-natural-50.psnr"} if study == "ossmdnet" else set()
    assert by_verdict.get("inconclusive", set()) == ties
    never = {
        each.id
        for each in statements(read_paper(study))
        if each.claim.untestable or (each.stated and each.metric.unscaled)
    }
    assert by_verdict["not testable"] == never
    # PS³T has one curve here, Table 9's, and Table 10 prints another.
    for finding in found.values():
        of_table_10 = finding.id in ("loss-ablations.loss", "loss-separation-grows.loss")
        if finding.ours and finding.from_tables and not of_table_10:
            digit = 10.0 ** -len(finding.ours.partition(".")[2])
            assert float(finding.ours) == pytest.approx(float(finding.from_tables), abs=5 * digit)


def test_one_seed_supports_a_decibel_and_says_what_a_small_claim_needs():
    found = judged(as_published("ossmdnet", only="natural/cbsd68"))
    small = found["cbsd68-25-mambair.psnr"]
    assert (small.verdict, small.ours, small.seeds) == ("inconclusive", "0.040", "1")
    assert (small.provisional, small.seeds_needed) == ("yes", "10")
    assert small.command == "make repro SCALE=paper CLAIMS=ossmdnet/cbsd68-25-mambair REPEATS=10"
    large = judged(as_published("denomamba", only="same/25"))[BEST]
    assert (large.verdict, large.kind, large.provisional) == ("supported", "reproduction", "")


def test_a_verdict_from_fewer_seeds_than_were_set_is_provisional_and_later_ones_are_named(table1):
    edit_params(lambda p: p.update(repeats=3))
    finding = judged(table1)[BEST]
    assert finding.provisional and "1 of the 3 seeds" in finding.reason and not finding.added_later
    as_published("denomamba", (0, 1, 2), only="same/25")
    edit_json(table1.facts("n2n-25"), lambda f: f.update(evaluation={"reported_before": [[1, 1]]}))
    found = judged(table1)
    assert not found[BEST].provisional and "added after a report" in found[BEST].reason
    assert found[BEST].added_later and not found["generative-25.psnr"].added_later
    edit_records(table1, "wgan-25", lambda lines: lines[lines["seed"] == 0])
    assert not judged(table1)[BEST].added_later  # it still rests on the first seed alone


def test_later_runs_do_not_move_a_headline_verdict(table1):
    before = [finding for finding in judged(table1).values() if finding.headline]
    as_published("denomamba")
    assert [finding for finding in judged(table1).values() if finding.headline] == before


def test_the_patient_is_the_unit():
    layout = as_published("denomamba", SEEDS, "demo", only="table6")
    gains = [0.1 * unit - 0.3 for unit in range(15)]

    def worsen(lines):
        lines["psnr"] += 0.31 - lines["patient"].map(lambda patient: gains[int(patient)])
        many = [lines[lines["patient"] == "014"].assign(slice=k) for k in range(1, 40)]
        return pd.concat([lines, *many])

    edit_records(layout, "no-spatial", worsen)
    edit_records(
        layout, "ablation-full", lambda lines: worsen(lines.copy()).assign(psnr=lines["psnr"])
    )
    finding = judged(layout)["no-spatial.psnr"]
    expected = (0.4, *ttest_1samp(gains, 0).confidence_interval())
    assert [*map(float, (finding.ours, finding.low, finding.high))] == pytest.approx(
        expected, abs=2e-3
    )
    assert finding.units == "15"


@pytest.mark.parametrize("scale", ["smoke", "demo"])
def test_a_run_below_paper_scale_shows_ours_and_never_judges(scale):
    found = judged(as_published("denomamba", scale=scale, only="same/25"))
    assert {finding.verdict for finding in found.values()} == {"not run yet", "not testable"}
    assert found[BEST].command == "make repro SCALE=paper CLAIMS=denomamba/best-25"
    assert "Piglet, which is given out only on request" in found["best-piglet.psnr"].reason
    assert not found["time.seconds"].command and "processor" in found["time.seconds"].reason
    assert (found[BEST].ours, found[BEST].data) == ("0.960", "real: AAPM 2016")
    assert scale in found[BEST].reason


def _sources(layout, source, **more):
    for path in layout.records("any").parent.glob("*.csv"):
        edit_records(layout, path.stem, lambda lines: lines.assign(source=source, **more))


def _trained_on(layout, source):
    (layout.splits / "train/main-25.csv").write_text(f"source\n{source}\n")


FAULTS = {
    "not at the paper's size": [
        lambda at: edit_json(at.metrics("wgan-25"), lambda m: m.update(paper_size=False)),
        lambda _: edit_params(lambda p: p["runs"]["wgan-25"].update(network={"width": 4})),
    ],
    "images scored are not AAPM 2016": [
        lambda at: _sources(at, "LIDC-IDRI-0001"),
        lambda at: _sources(at, "AAPM 2016", origin="synthetic"),
    ],
    "training images are not AAPM 2016": [
        lambda at: _trained_on(at, "AAPM 2016\nphantoms"),
        lambda at: shutil.rmtree(at.splits),
    ],
    "schedule.epochs is not the paper's 100": [
        lambda at: edit_json(
            at.facts("n2n-25"), lambda f: f["training"]["parameters"]["schedule"].update(epochs=1)
        )
    ],
    "dose is not the paper's": [
        lambda _: edit_params(lambda p: p["sets"]["main-25"].update(dose=0.5))
    ],
    "resize is not the paper's 256": [
        lambda _: edit_params(lambda p: p["scales"]["paper"].update(resize=64))
    ],
    "data is not the paper's main-25": [
        lambda at: edit_json(
            at.facts("n2n-25"), lambda f: f["training"]["parameters"].update(data="x")
        )
    ],
    "n2n-25 is not of the model n2n": [
        lambda at: edit_json(at.metrics("n2n-25"), lambda m: m.update(model="redcnn"))
    ],
    "does not list the run wgan-25": [lambda _: edit_params(lambda p: p["runs"].pop("wgan-25"))],
    "wgan-25 has not been evaluated": [lambda at: at.records("wgan-25").unlink()],
    "no images for table 1": [lambda at: edit_records(at, "wgan-25", lambda lines: lines[:0])],
    "different images": [lambda at: edit_records(at, "wgan-25", lambda lines: lines[1:])],
    "no seed in common": [lambda at: edit_records(at, "wgan-25", lambda x: x.assign(seed=7))],
}


@pytest.mark.parametrize(("reason", "fault"), [(r, f) for r in FAULTS for f in FAULTS[r]])
def test_an_experiment_that_is_not_the_papers_gets_no_verdict(table1, reason, fault):
    fault(table1)
    finding = judged(table1)[BEST]
    assert (finding.verdict, finding.kind) == ("not run yet", "")
    assert reason.lower() in finding.reason.lower()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda at: _sources(at, "Piglet"), "images scored are not AAPM 2016"),
        (lambda at: _trained_on(at, "AAPM 2016\nown scans"), "training images are not AAPM 2016"),
        (
            lambda at: edit_json(at.facts("n2n-25"), lambda f: f["training"].update(images=900)),
            "an epoch has 900 images, and the paper's 760",
        ),
    ],
)
def test_other_real_data_give_a_replication_and_a_reduced_network_on_them_none(
    table1, change, reason
):
    change(table1)
    finding = judged(table1)[BEST]
    assert (finding.verdict, finding.kind) == ("supported", "replication")
    assert reason in finding.reason and reason in caption(table1)
    FAULTS["not at the paper's size"][0](table1)
    assert judged(table1)[BEST].verdict == "not run yet"


def caption(layout):
    return caveat(open_study(layout, layout.study), 1, trained_on="main-25")


@pytest.mark.parametrize("reason", [*FAULTS][:6])
def test_a_tables_caption_gives_the_verdicts_reason(table1, reason):
    assert "not comparable" not in caption(table1)
    FAULTS[reason][0](table1)
    assert "not comparable: " in caption(table1) and reason in caption(table1)


def test_a_scale_that_extends_paper_judges_while_it_keeps_the_papers_sizes():
    edit_params(lambda p: p["scales"].update(mine={"extends": "paper", "threads": 3}))
    layout = as_published("denomamba", scale="mine", only="same/25")
    assert judged(layout)[BEST].verdict == "supported"
    edit_json(layout.facts("n2n-25"), lambda f: f["training"].update(images=10))
    finding = judged(layout)[BEST]
    assert finding.verdict == "not run yet" and "10 images, and the paper's 760" in finding.reason


def test_without_copies_of_the_manifests_the_pairs_own_are_read(table1):
    table1.pairs("train", "main-25").mkdir(parents=True)
    (table1.splits / "train/main-25.csv").rename(table1.pairs("train", "main-25", "slices.csv"))
    assert "not comparable" not in caption(table1)


@pytest.mark.parametrize("scale", ["paper", "demo"])
def test_a_verdict_says_what_sets_our_network_apart(scale):
    reason = judged(as_published("denomamba", scale=scale, only="same/25"))[BEST].reason
    assert "lower learning rate on two layers, which no baseline gets" in reason
    assert "our reading of n2n, vimednet" in reason


def test_own_scans_replicate_and_reproduce_once_they_are_declared_the_papers(table1):
    _sources(table1, "own scans")
    _trained_on(table1, "own scans")
    assert "papers_data" in judged(table1)[BEST].reason
    assert judged(table1)[BEST].kind == "replication"
    edit_params(lambda p: p.update(papers_data=["aapm"]))
    assert judged(table1)[BEST].kind == "reproduction"


def test_sinograms_made_from_images_and_too_few_patients_replicate_ps3t():
    layout = as_published("ps3t", only="main/abdomen")
    for run in ("drl", "sadiff", "gedformer", "ps3t"):
        edit_records(layout, run, lambda lines: lines[1:])
    assert "15 patients" in judged(layout)["best-abdomen.psnr"].reason
    _sources(layout, "Mayo LDCT abdomen" + FROM_IMAGES)
    finding = judged(layout)["best-abdomen.psnr"]
    assert "scanner's projections" in finding.reason
    assert (finding.verdict, finding.kind) == ("supported", "replication")


def test_real_and_synthetic_patients_are_never_pooled():
    layout = as_published("denomamba", scale="demo", only="table6")
    for real, data, ours in ((5, "real", "0.310"), (1, "synthetic", "9.310")):
        as_published("denomamba", scale="demo", only="table6")
        for run, gain in (("ablation-full", 9), ("no-spatial", 0)):
            lines = pd.read_csv(layout.records(run))
            lines.loc[real:, "origin"] = "synthetic"
            lines.loc[real:, "psnr"] += gain
            lines.to_csv(layout.records(run), index=False)
        finding = judged(layout)["no-spatial.psnr"]
        assert (finding.data.partition(":")[0], finding.ours) == (data, ours)


def test_the_classification_is_read_from_its_task_file_and_never_judged():
    layout = as_published("ossmdnet", only="remote/dota/50")
    clean, worse = [[50, 0], [0, 50]], [[40, 10], [10, 40]]
    task = {"set": "dota", "origin": "real", "scene": "000", "labels": "machine-derived"}
    task |= {"classes": [], "training_pixels": 1, "clean": clean}
    runs = {"ossmdnet-remote-50": clean, "mambair-remote-50": worse}
    write_json(layout.task("classification"), task | {"confusion": runs})
    found = judged(layout)
    gains = [found[f"classes-gain.{name}"] for name in ("accuracy", "kappa")]
    assert [(f.ours, f.data) for f in gains] == [("20.000", "real: DOTA"), ("40.000", "real: DOTA")]
    assert {f.verdict for f in gains} == {"not testable"}


def claims_csv(layout):
    return as_csv(Finding, findings(open_study(layout, layout.study)))


def test_the_csv_comes_from_tracked_files_and_keeps_names_as_text(table1):
    _sources(table1, "=1+1")
    text = claims_csv(table1)
    for run in open_study(table1, "denomamba").runs:
        if table1.facts(run).is_file():
            table1.provenance(run).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(table1.facts(run), table1.provenance(run))
    assert claims_csv(replace(table1, archived=True)) == text
    lines = {line["id"]: line for line in csv.DictReader(io.StringIO(text))}
    assert lines[BEST]["data"] == "real stand-ins: =1+1"
    assert float(lines["shift-direction.psnr"]["published"]) < 0
    clauses = [Clause('a_b%, "<b>x</b>"')]
    awkward = replace(judged(table1)[BEST], compared="=1+1", clauses=clauses, low="-1")
    (line,) = csv.DictReader(io.StringIO(as_csv(Finding, [awkward])))
    assert (line["compared"], line["reason"], line["low"]) == ("'=1+1", 'A_b%, "<b>x</b>"', "-1")


def test_a_missing_claims_file_is_named():
    Path("data/published/ps3t/claims.yaml").unlink()
    with pytest.raises(QuietscanError, match=r"claims\.yaml is missing"):
        read_paper("ps3t")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"network": {"cfm": False, "width": 4}}, "not at the paper's size"),
        ({"network": {"gcn": False}}, "not at the paper's size"),
        ({"objective": {"weight": 2}}, "another objective"),
    ],
)
def test_an_ablation_judges_only_as_the_paper_has_it(change, reason):
    layout = as_published("denomamba", only="table6")
    assert judged(layout)["no-cfm.psnr"].kind == "reproduction"
    edit_params(lambda p: p["runs"]["no-cfm"].update(change))
    assert reason in judged(layout)["no-cfm.psnr"].reason


def test_a_part_of_a_set_of_photographs_or_another_dose_is_no_reproduction():
    photographs = as_published("ossmdnet", only="remote/aid/25")
    assert judged(photographs)["aid-25-mambair.psnr"].kind == "reproduction"
    shutil.copy(ROOT / "data/published/ossmdnet/claims.yaml", "data/published/ossmdnet")
    assert "fewer than 600 scenes" in judged(photographs)["aid-25-mambair.psnr"].reason.lower()
    edit_params(lambda p: p["sinograms"]["ps3t"]["anatomies"]["chest"].update(dose=0.9))
    chest = as_published("ps3t", only="main/chest")
    assert "dose is not the paper's" in judged(chest)["best-chest.psnr"].reason
