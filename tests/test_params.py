from pathlib import Path

import pytest

from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.edit_params import choose
from quietscan.pipeline.recipes import read_recipe
from quietscan.pipeline.validation import validate
from tests.workspace import ROOT, set_params

FILE = Path("params.yaml")


@pytest.fixture(autouse=True)
def own_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILE.write_bytes((ROOT / FILE).read_bytes())


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("sede", 1, "unknown key 'sede': did you mean 'seed'"),
        ("scale", "dmeo", "scale: .*not 'dmeo': did you mean 'demo'"),
        ("scale", "DEMO", "did you mean 'demo'"),
        ("scale", "full", "'smoke', 'demo' or 'paper', not 'full'$"),
        ("scales.paper.training.learning_rte", 1, "paper.training: .*mean 'learning_rate'"),
        ("scales.demo.training.batch", 0, "demo.training.batch: .*greater than 0, not 0"),
        ("scales.demo.training.batch", True, "demo.training: batch cannot be true"),
        ("scales.demo.training.epochs", 3, "either steps or epochs"),
        ("scales.demo.budgets.ablation.step", 3, "budgets.ablation: .*mean 'steps'"),
        ("scales.demo.device", "gpu", "demo.device: .*'cuda'"),
        ("scales.demo.backend", "triton", "'triton' cannot run on device 'cpu'"),
        ("scales.demo.scanners.main.photon", 1, "scanners.main: .*mean 'photons'"),
        ("scales.demo.cohorts.main.shares.tset", 1, "shares.*mean 'test'"),
        ("scales.demo.models.denomamba.network.widht", 8, "denomamba.network: .*mean 'width'"),
        ("scales.demo.models.denomamba.network.width", -8, "network.width: .*greater than 0"),
        ("scales.paper.models.wgan.objective.critic_step", 1, "mean 'critic_steps'"),
        ("scales.demo.models.redcnn.training.lr", 1, "redcnn.training: unknown key 'lr'"),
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
        ("ps3t.runs.drl.sigma", 25, "ps3t.runs.drl: CT has no sigma"),
        ("ossmdnet.runs.ossmdnet-v1.sigma", None, "ossmdnet-v1: needs a sigma"),
        ("ossmdnet.runs.ossmdnet-v1.score", "test", "choose from 'test/natural'"),
        ("filters.a b", {"model": "input", "data": "main-25"}, "only letters, digits"),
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
    for run in params.read("runs", dict):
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
    assert FILE.read_text().split() == before.split()
    Path("data/scans").mkdir(parents=True)
    for name in ("Doe 1", "Doe: é"):
        (tmp_path / name).mkdir()
        choose("", name)
        assert params.read("scans.main", Path).resolve() == (tmp_path / name).resolve()
    assert params.read("results", str) == "private"
    assert "Doe" not in FILE.read_text()
    with pytest.raises(QuietscanError, match="did you mean 'smoke'"):
        choose("smok", "")
