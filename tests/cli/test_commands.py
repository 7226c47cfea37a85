"""What simulate and score compute, what denoise does about mismatches, and the manual."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from typer.testing import CliRunner

from quietscan import read_ct
from quietscan.cli.main import app
from quietscan.errors import QuietscanError
from quietscan.evaluation import user_scans
from quietscan.physics.phantoms.patient import phantom
from tests.io.test_dicom import image, write

RNG = np.random.default_rng(0)
DISC = np.hypot(*(np.indices((96, 96)) - 47.5)) < 44
WATER = np.where(DISC, RNG.normal(0, 10, (2, 96, 96)), -1000)


def test_the_commands_import_nothing_heavy():
    code = "import sys, quietscan.cli.file_commands; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_added_variance_follows_the_dose_and_not_the_neighbours(run):
    Path("in").mkdir()
    np.save("in/a.npy", WATER[::-1])
    np.save("in/b.npy", WATER)
    for dose in (1, 0.5, 0.25):
        run("simulate", "in", f"out{dose * 100:.0f}", "--dose", dose, "--pixel-mm", 2)
    full, half, quarter = (np.load(f"out{n}/b.npy") - WATER for n in (100, 50, 25))
    assert not full.any()
    assert quarter[:, DISC].var() / half[:, DISC].var() == pytest.approx(3, rel=0.1)
    assert abs(np.corrcoef(quarter[0, DISC], quarter[1, DISC])[0, 1]) < 0.1
    run("simulate", "in/b.npy", "alone.npy", "--dose", 0.25, "--pixel-mm", 2)
    assert Path("alone.npy").read_bytes() == Path("out25/b.npy").read_bytes()


@pytest.mark.parametrize(
    ("elements", "reason"),
    [
        ({"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]}, "only in axial slices"),
        ({"PixelSpacing": [0.5, 0.75]}, "only in square pixels"),
        ({"PixelSpacing": [700, 700]}, "pixel size must be wrong"),
    ],
)
def test_dose_is_not_simulated_where_the_model_does_not_hold(run, tmp_path, elements, reason):
    with pytest.raises(QuietscanError, match=reason):
        run("simulate", write(tmp_path / "a", **elements), "b", "--dose", 0.5)


def test_photographs_get_noise_of_sigma(run):
    Image.new("RGB", (99, 99), (128,) * 3).save("a.png")
    for sigma in (25, 5, 40):
        run("simulate", "a.png", f"{sigma}.png", "--sigma", sigma)
        noise = read(f"{sigma}.png") - 128.0
        assert noise.std() == pytest.approx(sigma, rel=0.02) and abs(noise.mean()) < 1
    for words, cause in (([], "give --dose"), (["--dose", 0.5], "need --sigma")):
        with pytest.raises(QuietscanError, match=cause):
            run("simulate", "a.png", "b.png", *words)


def read(path):
    with Image.open(path) as photo:
        return np.asarray(photo)


@pytest.mark.parametrize(
    ("words", "seen", "remark"),
    [
        (["--pixel-mm", 0.7], 96, None),
        (["--pixel-mm", 0.3], 48, "noise is found at that size"),
        (["--pixel-mm", 1.2], 192, "noise is found at that size"),
        (["--pixel-mm", 1.2, "--no-resample"], 96, "expect a poor result"),
        (["--pixel-mm", 0.01], 32, "expect a poor result"),
        ([], 96, "taken to be the weights' 0.6 mm"),
    ],
)
def test_other_pixel_sizes_are_resampled_and_flagged(
    denoise, monkeypatch, caplog, words, seen, remark
):
    shapes = []
    monkeypatch.setattr(
        user_scans, "run_network", lambda _, hu, *__: shapes.append(hu.shape) or hu + 7
    )
    np.save("a.npy", WATER[0])
    denoise("a.npy", "b.npy", *words)
    assert shapes == [(seen, seen)]
    assert remark in caplog.text if remark else not caplog.text
    np.testing.assert_allclose(np.load("b.npy"), WATER[0] + 7, atol=0.01)  # as sharp as it was


@pytest.mark.parametrize("window", [None, (-160, 240)])
def test_ct_scores_agree_with_scikit_image(run, window):
    test = WATER + RNG.normal(0, 30, WATER.shape)
    np.save("a.npy", WATER)
    np.save("b.npy", test)
    scores = json.loads(
        run("score", "a.npy", "b.npy", "--json", *(["--window", *window] if window else []))
    )
    expected = []
    for a, b in zip(WATER, test, strict=True):
        low, high = window or (a.min(), a.max())
        a, b = ((np.clip(x, low, high) if window else x) - low for x in (a, b))
        measures = (peak_signal_noise_ratio, structural_similarity)
        expected.append(
            [*(f(a, b, data_range=high - low) for f in measures), np.mean((a - b) ** 2) ** 0.5]
        )
    found = [scores[name] for name in ("psnr", "ssim", "rmse")]
    np.testing.assert_allclose(found, np.mean(expected, 0), atol=1e-6)


@pytest.mark.parametrize(("anatomy", "low", "high"), [("chest", -1350, 150), ("head", 0, 80)])
def test_a_scan_is_also_scored_in_the_window_of_its_anatomy(run, anatomy, low, high):
    clean = phantom(anatomy, 0, 2, 64).hu
    np.save("a.npy", clean)
    np.save("b.npy", clean + 5)
    found = json.loads(run("score", "a.npy", "b.npy", "--json"))["anatomies"]
    asked = json.loads(run("score", "a.npy", "b.npy", "--json", "--window", low, high))
    assert [*found] == [anatomy] and found[anatomy].items() <= asked.items()
    assert f"as {anatomy}, in {low} to {high} HU" in run("score", "a.npy", "b.npy")


def test_photo_scores_agree_with_scikit_image(run):
    a = gaussian_filter(RNG.integers(0, 256, (30, 40, 3), np.uint8), 1)
    b = (a + RNG.integers(0, 9, a.shape)).astype(np.uint8)
    for path, samples in (("x/p.png", a), ("y/p.bmp", b)):
        Path(path).parent.mkdir()
        Image.fromarray(samples).save(path)
    scores = json.loads(run("score", "x", "y", "--json"))
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    assert scores["psnr"] == pytest.approx(peak_signal_noise_ratio(a, b), abs=1e-6)
    assert scores["ssim"] == pytest.approx(structural_similarity(a, b, **wang), abs=1e-6)
    assert scores["rmse"] == pytest.approx(255 * 10 ** (-scores["psnr"] / 20), abs=1e-5)


def test_slices_pair_by_position_whatever_their_names(run, tmp_path):
    for z, name in enumerate("102"):
        write(tmp_path / "x" / str(z), image(z), z + 0.0249)
        write(tmp_path / "y" / name, image(z), z + 0.0251)
    scores = json.loads(run("score", "x", "y", "--json"), parse_constant=pytest.fail)
    assert [scores[name] for name in ("psnr", "ssim", "rmse", "images")] == [100, 1, 0, 3]
    stored = nibabel.Nifti1Image(read_ct("x")[0].hu.T, np.diag([1, 1, 2, 1]))
    nibabel.save(stored, "a.nii")
    nibabel.save(stored.as_reoriented([[2, -1], [0, 1], [1, -1]]), "b.nii.gz")
    assert "rmse 0.00 HU" in run("score", "a.nii", "b.nii.gz")
    stored.affine[1, 3] = 0.6
    nibabel.save(stored, "c.nii")
    with pytest.raises(QuietscanError, match="shifted or flipped"):
        run("score", "a.nii", "c.nii")

    for change, cause in (
        ({"z": 9}, "no partner in y for x/2, slice at 2.02 mm"),
        ({"z": 2.02, "stored": image(size=40)}, "is 40 x 40, but"),
        ({"z": 2.02, "PixelSpacing": [1, 1]}, "another pixel size"),
        ({"z": 2.02, "ImagePositionPatient": [7, 0, 2.02]}, "shifted or flipped"),
    ):
        write(tmp_path / "y" / "2", **change)
        with pytest.raises(QuietscanError, match=cause):
            run("score", "x", "y")
    with pytest.raises(QuietscanError, match="same format"):
        run("score", "x", "a.nii")
    with pytest.raises(QuietscanError, match="greater HIGH"):
        run("score", "x", "x", "--window", 40, 40)


def test_the_physicist_s_guide_gives_its_results(weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (Path(__file__).parents[2] / "docs" / "physicist.md").read_text(encoding="utf-8")
    write(tmp_path / "my-scan" / "0", WATER[0].astype(np.int16), PixelSpacing=[0.7, 0.7])
    Image.new("RGB", (20, 20), "grey").save("photo.png")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", guide, re.S):
        exec(code, names)
    assert names["hu"].shape == (1, 1, *WATER[0].shape)
    scores = []
    for line in re.findall(r"^quietscan .*", guide, re.MULTILINE):
        words = shlex.split(line)[1:]
        if "--weights" in words:
            stored = Path(words[words.index("--weights") + 1])
            stored.parent.mkdir(parents=True)
            shutil.copy(weights["rgb"], stored)
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == 0 or words[0] == "inspect"  # whose status is its finding
        scores += map(float, re.findall(r"^psnr (\S+)", done.stdout, re.MULTILINE))
    assert scores[1] > scores[0] + 3
    assert "Small lesions" in Path("findings.html").read_text(encoding="utf-8")
    assert Path("clean.png").is_file()
