"""Opening what an entry of `outside` names."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from quietscan.errors import QuietscanError
from quietscan.files import digest
from quietscan.pipeline import outside, params
from tests.workspace import ROOT, set_params

FOLDER = Path("data/outside/theirs")


@pytest.fixture(autouse=True)
def their_model(tmp_path, monkeypatch):
    """It adds a hundredth of the noise's deviation, and keeps its weights in a second file."""
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(ROOT / "params.yaml", "params.yaml")
    FOLDER.mkdir(parents=True)
    make, weight = onnx.helper, onnx.numpy_helper.from_array(np.float32([0.01]), "w")
    x, y = (make.make_tensor_value_info(name, 1, [1, 1, "h", "w"]) for name in "xy")
    nodes = [make.make_node("Mul", ["sigma", "w"], ["s"]), make.make_node("Add", ["x", "s"], ["y"])]
    inputs = [x, make.make_tensor_value_info("sigma", 1, [1])]
    graph = make.make_graph(nodes, "shift", inputs, [y], [weight])
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=9)
    onnx.save(
        model, FOLDER / "a.onnx", save_as_external_data=True, location="a.data", size_threshold=0
    )


def opened(**entry):
    on = {"study": "denomamba", "data": "main-25", "score": "test", "range": [-1024, 3071]}
    set_params(Path(), **{"outside.theirs": on | {"path": str(FOLDER)} | entry})
    return outside.open_method(params.layout("denomamba"), "theirs")


def test_a_folder_with_a_network_is_that_network_and_all_its_files_are_hashed():
    model = opened(noise_hu=30)
    assert model(torch.zeros(1, 1, 32, 32)).mean().item() == pytest.approx(0.3, abs=0.01)
    method, hashes = outside.describe("theirs", model)
    assert hashes == {"files": {name: digest(FOLDER / name) for name in ("a.onnx", "a.data")}}
    assert "training data is unknown" in method.notes[0] and method.steps == 0


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "give it as `noise_hu`"),
        ({"path": str(FOLDER / "a.onnx")}, "keeps its weights in another file"),
        ({"data": "natural", "sigma": 25}, "is for CT, and natural is not"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_any_image(entry, message):
    with pytest.raises(QuietscanError, match=message):
        opened(**entry)


def test_a_folder_with_two_networks_is_ambiguous():
    shutil.copyfile(FOLDER / "a.onnx", FOLDER / "b.ONNX")
    with pytest.raises(QuietscanError, match="holds several networks"):
        opened()


def test_a_network_that_was_saved_beside_the_outputs_is_not_scored_in_their_place():
    (FOLDER / "example_01.png").touch()
    opened(noise_hu=30)
    (FOLDER / "main-25_0001_0a1b2c3d.TIF").touch()
    with pytest.raises(QuietscanError, match=r"both test images and the network a\.onnx"):
        opened(noise_hu=30)
