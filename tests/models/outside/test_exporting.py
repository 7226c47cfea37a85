"""Our networks as ONNX files."""

import numpy as np
import pytest
import torch
from torch import nn

from quietscan.errors import QuietscanError
from quietscan.evaluation.user_scans import denoise_slice
from quietscan.models.outside.denoiser import OutsideDenoiser
from quietscan.models.outside.exporting import export_onnx
from quietscan.models.outside.loading import load_outside
from quietscan.models.outside.size import operations_of, parameters_of
from quietscan.models.weights import Card, Denoiser
from tests.models.ps3t_cases import SMALL, shaken
from tests.models.small_networks import NETWORKS, PHOTOS

CASES = NETWORKS | {name: (name, arguments) for name, arguments in SMALL.items()}
CASES["iddpm"] = ("iddpm", {"width": 8, "multipliers": [1], "attention_levels": 0, "heads": 1})
CASES["quietnet"] = ("quietnet", {"widths": [4, 4], "depths": [1, 1]})
SLOW = ("dncnn", "dugan", "edcnn", "litformer", "n2n", "quietnet", "restormer", "scunet", "wgan")
SLOW += ("drl", "gedformer", "uformer", "vit-down", "vit-efficient")


def trained(name):
    (model, arguments), photo = CASES[name], {"units": "RGB", "scale": 255, "sigma": 25}
    card = photo if name in PHOTOS else {"pixel_mm": 0.6, "noise_hu": 900}
    torch.manual_seed(0)
    return shaken(Denoiser(Card(model=model, arguments=arguments, trained_on="a", steps=9, **card)))


@pytest.fixture(scope="module")
def redcnn(tmp_path_factory):
    model, path = trained("redcnn").eval(), tmp_path_factory.mktemp("exported") / "net.onnx"
    export_onnx(model, path)
    return model, path


@pytest.mark.parametrize(
    "name", ["drunet", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def test_an_exported_network_is_the_same_network(name, tmp_path):
    model = trained(name)
    export_onnx(model, tmp_path / "new" / "net.onnx")
    assert model.training  # as it was
    exported = load_outside(tmp_path / "new" / "net.onnx")
    x = torch.randn(2, 3 if name in PHOTOS else 1, 50, 41) * 300
    x[1] -= 2000  # nothing but air
    torch.testing.assert_close(exported(x), model.eval()(x), atol=0.02, rtol=1e-4)
    assert parameters_of(exported) == parameters_of(model)
    assert operations_of(exported, x) == operations_of(model, x)


def test_the_card_travels_with_the_file(redcnn):
    model, path = redcnn
    exported = load_outside(path, "redcnn", (0, 500))
    assert exported.card == model.card.model_copy(update={"arguments": {}})
    hu = np.random.default_rng(0).normal(0, 600, (40, 44)).astype(np.float32)
    ours, theirs = (denoise_slice(m, hu, (1.2, 1.2)) for m in (model, exported))
    assert ours.share == theirs.share < 1
    np.testing.assert_allclose(theirs.hu, ours.hu, atol=0.01)
    with pytest.raises(QuietscanError, match="records its own range, 0 to 500"):
        load_outside(path, value_range=(-1024, 3071))
    with pytest.raises(QuietscanError, match="holds redcnn, not dncnn"):
        load_outside(path, "dncnn")


def test_the_file_names_no_source_file_and_is_alone(redcnn):
    _, path = redcnn
    assert b".py" not in path.read_bytes()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "selective scan") for name in ("denomamba", "released", "vimednet")),
        *((name, "selective scan") for name in ("mambair", "ossmdnet")),
        *((name, "projections") for name in ("ps3t", "sadiff")),
        ("iddpm", "samples"),
        ("vit-patch", "tiles"),
    ],
)
def test_the_others_are_refused_with_the_reason(name, reason, tmp_path):
    with pytest.raises(QuietscanError, match=f"{CASES[name][0]} cannot be exported .*{reason}"):
        export_onnx(trained(name), tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())


class BySize(nn.Module):
    def forward(self, x):
        return x * (0.5 if x.shape[2] > 100 else 0.9)


class ByValue(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


@pytest.mark.parametrize(
    ("network", "message"), [(BySize(), "differs from the network"), (ByValue(), "own cannot be")]
)
def test_a_failed_export_leaves_the_old_file(network, message, tmp_path):
    (path := tmp_path / "net.onnx").write_text("old")
    with pytest.raises(QuietscanError, match=message):
        export_onnx(OutsideDenoiser(Card(model="own", arguments={}), network), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
