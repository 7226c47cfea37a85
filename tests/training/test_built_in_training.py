"""The built-in denoiser's list of slices, its fresh pairs and the command that trains it."""

import csv
import runpy
from collections import defaultdict
from pathlib import Path

import numpy as np
import pydicom
import pytest
from ruamel.yaml import YAML
from scipy.ndimage import gaussian_filter

from quietscan import load_model
from quietscan.data.fresh_noise import FreshNoise, Mixture
from quietscan.data.listed_slices import Listed, find_slices, read_list
from quietscan.data.training_noise import training_noise
from quietscan.errors import QuietscanError
from quietscan.models.weights import SHIPPED
from tests.io.test_dicom import write
from tests.workspace import ROOT

PLAN = YAML(typ="safe").load(SHIPPED.with_name("recipe.yaml"))
OWN_HU = 10
INSIDE = np.hypot(*(np.indices((128, 128)) - 63.5)) < 62
MIDDLE = np.s_[32:96, 32:96]


@pytest.fixture
def listing(tmp_path):
    """A water disc with noise of its own for each split, in `scans` beside the list."""
    with (tmp_path / "slices.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(Listed.model_fields)
        for seed, split in enumerate(("train", "val", "test")):
            own = gaussian_filter(np.random.default_rng(seed).standard_normal(INSIDE.shape), 0.5)
            hu = np.where(INSIDE, OWN_HU * own / own.std(), -3024).round().astype(np.int16)
            path = write(tmp_path / "scans" / split, hu, PixelSpacing=[0.8, 0.8])
            rows.writerow(
                [split, "set", split, "sharp", "1.2.3", pydicom.dcmread(path).SOPInstanceUID]
            )
    return tmp_path / "slices.csv"


def fresh(listing, **changes):
    plain = {"versions": 1, "phantoms": 0, "lesions": 0, "pixel_mm": [0.8, 0.8]}
    slices = find_slices(listing, listing.parent / "scans", "train")
    return FreshNoise(slices, Mixture(**PLAN["mixture"] | plain | changes), seed=0)


def test_no_patient_is_on_two_sides():
    splits = defaultdict(set)
    for row in read_list(SHIPPED.with_name("slices.csv")):
        splits[row.patient].add(row.split)
    assert all(len(own) == 1 for own in splits.values())
    assert splits["LIDC-IDRI-0001"] == {"test"}  # the demo is tested on this patient


def test_the_shipped_weights_follow_the_recipe():
    card, recipe = load_model().card, PLAN["training"]
    assert (card.model, card.arguments) == (recipe["model"], recipe["network"])
    assert card.steps == recipe["schedule"]["steps"]


def test_a_missing_slice_is_named_by_its_series(listing):
    (listing.parent / "scans" / "val").unlink()
    assert len(find_slices(listing, listing.parent / "scans", "train", "test")) == 2
    with pytest.raises(QuietscanError, match=r"lacks 1 .* series 1\.2\.3 of set"):
        find_slices(listing, listing.parent / "scans", "val")


@pytest.mark.parametrize("dose", [0.1, 0.5])
def test_the_target_is_on_average_free_of_the_slice_s_own_noise(listing, dose):
    pairs, rng = fresh(listing, doses=[dose, dose]), np.random.default_rng(0)
    noisy, target = np.stack([pairs.pair(0, lambda x: x[MIDDLE], rng) for _ in range(20)], 1)
    noisy, target = (x - x.mean((1, 2), keepdims=True) for x in (noisy, target))
    own = pairs.image("full", 0)[MIDDLE].std()
    assert noisy.std() == pytest.approx(own / dose**0.5, rel=0.15)
    # Water is flat, so nothing in the input may foretell the target.
    assert abs((noisy * target).mean() / noisy.var()) < 0.1
    assert abs(np.corrcoef((noisy - target)[:2].reshape(2, -1))[0, 1]) < 0.2


def test_padding_gets_no_noise(listing):
    noisy, _ = fresh(listing).pair(0)
    assert np.ptp(noisy[:8, :8]) < 0.01 < noisy[MIDDLE].std()


def test_the_recorded_noise_follows_the_dose(listing):
    low, high = (training_noise(fresh(listing, doses=[d, d])) for d in (0.1, 0.4))
    assert low / high == pytest.approx(2, rel=0.15)


def test_the_command_trains_without_the_test_slices_and_resumes(listing, monkeypatch, caplog):
    monkeypatch.chdir(listing.parent)
    Path("scans/test").unlink()
    short = {"steps": 3, "batch": 2, "patch": 32, "validation_images": 2, "curve_points": 1}
    training = PLAN["training"] | {"network": {"widths": [4, 4], "depths": [1, 1]}}
    training["schedule"] = training["schedule"] | short
    mixture = PLAN["mixture"] | {"versions": 2, "phantoms": 1}
    YAML(typ="safe").dump({"mixture": mixture, "training": training}, Path("recipe.yaml"))
    main = runpy.run_path(ROOT / "stages" / "denoiser.py")["main"]
    weights, written = Path("runs/denoiser/weights.safetensors"), []
    for _ in range(2):
        main("scans", "recipe.yaml")
        written.append(weights.read_bytes())
    assert written[0] == written[1] and "after step 3" in caplog.text
    model = load_model(weights)
    assert model.card.pixel_mm is None and model.network.head.weight.any()
