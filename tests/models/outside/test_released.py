"""The authors' checkpoints, against what the authors' own classes give."""

from pathlib import Path

import pytest
import torch

from quietscan.errors import QuietscanError
from quietscan.models.outside.loading import load_outside
from tests.models.outside.authors import case, image

MODELS = ["denomamba_released", "dncnn", "drunet", "mambair", "restormer", "scunet"]
GREY = ["dncnn-grey-batch-norm", "drunet-grey"]


@pytest.fixture
def load(tmp_path):
    def load(stored, *arguments, zipped=True, **options):
        torch.save(stored, tmp_path / "net.pth", _use_new_zipfile_serialization=zipped)
        return load_outside(tmp_path / "net.pth", *arguments, **options)

    return load


def assert_gives(model, expected, low=0, high=255):
    x = image(expected.shape[1], expected.shape[2:])
    result = (model(low + (high - low) * x) - low) / (high - low)
    torch.testing.assert_close(result, expected, rtol=0, atol=2e-5 * expected.abs().max())


@pytest.mark.parametrize("name", MODELS + GREY)
def test_the_output_is_that_of_the_authors_class(load, name):
    state, expected = case(name)
    window = (-1000, 1000) if name in GREY else None
    model = load(state, value_range=window, sigma=25 / 255 * (2000 if window else 255))
    card = model.card
    assert (card.model, card.trained_on, card.steps) == (name.split("-")[0], None, 0)
    assert card.units == ("HU" if expected.shape[1] == 1 else "RGB")
    assert_gives(model, expected, *window or ())


def test_denomamba_sees_each_slice_between_its_own_extremes_unless_given_a_range(load):
    state, expected = case("denomamba_released")
    model = load({"net_model": state, "optimG": {"state": {}}, "epoch": 3}, "denomamba")
    x = image(1, expected.shape[2:])
    result = model(torch.cat([2500 * x - 1024, 80 * x, 0 * x + 40]))
    wanted = torch.cat([2500 * expected - 1024, 80 * expected, 0 * x + 40])
    torch.testing.assert_close(result, wanted, atol=0.05, rtol=0)
    windowed = load(state, value_range=(-160, 240))
    assert_gives(windowed, expected, -160, 240)
    bone = windowed(x + 1000) - (x + 760)
    torch.testing.assert_close(bone, windowed(0 * x + 240), atol=0.01, rtol=0)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("wrapper", ["params", "params_ema", "state_dict"])
def test_wrappers_and_prefixes_are_seen_through(load, wrapper, zipped):
    state, expected = case("dncnn")
    prefixed = {f"module.{key}": value for key, value in state.items()}
    assert_gives(load({"params": 9, "iteration": 5} | {wrapper: prefixed}, zipped=zipped), expected)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "scunet"])
def test_a_file_that_does_not_match_whole_is_refused_by_key(load, name):
    state, _ = case(name)
    *_, lost, spoilt, cut = state
    del state[lost]
    state |= {cut: state[cut][:0], spoilt: state[spoilt] / 0, "more.weight": torch.ones(1)}
    with pytest.raises(QuietscanError, match=rf"net\.pth: .* authors' {name}") as refusal:
        load(state, name)
    for part in (
        f"missing ({lost})",
        f"misshapen ({cut} is (0,",
        f"finite ({spoilt})",
        "extra (mo",
    ):
        assert part in str(refusal.value)


def test_no_key_can_be_left_out(load):
    state, _ = case("dncnn-grey-batch-norm")
    for lost in (key for key in state if "num_batches" not in key):
        with pytest.raises(QuietscanError, match="missing"):
            load({k: v for k, v in state.items() if k != lost}, value_range=(0, 1))


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("dncnn", "drunet", "has the keys of dncnn, not of drunet"),
        ("dncnn", "dcnn", "did you mean 'dncnn'"),
        ("drunet-grey", None, "as --range -1024 3071"),
    ],
)
def test_a_wrong_name_or_a_missing_range_is_refused(load, name, model, message):
    with pytest.raises(QuietscanError, match=message):
        load(case(name)[0], model)


def test_saved_parameters_bring_no_gradients(load):
    model = load({key: torch.nn.Parameter(value) for key, value in case("dncnn")[0].items()})
    assert not any(parameter.requires_grad for parameter in model.parameters())


def test_a_network_for_colour_takes_no_other_range(load):
    state, expected = case("dncnn")
    assert_gives(load(state, value_range=(0, 255)), expected)
    with pytest.raises(QuietscanError, match="give it no range"):
        load(state, value_range=(0, 1))


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"conv.weight": torch.ones(1)}, r"first keys are \['conv.weight'\]"),
        ({"generator": {}, "epoch": 1}, "has no weights"),
        ([torch.ones(1)], "has no weights"),
        ({"model.0.weight": torch.ones(1, device="meta")}, "has no weights"),
        ({"model.0.weight": torch.ones(1).to_sparse()}, "has no weights"),
        (torch.nn.Conv2d(1, 1, 1), "holds Python objects"),
        ({"params": {}, "folder": Path("runs")}, "holds Python objects"),
    ],
)
def test_other_files_are_refused_and_objects_are_not_unpickled(load, stored, message):
    with pytest.raises(QuietscanError, match=message):
        load(stored)


def test_a_file_that_is_cut_short_is_refused(load, tmp_path):
    load(case("dncnn")[0])
    path = tmp_path / "net.pth"
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(QuietscanError, match=r"net\.pth: is damaged"):
        load_outside(path)
