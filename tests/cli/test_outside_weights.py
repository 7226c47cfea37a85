"""`denoise` with ONNX files and the authors' checkpoints, and `onnx`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.cli.onnx_command import onnx
from quietscan.errors import QuietscanError
from quietscan.models.outside.loading import load_outside
from tests.cli.test_dicom_output import hu
from tests.cli.test_inspect import save
from tests.io.test_dicom import write
from tests.models.outside.authors import case
from tests.models.outside.onnx_models import adding_sigma, blur, with_data_file

RNG = np.random.default_rng(0)
SLICE = np.rint(RNG.normal(0, 20, (40, 60)) + np.repeat([-900, 40, 1200], 20))
SOFT = ("--range", "-160", "240")


@pytest.fixture
def scan(run):
    write(Path("a.dcm"), SLICE.astype(np.int16), RescaleIntercept=0)
    return "a.dcm"


def photo(name, sigma):
    levels = np.rint(RNG.normal(100, sigma, (72, 72, 3))).astype(np.uint8)
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(levels).save(name)
    return levels


def test_a_windowed_model_smooths_tissue_and_leaves_bone(run, scan, caplog):
    blur(Path("m.onnx"), after=[("Clip", "a", "b")], a=np.float32(0), b=np.float32(1))
    run("denoise", scan, "b.dcm", "--weights", "m.onnx", *SOFT)
    result = hu("b.dcm")
    np.testing.assert_array_equal(result[1:-1, 41:-1], SLICE[1:-1, 41:-1])
    assert result[1:-1, 21:39].std() < 8
    assert len(caplog.messages) == 1 and "above 240 HU" in caplog.text
    with pytest.raises(QuietscanError, match=r"m\.onnx: .*--range"):
        run("denoise", scan, "c.dcm", "--weights", "m.onnx")


def test_inspect_tests_lesions_with_the_same_options(run):
    save("a.npy", slices=1)
    model = adding_sigma(Path("m.onnx"), 1, ())
    options = ["--weights", str(model), *SOFT, "--sigma", "2", "--pixel-mm", "0.8"]
    run("denoise", "a.npy", "b.npy", *options)
    words = ["inspect", "a.npy", "b.npy", "--json", *options]
    (series,) = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)["series"]
    assert series["findings"][-1]["figures"]["after_is_its_output"] is True


def test_another_range_or_data_file_makes_another_series(run, scan):
    data = with_data_file(blur(Path("m.onnx")))

    def series(*ends):
        run("denoise", scan, "b.dcm", "--overwrite", "--weights", "m.onnx", "--range", *ends)
        return pydicom.dcmread("b.dcm").SeriesInstanceUID

    first = series(0, 500)
    assert first == series(0, 500) != series(0, 400)
    data.write_bytes(np.full(9, 0.11, np.float32).tobytes())
    assert series(0, 500) != first


def test_a_model_for_ct_is_told_the_noise_in_hu(run, scan):
    words = ("denoise", scan, "b.dcm", "--weights", adding_sigma(Path("m.onnx"), 1, ()), *SOFT)
    with pytest.raises(QuietscanError, match="give it in HU"):
        run(*words)
    run(*words, "--sigma", 12)
    np.testing.assert_array_equal(hu("b.dcm"), SLICE + 12)


def test_a_model_for_photographs_is_told_each_ones_own_noise(run):
    before = {sigma: photo(f"in/{sigma}.png", sigma) for sigma in (5, 20)}
    run("denoise", "in", "out", "--weights", adding_sigma(Path("m.onnx"), 3, ()), "--range", 0, 255)
    for sigma, levels in before.items():
        told = np.mean(np.array(Image.open(f"out/{sigma}.png"), float) - levels)
        assert told == pytest.approx(sigma, rel=0.15)


def test_the_built_in_denoiser_loads_nothing_of_onnx(scan):
    script = f"""
import sys
from quietscan.cli.main import app

app(["denoise", "{scan}", "b.dcm"], standalone_mode=False)
sys.exit(any(name.startswith("onnx") for name in sys.modules))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert Path("b.dcm").exists()


def test_a_checkpoint_is_recognised_by_its_keys(run):
    torch.save(case("drunet")[0], "m.pth")
    levels = torch.tensor(photo("a.png", 20)).permute(2, 0, 1)[None]
    run("denoise", "a.png", "b.png", "--weights", "m.pth", "--sigma", 20)
    expected = load_outside(Path("m.pth"), sigma=20)(levels)[0].permute(1, 2, 0).clamp(0, 255)
    np.testing.assert_allclose(np.array(Image.open("b.png")), expected, atol=0.501)


def test_an_exported_network_denoises_as_its_weights_do(run, scan, weights, capsys):
    onnx(weights["ct"], Path("m.onnx"))
    assert capsys.readouterr().out.endswith("--range 0 500\n")
    run("denoise", scan, "b.dcm", "--weights", "m.onnx")
    np.testing.assert_array_equal(hu("b.dcm"), SLICE + 7)


def test_exporting_replaces_nothing_unasked(run, weights):
    (target := Path("m.onnx")).write_bytes(weights["ct"].read_bytes())
    with pytest.raises(QuietscanError, match="add --overwrite"):
        onnx(weights["ct"], target)
    with pytest.raises(QuietscanError, match="is an input"):
        onnx(target, target, overwrite=True)
    with pytest.raises(QuietscanError, match=r"ends in \.onnx"):
        onnx(weights["ct"], Path("m.bin"))
    assert target.read_bytes() == weights["ct"].read_bytes()
