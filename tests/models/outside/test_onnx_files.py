"""Other people's ONNX files, against SciPy's filter."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from quietscan.errors import QuietscanError
from quietscan.evaluation.user_scans import denoise_slice
from quietscan.models.outside.loading import files_of, load_outside
from tests.models.outside.onnx_models import adding_sigma, blur, box, node, with_data_file, write

WIDE, SOFT = (-1024, 3072), (-160, 240)
ZERO, ONE = np.float32(0), np.float32(1)
INNER = np.s_[..., 1:-1, 1:-1]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.onnx"


def images(*shape, spread=100):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)) * spread


def blurred(x):
    return ndimage.uniform_filter(np.asarray(x), 3, axes=(-2, -1))


def assert_blurs(model, x, tolerance=2e-3):
    result = model(x)
    assert result.shape == x.shape and result.dtype == torch.float32
    np.testing.assert_allclose(result[INNER], blurred(x)[INNER], atol=tolerance)


@pytest.mark.parametrize(
    ("shape", "options", "tolerance"),
    [
        (("n", 1, "h", "w"), {}, 2e-3),
        ((1, 3, None, None), {}, 2e-3),
        ((4, 1, "h", "w"), {}, 2e-3),
        ((1, 1, 16, "w"), {}, 2e-3),
        ((1, 1, 64, 64), {}, 2e-3),
        (("n", "h", "w", 1), {"channels_last": True}, 2e-3),
        ((1, 16, 24, 3), {"channels_last": True}, 2e-3),
        ((1, 1, "h", "w"), {"dtype": np.float16}, 2),
    ],
)
def test_any_usual_layout_gives_the_same_image(path, shape, options, tolerance):
    model = load_outside(blur(path, shape, **options), value_range=WIDE)
    colours = 3 if 3 in shape else 1
    assert (model.card.units, model.card.notes) == ("RGB" if colours == 3 else "HU", [])
    assert (model.card.trained_on, model.card.steps) == (None, 0)
    assert_blurs(model, images(2, colours, 37, 50), tolerance)


def test_the_model_sees_low_as_zero_and_high_as_one(path):
    write(path, [node("Mul", ["x", "x"], ["y"])], dtype=np.float64)
    result = load_outside(path, value_range=(-100, 300))(torch.tensor([[[[-100, 100, 300.0]]]]))
    assert result.flatten().tolist() == [-100, 0, 300]


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    path = blur(tmp_path_factory.mktemp("fixed") / "net.onnx", (1, 1, 8, 13))
    return load_outside(path, value_range=WIDE)


@given(st.integers(3, 60), st.integers(3, 60))
def test_tiles_leave_no_seam(fixed, height, width):
    assert_blurs(fixed, images(1, 1, height, width))


def test_tiles_that_disagree_fade_into_each_other(path):
    nodes = [node("GlobalAveragePool", ["x"], ["mean"]), node("Mean", ["x", "mean"], ["y"])]
    model = load_outside(write(path, nodes, (1, 1, 64, 64)), value_range=WIDE)
    ramp = torch.arange(160.0).expand(1, 1, 64, 160)  # the tiles' means are 48 apart
    assert model(ramp).diff().max() == pytest.approx(0.5 + 24 / 8, abs=0.01)


@pytest.mark.parametrize("multiple", [2, 16])
@pytest.mark.parametrize("skip", [True, False], ids=["fails", "shrinks"])
def test_sides_are_padded_to_the_multiple_that_a_model_needs(path, multiple, skip):
    window = {"kernel_shape": [multiple] * 2, "strides": [multiple] * 2}
    nodes = [node("AveragePool", ["x"], ["small"], **window)]
    nodes += [node("ConvTranspose", ["small", "ones"], ["large"], **window)]
    nodes += [node("Mean", ["large", "x" if skip else "large"], ["y"])]
    write(path, nodes, ones=np.ones((1, 1, multiple, multiple), np.float32))
    model, x = load_outside(path, value_range=WIDE), images(1, 1, 37, 51)
    assert model.network.multiple == multiple
    torch.testing.assert_close(model(x)[..., :32, :48], model(x[..., :32, :48]))


def test_values_beyond_the_range_pass_through_a_model_that_carries_them(path):
    assert_blurs(load_outside(blur(path), value_range=SOFT), images(1, 1, 20, 20, spread=900))


@pytest.mark.parametrize("where", ["before", "after"])
def test_a_model_that_clips_does_not_flatten_bone_or_air(path, where):
    blur(path, **{where: [("Clip", "zero", "one")]}, zero=ZERO, one=ONE)
    model, hu = load_outside(path, value_range=SOFT), images(40, 60, spread=20).numpy()
    hu[:, :20] -= 900
    hu[:, 40:] += 1200
    result = denoise_slice(model, hu).hu
    for kept in (np.s_[1:-1, 1:19], np.s_[1:-1, 41:-1]):
        np.testing.assert_allclose(result[kept], hu[kept], atol=1e-3)
    np.testing.assert_allclose(result[1:-1, 21:39], blurred(hu)[1:-1, 21:39], atol=1e-3)
    assert "below -160 and above 240 HU" in model.card.notes[0]


def test_a_last_rectifier_limits_one_side_only(path):
    model = load_outside(blur(path, after=[("Relu",)]), value_range=SOFT)
    assert_blurs(model, images(1, 1, 20, 20) + 1500)
    air = images(1, 1, 20, 20) - 900
    torch.testing.assert_close(model(air), air)


def test_a_model_that_gives_the_noise_is_refused(path):
    nodes = [node("Conv", ["x", "box"], ["b"], pads=[1] * 4), node("Sub", ["x", "b"], ["y"])]
    with pytest.raises(QuietscanError, match=rf"^{path}: .*the input minus the noise"):
        load_outside(write(path, nodes, box=box()), value_range=WIDE)


@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize(
    ("last", "ends"),
    [(("Mul", "k"), (0, 255)), (("Div", "zero"), (0, 255)), (("Clip", "zero", "one"), (0, 1))],
)
def test_another_scale_or_a_range_that_flattens_the_image_is_refused(path, colours, last, ends):
    blur(path, (1, colours, "h", "w"), after=[last], k=np.float32(255), zero=ZERO, one=ONE)
    with pytest.raises(QuietscanError, match=r"turns flat images .* Check its range"):
        load_outside(path, value_range=ends)


def test_a_model_that_takes_hu_as_they_are_is_not_limited(path):
    model = load_outside(blur(path, after=[("Add", "bias")], bias=ONE), value_range=(0, 1))
    assert not model.card.notes


def test_a_model_sees_no_bone_that_it_would_shift_unless_it_is_scored(path):
    """Beyond 800 HU it adds 4%, as a network does that never saw bone."""
    nodes = [node("Sub", ["x", "knee"], ["a"]), node("Relu", ["a"], ["b"])]
    nodes += [node("Mul", ["b", "share"], ["c"]), node("Add", ["x", "c"], ["y"])]
    write(path, nodes, knee=np.float32(2.4), share=np.float32(0.04))
    hu = torch.tensor([[[[-900, 40, 1300, 1800.0]]]])
    model = load_outside(path, value_range=SOFT)
    torch.testing.assert_close(model(hu), hu)
    assert model.card.notes == ["values above 680 HU are outside its range, and keep their noise"]
    scored = load_outside(path, value_range=SOFT, for_scoring=True)
    assert (scored(hu) - hu).flatten().tolist() == pytest.approx([0, 0, 20, 40], abs=0.01)


def test_a_scored_model_that_clips_leaves_bone_too(path):
    blur(path, after=[("Clip", "zero", "one")], zero=ZERO, one=ONE)
    model, bone = load_outside(path, None, SOFT, for_scoring=True), images(1, 1, 9, 9) + 1200
    torch.testing.assert_close(model(bone)[INNER], bone[INNER])


def test_a_shift_within_the_range_is_told(path):
    blur(path, after=[("Add", "bias")], bias=np.float32(0.03))
    assert "of 40 by +12 HU" in load_outside(path, value_range=SOFT).card.notes[-1]


@pytest.mark.parametrize("shape", [(), (1,), ("n", 1, 1, 1), ("n", 1, "h", "w")])
def test_sigma_is_given_on_the_scale_of_the_range(path, shape):
    adding_sigma(path, 3, shape, "noise_level")
    x = images(2, 3, 5, 6)
    result = load_outside(path, value_range=(0, 255), sigma=25)(x)
    torch.testing.assert_close(result, x + 25, atol=1e-3, rtol=0)
    with pytest.raises(QuietscanError, match="needs each image's sigma"):
        load_outside(path, value_range=(0, 255))(x)


def test_each_image_gets_its_own_dose(path):
    model = load_outside(adding_sigma(path, 1, (1,), "dose"), value_range=(0, 100))
    result = model(torch.zeros(2, 1, 1, 1), torch.tensor([0.25, 0.5]))
    assert result.flatten().tolist() == [25, 50]


def test_weights_in_a_file_beside_it_are_read_and_listed(path):
    assert files_of(blur(path)) == [path]
    data = with_data_file(path)
    assert files_of(path) == [path, data]
    assert_blurs(load_outside(path, value_range=WIDE), images(1, 1, 9, 9))
    data.write_bytes(data.read_bytes()[:8])
    with pytest.raises(QuietscanError, match=r"net\.onnx: cannot be loaded"):
        load_outside(path, value_range=WIDE)
    data.unlink()
    for read in (files_of, load_outside):
        with pytest.raises(QuietscanError, match=r"weights\.data, which is missing"):
            read(path)


@pytest.mark.parametrize("how", ["relative", "absolute", "link"])
@pytest.mark.parametrize("where", ["unused", "attribute"])
def test_no_file_outside_its_folder_is_read_or_listed(tmp_path, how, where):
    (other := tmp_path / "other.data").write_bytes(bytes(4))
    (folder := tmp_path / "model").mkdir()
    (folder / "link").symlink_to(other)
    model = onnx.load(path := blur(folder / "net.onnx"))
    tensor = onnx.TensorProto(name="t", dims=[1], data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = tensor.EXTERNAL
    location = {"relative": "../other.data", "absolute": str(other), "link": "link"}[how]
    tensor.external_data.add(key="location", value=location)
    if where == "unused":
        model.graph.initializer.append(tensor)
    else:
        model.graph.node.append(node("ConstantOfShape", ["shape"], ["z"], value=tensor))
    path.write_bytes(model.SerializeToString())
    for read in (files_of, load_outside):
        with pytest.raises(QuietscanError, match="leads out of its folder"):
            read(path)


SAME = [node("Identity", ["x"], ["y"])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": ("n", "c", "h", "w")}, r"'x' \(any, any, any, any\) does not show where"),
        ({"shape": (1, 3, 8, 3)}, "does not show where"),
        ({"shape": (1, 4, "h", "w")}, "does not show where"),
        ({"shape": (1, 8, 8)}, "does not show where"),
        ({"dtype": np.uint8}, r"'x' is tensor\(uint8\)"),
        ({"told": {"mask": (1,)}}, r"inputs 'x' .*, 'mask' \(1\)"),
        ({"nodes": [*SAME, node("Neg", ["x"], ["z"])], "outputs": "yz"}, r"outputs \['y', 'z'\]"),
        ({"nodes": [node("Concat", ["x", "x"], ["y"], axis=1)]}, r"gives float32 of shape \(1, 2,"),
        ({"nodes": [node("Conv", ["x", "box"], ["y"])], "box": box()}, "of the same shape"),
        ({"nodes": [node("Unheard", ["x"], ["y"])]}, "cannot be loaded.*Unheard"),
    ],
)
def test_what_is_ambiguous_or_no_denoiser_is_refused(path, options, message):
    write(path, **{"nodes": SAME} | options)
    with pytest.raises(QuietscanError, match=rf"^{path}: .*{message}"):
        load_outside(path, value_range=WIDE)


@pytest.mark.parametrize("kept", [0, 1, 40, -3])
def test_a_file_that_is_cut_short_is_refused(path, kept):
    path.write_bytes(blur(path).read_bytes()[:kept])
    with pytest.raises(QuietscanError, match=r"net\.onnx: is damaged"):
        load_outside(path, value_range=WIDE)


@pytest.mark.parametrize("ends", [None, (1, 1), (240, -160), (0, np.inf), (np.nan, 1)])
def test_a_range_is_needed_and_must_rise(path, ends):
    both = r"--range -1024 3071 .* `range: \[-1024, 3071\]` in params"
    with pytest.raises(QuietscanError, match="LOW first" if ends else both):
        load_outside(blur(path), value_range=ends)


def test_the_runtime_starts_late_and_without_telemetry():
    script = """
import os, sys
from pathlib import Path
from quietscan.models.outside import onnx_files

def stop_at_runtime(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        sys.exit(os.environ.get("ORT_DISABLE_TELEMETRY"))

assert "onnxruntime" not in sys.modules
sys.addaudithook(stop_at_runtime)
onnx_files.start_session(None, Path(), 1)
"""
    unset = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run([sys.executable, "-c", script], env=unset, capture_output=True, text=True)
    assert done.stderr == "1\n"
