"""Bad input gets one line, and no file is lost or left half written."""

import resource
import signal
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from quietscan.errors import QuietscanError
from quietscan.evaluation import user_scans
from quietscan.io import dicom_pixels
from tests.io.test_dicom import image, write


def tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def refused(denoise, tmp_path):
    (tmp_path / "in").mkdir()
    np.save("in/a.npy", image())

    def refused(cause, *words, **net):
        before = tree()
        with pytest.raises(QuietscanError, match=cause) as error:
            denoise(*words or ("in", "out"), **net)
        assert "\n" not in str(error.value) and tree() == before

    return refused


def test_inputs_are_never_replaced(refused):
    Path("linked").symlink_to("in")
    Path("hard.npy").hardlink_to("in/a.npy")
    Path("out").mkdir()
    Path("out/a.npy").symlink_to("../in/a.npy")
    for target in ("in", "linked", "out", "out/../in", "new/../in"):
        refused("is an input", "in", target, "--overwrite")
    for target in ("in/a.npy", "in", "hard.npy", "new/../in/a.npy"):
        refused("is an input", "in/a.npy", target, "--overwrite")
    for target in ("in/new", "linked/new"):
        refused("inside in", "in", target, "--overwrite")


def test_outputs_are_replaced_only_when_asked(refused, denoise):
    Path("out").mkdir()
    for name in ("a.npy", "notes"):
        Path("out", name).write_text("mine")
    refused("exists: add --overwrite")
    refused("not a folder", "in", "out/notes")
    refused("another format", "in/a.npy", "b.nii")
    denoise("in", "out", "--overwrite")
    np.testing.assert_array_equal(np.load("out/a.npy"), image() + 7)
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.npy", "notes"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(refused, denoise, monkeypatch, number):
    np.save("in/b.npy", [image()] * 2)
    calls, before = [], tree()

    def network(model, hu, *_):
        calls.append(tree())
        if len(calls) == 3:
            signal.raise_signal(number)
        return hu

    monkeypatch.setattr(user_scans, "run_network", network)
    try:
        status = denoise("in", "new/out")
    except SystemExit as end:
        status = end.code
    assert status == 128 + number and tree() == before != calls[-1]


def test_a_write_that_fails_leaves_nothing(refused):
    np.save("in/b.npy", np.stack([image()] * 999))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, limits[1]))
    try:
        refused("cannot write .*out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_weights_that_do_not_fit(refused, denoise, weights, monkeypatch):
    Image.new("RGB", (8, 8)).save("a.png")
    refused("are for photographs, not for CT", net="rgb")
    refused("are for CT, not for photographs", "a.png", "b.png")
    refused("projections", net="sinogram")
    refused("gives NaN", net="nan")
    refused("give the scans' dose", net="dosed")
    refused("at most 1", "in", "out", "--dose", 25, net="dosed")
    Path("cut").write_bytes(weights["ct"].read_bytes()[:-9])
    monkeypatch.setitem(weights, "cut", "cut")
    refused("damaged", net="cut")
    told = []
    monkeypatch.setattr(user_scans, "run_network", lambda _, hu, k, __: told.append(k.dose) or hu)
    denoise("in", "out", "--dose", 0.25, net="dosed")
    assert told == [0.25]


def test_damaged_files(refused, tmp_path):
    nibabel.save(nibabel.Nifti1Image(image()[..., None], np.eye(4)), "whole.nii.gz")
    for whole in (Path("whole.nii.gz"), write(tmp_path / "whole.dcm"), Path("in/a.npy")):
        cut = Path("in", f"z{whole.name}")
        for length in (0, 60, whole.stat().st_size - 40):
            cut.write_bytes(whole.read_bytes()[:length])
            refused(f"{cut} is truncated")
        cut.unlink()
    np.save("in/z.npy", [image(), image() + np.inf])
    refused("z.npy holds infinite values")
    Image.new("RGB", (40, 40)).save("in/b.png")
    Path("in/c.png").write_bytes(Path("in/b.png").read_bytes()[:50])
    Path("in/z.npy").unlink()
    refused("c.png.*damaged", net="rgb")


def test_nothing_to_do(refused):
    Path("empty").mkdir()
    refused("the folder is empty", "empty", "out")
    refused("does not exist", "absent", "out")
    for array in (image() / 1000, image() + 1024, np.array([{}])):
        np.save("in/a.npy", array)
        refused("not in HU")
    np.save("in/a.npy", image().reshape(16, 48, 3))
    refused("neither")
    page = Image.new("RGB", (8, 8))
    page.save("pages.tif", save_all=True, append_images=[page])
    refused("several pages", "pages.tif", "out", net="rgb")


def test_stray_files_and_mixed_sizes_do_not_stop_a_run(refused, denoise, caplog):
    np.save("in/b.npy", image(size=7))
    for name in ("notes.txt", "._a.npy", "shot.png"):
        Path("in", name).write_text("stray")
    assert denoise("in", "out") == "Denoised 2 slices: out\n"
    assert caplog.text.count("Left out") == 3
    np.testing.assert_array_equal(np.load("out/b.npy"), image(size=7) + 7)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((9000, 9, 1), "9000 pixels"), ((9, 9, 30000), "30,000 slices"), ((4096, 4096, 999), "GiB")],
)
def test_limits_are_checked_from_the_header(refused, shape, cause):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    with nibabel.openers.Opener("in/b.nii.gz", "wb") as file:
        header.write_to(file)
    refused(f"{cause}.*limit|limit.*{cause}")


def test_compressed_dicom_is_limited_too(refused, tmp_path, monkeypatch):
    dataset = pydicom.dcmread(write(tmp_path / "in" / "b", syntax=uid.RLELossless))
    dataset.NumberOfFrames = 10**9
    dataset.save_as("in/b")
    refused("slices, past the limit")
    flat = np.zeros((999, 999), np.int16)
    write(tmp_path / "in" / "b", flat, syntax=uid.DeflatedExplicitVRLittleEndian)
    monkeypatch.setattr(dicom_pixels, "MOST_INFLATED", 10**6)
    refused("inflates to more")
