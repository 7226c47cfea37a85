import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.edit_params import choose
from quietscan.pipeline.recipes import read_recipe
from quietscan.pipeline.validation import validate
from tests.workspace import ROOT, set_params

FILE = Path("params.yaml")
TREES = st.recursive(
    st.none() | st.integers(), lambda t: st.dictionaries(st.sampled_from("abc"), t)
)


@pytest.fixture(autouse=True)
def own_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILE.write_bytes((ROOT / FILE).read_bytes())


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("sede", 1, "unknown key 'sede': did you mean 'seed'"),
        ("scale", "dmeo", "scale: 'dmeo' is not defined: did you mean 'demo'"),
        ("scale", "DEMO", "did you mean 'demo'"),
        ("scale", "full", "choose from 'smoke', 'demo', 'paper'$"),
        (
            "scales.paper.denomamba.training.learning_rte",
            1,
            "paper.denomamba.training: .*mean 'learning_rate'",
        ),
        (
            "scales.demo.denomamba.training.batch",
            0,
            "demo.denomamba.training.batch: .*greater than 0, not 0",
        ),
        (
            "scales.demo.denomamba.training.batch",
            True,
            "demo.denomamba.training: batch cannot be true",
        ),
        ("scales.demo.denomamba.training.epochs", 3, "either steps or epochs"),
        ("scales.demo.denomamba.budgets.ablation.step", 3, "budgets.ablation: .*mean 'steps'"),
        ("scales.demo.device", "gpu", "demo.device: .*'cuda'"),
        ("scales.demo.backend", "triton", "'triton' cannot run on device 'cpu'"),
        ("scales.demo.scanners.main.photon", 1, "scanners.main: .*mean 'photons'"),
        ("scales.demo.cohorts.main.shares.tset", 1, "shares.*mean 'test'"),
        (
            "scales.demo.denomamba.models.denomamba.network.widht",
            8,
            "denomamba.network: .*mean 'width'",
        ),
        (
            "scales.demo.denomamba.models.denomamba.network.width",
            -8,
            "network.width: .*greater than 0",
        ),
        ("scales.paper.denomamba.models.wgan.objective.critic_step", 1, "mean 'critic_steps'"),
        ("scales.demo.denomamba.models.redcnn.training.lr", 1, "redcnn.training: unknown key 'lr'"),
        ("sets.main-25.dose", 25, "main-25.dose: .*less than or equal to 1, not 25"),
        ("sets.main-25.cohort", "mian", "main-25.cohort: .*mean 'main'"),
        ("runs.redcnn-25.model", "red-cnn", "redcnn-25.model: .*mean 'redcnn'"),
        ("runs.redcnn-25.data", "main25", "redcnn-25.data: .*mean 'main-25'"),
        ("runs.redcnn-25.budget", "ful", "mean 'full'"),
        ("runs.no-gcn.network.gnc", False, "no-gcn.network: .*mean 'gcn'"),
        ("runs.redcnn-25.network.width", 0, "redcnn-25"),
        ("scales.demo.cohorts.main.low_dose", 0.2, "real pairs would go unused"),
        ("scales.demo.ps3t.training.validation_images", 9, "multiple of drl's batch, 4"),
        ("repeats", 0, "repeats: .*greater than 0"),
        ("runs.drl.sigma", 25, "runs.drl: CT has no sigma"),
        ("runs.ossmdnet-v1.sigma", None, "ossmdnet-v1: needs a sigma"),
        ("runs.ossmdnet-v1.score", "test", "choose from 'test/natural'"),
        ("filters.input.name", "a b", "only letters, digits"),
        ("filters.input.name", "redcnn-25", "two methods called 'redcnn-25'"),
        ("runs.mine", {"model": "redcnn", "data": "main-25", "score": "test"}, "runs.mine.study"),
        ("runs.drl.data", "main-25", "drl.data: 'main-25' is not defined"),
        ("studies", ["denomamba", "ps3t", "ossmdnet", "other"], "'other' is not defined"),
        ("scales.demo.training", {}, "belongs in a study's section"),
        ("scales.mine", {"extends": "dmeo"}, "mine.extends: .*mean 'demo'"),
        ("scales.mine", {"extends": "mine"}, "extends itself"),
        ("scales.scans", {"extends": "demo"}, "'scans' is taken"),
    ],
)
def test_a_mistake_names_itself_and_the_nearest_valid_choice(key, value, message):
    set_params(Path(), **{key: value})
    with pytest.raises(QuietscanError, match=message):
        validate()


def test_the_file_as_windows_saves_it_reads_the_same():
    expected = read_recipe("denomamba-25", "paper")
    text = FILE.read_text().replace("0.0001", "1e-4") + "# café\n"
    FILE.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_recipe("denomamba-25", "paper") == expected
    validate()


@pytest.mark.parametrize("text", ["seed: 1\nseed: 2\n", "a:\n\tb: 1\n"])
def test_broken_yaml_names_its_line(text):
    FILE.write_text(text)
    with pytest.raises(QuietscanError, match=r"(?s)not valid YAML.*line 2"):
        validate()


def test_paper_scale_has_the_papers_settings():
    for run in params.entries("runs", "denomamba"):
        s = read_recipe(run, "paper").schedule
        assert (s.epochs, s.learning_rate, s.betas, s.halve_every) == (100, 1e-4, (0.5, 0.999), 30)
    assert params.read("scales.paper.resize", int) == 256
    limits = params.read("scales.paper.cohorts.main.limits", dict)
    assert limits == {"train": 760, "val": 35, "test": 200}


def test_choosing_edits_only_what_it_is_asked_to(tmp_path):
    before, scale = FILE.read_text(), params.read("scale", str)
    choose("paper" if scale != "paper" else "demo", "")
    assert params.read("scale", str) != scale
    choose(scale, "")
    assert FILE.read_text() == before
    Path("data/scans").mkdir(parents=True)
    for name in ("Doe 1", "Doe: é"):
        (tmp_path / name).mkdir()
        choose("", name)
        assert params.read("scans.main", Path).resolve() == (tmp_path / name).resolve()
    assert params.read("results", str) == "private"
    assert "Doe" not in FILE.read_text()
    with pytest.raises(QuietscanError, match="did you mean 'smoke'"):
        choose("smok", "")


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_choosing_changes_no_other_character(start, newline):
    shutil.copytree(ROOT / "data/published", "data/published")
    flow = "  drl: {study: ps3t, model: drl, data: all, score: test}\n"
    block = "  drl:\n    study: ps3t\n    model: drl\n    data: all\n    score: test\n"
    text = FILE.read_text("utf-8").replace(flow, block) + "  '7': {extends: smoke}\n"
    FILE.write_bytes((start + text).replace("\n", newline).encode())
    choose("7", "", "3", "ps3t/headline")
    text = text.replace("scale: demo #", 'scale: "7" #').replace(
        "  drl:\n    s", "  drl:\n    repeats: 3\n    s"
    )
    for run in ("sadiff", "gedformer", "ps3t"):
        text = text.replace(f"\n  {run}: {{study", f"\n  {run}: {{repeats: 3, study")
    assert FILE.read_bytes() == (start + text).replace("\n", newline).encode()


def test_a_scale_of_ones_own_changes_only_what_it_gives():
    changes = {"training": {"steps": 7}, "models": {"dugan": {"network": {"width": 3}}}}
    own = {"extends": "paper", "device": "cpu", "sources": {}, "denomamba": changes}
    set_params(Path(), **{"scales.short": own, "scales.shorter": {"extends": "short"}})
    theirs, ours = (read_recipe("dugan-25", scale) for scale in ("paper", "shorter"))
    assert ours.network == {"width": 3}
    assert ours.schedule == theirs.schedule.model_copy(update={"steps": 7, "epochs": None})
    assert read_recipe("ps3t", "shorter") == read_recipe("ps3t", "paper")
    assert read_recipe("wgan-25", "shorter").objective == {"perceptual": "data/shorter/perceptual"}
    assert (
        params.read("scales.shorter.sources", dict)
        == {}
        != params.read("scales.paper.sources", dict)
    )
    validate()
    choose("shorter", "")
    assert params.layout().scale == "shorter"


@given(TREES, TREES)
def test_merging_keeps_every_change_and_is_settled_after_once(base, changes):
    once = params.merged(base, changes)
    assert params.merged(once, changes) == once == params.merged(once, once)
    if isinstance(changes, dict) and changes and isinstance(base, dict):
        assert once.keys() == base.keys() | changes.keys()
    else:
        assert once == changes


def test_the_file_fits_a_screens_width_and_starts_with_a_reviewers_keys():
    lines = FILE.read_text("utf-8").splitlines()
    assert max(map(len, lines)) <= 120
    first = {line.partition(":")[0] for line in lines[:24]}
    assert {"scale", "seed", "repeats", "results", "scans", "papers_data"} <= first
