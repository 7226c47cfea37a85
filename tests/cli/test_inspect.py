import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from scipy import ndimage
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.errors import QuietscanError
from quietscan.io.volumes import Volume

RADIUS = np.hypot(*(np.indices((160, 160)) - 79.5))
CLEAN = ndimage.gaussian_filter(np.select([RADIUS < 50, RADIUS < 68], [50.0, -100], -1000), 0.6)


def save(name, clean=CLEAN, noise=20, slices=3):
    added = np.random.default_rng(0).standard_normal((slices, *clean.shape[-2:]))
    np.save(name, (clean + noise * added).astype(np.float32))


@pytest.fixture
def inspect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("smith.npy")
    save("jones.npy", noise=10)
    return lambda *words: CliRunner().invoke(
        app, ["inspect", *map(str, words)], catch_exceptions=False
    )


@pytest.mark.parametrize(
    ("before", "after", "status", "words"),
    [
        (CLEAN, CLEAN, 0, "No check found harm"),
        (CLEAN, CLEAN + 10, 1, "CT numbers shifted in fat (+"),
        (CLEAN * 0, CLEAN * 0, 3, "cannot be judged in full: see Sharpness"),
    ],
)
def test_the_exit_status_follows_the_findings(inspect, before, after, status, words):
    save("smith.npy", before)
    save("jones.npy", after, 10)
    result = inspect("smith.npy", "jones.npy", "--pixel-mm", 0.8, "--html", "page.html")
    assert result.exit_code == status
    assert words in result.stdout and words in Path("page.html").read_text()


def test_json_and_page_name_no_file_and_load_nothing(inspect, tmp_path):
    printed = inspect("smith.npy", "jones.npy", "--json", "--html", "page.html").stdout
    (series,) = json.loads(printed)["series"]
    assert series["findings"][0]["figures"]["after_hu"] == pytest.approx(10, rel=0.05)
    assert series["notes"] == ["Pixels were taken to be 0.7 mm; see --pixel-mm."]
    page = re.sub(r'"data:[^"]*"', "", Path("page.html").read_text())
    assert not re.search(rf"smith|jones|{tmp_path.name}|//|url\(|<script", page + printed)


def test_a_long_scan_is_sampled_and_its_worst_slice_is_shown(inspect, monkeypatch):
    lost = np.zeros((200, 160, 160))
    lost[5, 60:100, 79:82] = 150
    save("smith.npy", CLEAN + lost, slices=200)
    save("jones.npy", noise=10, slices=200)
    read, seen = Volume.read, set()
    monkeypatch.setattr(Volume, "read", lambda self, i: seen.add(i) or read(self, i))
    result = inspect("smith.npy", "jones.npy", "--slices", 20, "--html", "page.html")
    assert len(seen) == 20 and "20 of 200 slices were examined" in result.stdout
    page = Path("page.html").read_text()
    assert "most clearly in slice 6." in page and "Slice 6 of 200" in page and "<rect" in page
    assert page.count("<section") == 6


def test_each_series_is_judged_alone(inspect):
    for folder, noise, shift in (("in", 20, 0), ("out", 10, 10)):
        Path(folder).mkdir()
        save(f"{folder}/a.npy", CLEAN, noise)
        save(f"{folder}/b.npy", CLEAN + shift, noise)
    record = json.loads(inspect("in", "out", "--json", "--html", "page.html").stdout)
    assert [one["outcome"] for one in (record, *record["series"])] == [
        "flagged",
        "passed",
        "flagged",
    ]
    assert "Slices of series 2" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ({}, "smith.npy and jones.npy are identical"),
        ({"slices": 2}, "no partner in jones.npy"),
        ({"clean": CLEAN[:128]}, "is 128 x 160"),
        ({"clean": np.roll(CLEAN, 20, 0)}, "do not show the same anatomy"),
        ({"clean": CLEAN + 1024}, "not in HU"),
    ],
)
def test_mismatched_scans_are_refused(inspect, after, message):
    save("jones.npy", **after)
    with pytest.raises(QuietscanError, match=message):
        inspect("smith.npy", "jones.npy", "--html", "page.html")
    assert not Path("page.html").exists()


def test_photographs_are_refused(inspect):
    Image.new("RGB", (40, 40)).save("photo.png")
    with pytest.raises(QuietscanError, match="not CT but a photograph"):
        inspect("photo.png", "photo.png")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("jones.npy", "is an input"),
        ("link.html", "is an input"),
        ("in/page.html", "would lie inside"),
        ("notes.txt", "the name of a page"),
        ("absent/page.html", "no folder"),
    ],
)
def test_the_page_replaces_no_input(inspect, page, message):
    Path("in").mkdir()
    Path("smith.npy").rename("in/smith.npy")
    Path("link.html").symlink_to("in/smith.npy")
    with pytest.raises(QuietscanError, match=message):
        inspect("in", "jones.npy", "--html", page, "--overwrite")


def test_an_existing_page_needs_overwrite(inspect):
    Path("page.html").write_text("mine")
    with pytest.raises(QuietscanError, match="add --overwrite"):
        inspect("smith.npy", "jones.npy", "--html", "page.html")
    inspect("smith.npy", "jones.npy", "--html", "page.html", "--overwrite")
    assert Path("page.html").read_text().startswith("<!doctype")


@pytest.mark.parametrize("pixel_mm", [0.7, 1.0])  # the second is resampled
def test_the_lesions_meet_the_network_as_denoise_applies_it(inspect, denoise, weights, pixel_mm):
    denoise("smith.npy", "out.npy", "--pixel-mm", pixel_mm)
    for after, own in (("out.npy", True), ("jones.npy", False)):
        words = "--json", "--weights", weights["ct"], "--pixel-mm", pixel_mm
        record = json.loads(inspect("smith.npy", after, *words).stdout)
        figures = record["series"][0]["findings"][-1]["figures"]
        assert figures["after_is_its_output"] is own
        assert figures["lesions"][0]["kept"] == pytest.approx(1, abs=0.01)
    with pytest.raises(QuietscanError, match="for photographs"):
        inspect("smith.npy", "out.npy", "--weights", weights["rgb"])


def test_lesions_names_the_built_in_denoiser_at_any_strength(inspect, run):
    run("denoise", "smith.npy", "out.npy", "--strength", 0.5)
    for strength, own in ((0.5, True), (1, False)):
        printed = inspect("smith.npy", "out.npy", "--lesions", "--strength", strength, "--json")
        lesions = json.loads(printed.stdout)["series"][0]["findings"][-1]
        assert lesions["figures"]["after_is_its_output"] is own
    with pytest.raises(QuietscanError, match="add --lesions"):
        inspect("smith.npy", "out.npy", "--strength", 0.5)


def test_without_weights_torch_is_not_imported(inspect):
    command = [sys.executable, "-X", "importtime", "-m", "quietscan", "inspect"]
    words = ["smith.npy", "jones.npy", "--html", "page.html"]
    log = subprocess.run(command + words, capture_output=True, text=True, check=True).stderr
    assert "| numpy\n" in re.sub(" +", " ", log) and " torch\n" not in log


def test_a_vendors_dicom_is_paired_by_position_and_none_of_its_text_is_shown(inspect, samples):
    source, texts = samples / "ct/lidc-idri/LIDC-IDRI-0001", set()
    Path("vendor").mkdir()
    for number, file in enumerate(sorted(source.iterdir(), reverse=True)):
        header = pydicom.dcmread(file)
        texts |= {
            str(e.value) for e in header if e.VR in ("LO", "PN", "UI", "DA", "SH") and e.value
        }
        header.RescaleIntercept += 10
        header.SeriesInstanceUID = "1.2.3"
        header.save_as(f"vendor/{number}")
    printed = inspect(source, "vendor", "--slices", 1, "--json", "--html", "page.html").stdout
    tissues = json.loads(printed)["series"][0]["findings"][1]["figures"]["tissues"]
    assert [row["shift_hu"] for row in tissues.values()] == pytest.approx([10] * 5, abs=0.1)
    shown = re.sub(r'"data:[^"]*"', "", Path("page.html").read_text()) + printed
    assert len(texts) > 5 and not [text for text in texts if len(text) > 4 and text in shown]
