"""From files to records, against scikit-image and the protocol written out afresh."""

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from quietscan.data.layout import Layout
from quietscan.data.photo_stack import PhotoStack
from quietscan.data.photos import Photo, Sieve, generated
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.schema import Method
from quietscan.io.images import find_images, read_image


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blur(noisy):
    return gaussian_filter(noisy, (1, 1, 0))


def ours(files, sigma):
    layout = Layout("smoke", study="ossmdnet")
    folder = layout.pairs("test", "natural", "kodak24")
    photos = [Photo("", "test", "x", str(f), lambda f=f: read_image(f).rgb8) for f in files]
    PhotoStack.write(folder, ["full"], Sieve().rows(photos))
    denoisers = {0: lambda noisy, *_: [*map(blur, noisy)]}
    evaluate(Method(run="blur", model="blur"), denoisers, [PhotoStack(folder, sigma)], layout)
    with layout.records("blur").open() as records:
        return {r["patient"]: (float(r["psnr"]), float(r["ssim"])) for r in csv.DictReader(records)}


def theirs(file, sigma):
    with Image.open(file) as image:
        clean = np.asarray(image.convert("RGB"))
    np.random.seed(0)
    noisy = clean / 255 + np.random.normal(0, sigma / 255, clean.shape)
    output = blur(np.float32(255 * noisy)).clip(0, 255).round().astype(np.uint8)
    window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return (
        peak_signal_noise_ratio(clean, output, data_range=255),
        structural_similarity(clean, output, data_range=255, channel_axis=2, **window),
    )


def assert_agreement(files, sigma):
    scores = ours(files, sigma)
    assert len(scores) == len(files) > 1
    for file in files:
        assert scores[str(file)] == pytest.approx(theirs(file, sigma), rel=0, abs=1e-6)
    # Another order, and other company.
    assert ours(files[::-1][:12], sigma).items() <= scores.items()


@pytest.mark.parametrize("sigma", [25, 50])
def test_generated_images(sigma):
    for side in (33, 43, 76):
        Image.fromarray(generated(side + 9, side)[:side]).save(f"{side}.png")
    assert_agreement(find_images(Path()), sigma)


def test_a_few_real_images(samples):
    folders = [samples / "rgb" / name for name in ("cbsd68", "mcmaster", "uc-merced")]
    assert_agreement([find_images(folder)[0] for folder in folders], 25)


@pytest.mark.slow
def test_all_real_images(samples):
    assert_agreement(find_images(samples / "rgb"), 50)
