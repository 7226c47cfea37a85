import json
from pathlib import Path

import pytest
import safetensors.torch
import torch

from quietscan import load_model
from quietscan.errors import QuietscanError
from quietscan.models.weights import FORMAT, Card, Denoiser, save_model
from quietscan.ops.agreement import relative_error

SMALL = {"width": 4, "encoder": [1, 1], "decoder": [1, 1], "state": 2}
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def saved(tmp_path):
    model = Denoiser(Card(model="denomamba", arguments=SMALL, offset=40, scale=300))
    torch.nn.init.normal_(model.network.head.weight)
    save_model(model, tmp_path / "weights.safetensors")
    return model, tmp_path / "weights.safetensors"


def rewrite(path, **changes):
    with safetensors.safe_open(path, "pt") as file:
        card = json.loads(file.metadata()["quietscan"]) | changes
    tensors = safetensors.torch.load(path.read_bytes())
    safetensors.torch.save_file(tensors, path, {"quietscan": json.dumps(card)})


def test_the_file_alone_rebuilds_the_denoiser(saved):
    model, path = saved
    hu = 200 * torch.randn(1, 1, 9, 7)
    expected = model.network((hu - 40) / 300) * 300 + 40
    assert torch.allclose(load_model(str(path))(hu), expected, atol=1e-2)
    assert not torch.allclose(expected, hu, atol=1)


@pytest.mark.parametrize("path", sorted(STORED.glob("format*/*")), ids=lambda p: p.stem)
def test_stored_weights_give_their_old_outputs_also_when_saved_again(path, tmp_path):
    known = safetensors.torch.load_file(STORED / "outputs.safetensors")
    model, expected = load_model(path), known[f"{path.parent.name}/{path.stem}"]
    images = known[model.card.units]
    assert (expected - images).std() > 0.1 * model.card.scale
    save_model(model, tmp_path / "again")
    for loaded in (model, load_model(tmp_path / "again")):
        assert relative_error(loaded(images, known["dose"]), expected) < 3e-6


def test_every_format_has_stored_files():
    for number in range(1, FORMAT + 1):
        with safetensors.safe_open(STORED / f"format{number}/denomamba.safetensors", "pt") as file:
            assert json.loads(file.metadata()["quietscan"])["format"] == number


def test_faults_are_named(saved, tmp_path):
    _, path = saved
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-9])
    torch.save({}, tmp_path / "pickle")
    safetensors.torch.save_file({"a": torch.ones(1)}, tmp_path / "foreign")
    for name in ("cut", "pickle", "foreign"):
        with pytest.raises(QuietscanError, match=f"{name} is damaged or is not"):
            load_model(tmp_path / name)
    with pytest.raises(QuietscanError, match="cannot read"):
        load_model(tmp_path / "absent")
    rewrite(path, arguments=SMALL | {"width": 8})
    with pytest.raises(QuietscanError, match="damaged"):
        load_model(path)
    rewrite(path, format=FORMAT + 1)
    with pytest.raises(QuietscanError, match="upgrade"):
        load_model(path)


@pytest.mark.gpu
def test_weights_move_between_devices(saved, tmp_path):
    model, path = saved
    hu, on_gpu = 200 * torch.randn(1, 1, 32, 32), load_model(path).cuda()
    assert torch.allclose(on_gpu(hu.cuda()).cpu(), model(hu), atol=5)
    save_model(on_gpu, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
