"""What SimpleITK, scanners and archives write comes back from `simulate` with its meaning."""

import gc
import json
import shutil
import signal
import tempfile
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.pixels import apply_rescale
from scipy.spatial.transform import Rotation

from quietscan import read_ct
from quietscan.cli import score
from quietscan.cli.score import score_files
from quietscan.cli.simulate import Simulation, simulate_files
from quietscan.data.selection import own_patients
from quietscan.errors import QuietscanError
from tests.io.test_dicom import OUTSIDE, image, item, write
from tests.io.test_dicom_forms import (
    ENCODERS,
    body,
    compressed,
    loosely_written,
    write_phases,
)

HU = np.stack([body(z) for z in range(3)])
SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"]


def without_noise(source, target):
    simulate_files(source, target, Simulation(dose=1), overwrite=False)


@st.composite
def placed(draw, hu):
    """`hu` as an image at some place and tilt."""
    volume, mm = sitk.GetImageFromArray(hu), draw(st.floats(0.3, 1.5))
    volume.SetSpacing((mm, mm, draw(st.sampled_from([mm, 2.5, 5.0]))))
    volume.SetOrigin(draw(st.tuples(*[st.integers(-3000, 3000).map(lambda n: n / 10)] * 3)))
    angles = draw(st.tuples(*[st.integers(-15, 15)] * 3))
    volume.SetDirection(Rotation.from_euler("xyz", angles, degrees=True).as_matrix().ravel())
    return volume


def assert_same(after, before, atol=0.0):
    np.testing.assert_allclose(*map(sitk.GetArrayViewFromImage, (after, before)), 0, atol)
    for get in (sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection):
        np.testing.assert_allclose(get(after), get(before), atol=1e-4)


@settings(max_examples=80)
@given(
    st.data(),
    st.sampled_from(SUFFIXES),
    st.sampled_from(["i2", "i4", "i8", "f4", "f8"]),
    st.sampled_from(["LPS", "RAS", "LAI", "RPI", "PLS", "SRA", "AIL"]),
    st.sampled_from(["one", "time", "components"]),
    st.sampled_from([-1000, -2048, -3024, np.nan]),
    st.booleans(),
)
def test_simpleitk_s_volumes(tmp_path_factory, data, suffix, dtype, order, phases, fill, packed):
    folder = tmp_path_factory.mktemp("volume")
    source, target, floats = folder / f"a{suffix}", folder / f"b{suffix}", dtype[0] == "f"
    hu = (HU[:, :, 1:] + 0.25 * floats).astype(dtype)
    hu[:, OUTSIDE[:, 1:]] = fill if floats else np.nan_to_num(fill, nan=-1500)
    volume = data.draw(placed(hu))
    if order[2] not in "SI":  # across the slices; it would be a reformat with another spacing
        volume.SetSpacing((volume.GetSpacing()[0],) * 3)
    volume = sitk.DICOMOrient(volume, order)
    join = {"time": sitk.JoinSeries, "components": sitk.Compose}.get(phases)
    volume = join([volume, volume + 2]) if join else volume
    volume.SetMetaData("kernel", "B30f")
    sitk.WriteImage(volume, source, packed)

    found = read_ct(source)
    assert [series.plane for series in found] == ["axial"] * (2 if join else 1)
    for phase, series in enumerate(found):
        np.testing.assert_array_equal(series.hu, np.where(hu > -1400, hu + 2 * phase, -1000))
    without_noise(source, target)
    before, after = sitk.ReadImage(source), sitk.ReadImage(target)
    assert_same(after, before)
    assert after.GetPixelID() == before.GetPixelID()
    if "nii" in suffix:  # SimpleITK reads a NIfTI's NaN as 0
        np.testing.assert_array_equal(*(nibabel.load(p).dataobj for p in (source, target)))
    else:
        assert after.GetMetaData("kernel") == "B30f"
        assert (
            b"gzip" in (head := target.read_bytes()[:999])
            or b"Data = True\nCompressedDataS" in head
        ) == packed
    assert score_files(source, target)["rmse"] == 0


@given(st.data(), st.sampled_from(["tags", "new uids", "one file"]), st.sampled_from([1, 0.5]))
def test_simpleitk_s_dicom(tmp_path_factory, data, form, slope):
    folder = tmp_path_factory.mktemp("dicom")
    (source := folder / "in").mkdir()
    floats = slope != 1 and form != "one file"
    hu = HU + slope if floats else HU
    volume, writer = data.draw(placed(hu)), sitk.ImageFileWriter()
    writer.SetKeepOriginalImageUID(form == "tags")
    volume.SetMetaData("0008|0060", "CT")
    parts = [volume] if form == "one file" else [volume[:, :, z] for z in range(3)]
    for z, part in enumerate(parts):
        tags = {
            "0008|0060": ["CT"],
            "0008|0008": ["DERIVED", "SECONDARY"],
            "0020|000e": ["1.2.826.0.1.3680043.2.1125.1"],
            "0020|0032": [f"{mm:.4f}" for mm in volume.TransformIndexToPhysicalPoint((0, 0, z))],
            "0020|0037": np.reshape(volume.GetDirection(), (3, 3)).T.ravel()[:6].round(7),
        }
        if floats:
            tags |= {"0028|1052": [0], "0028|1053": [slope], "0028|0103": [1], "0028|0102": [15]}
            tags |= {"0028|0100": [16], "0028|0101": [16]}
        for tag, values in tags.items():
            part.SetMetaData(tag, "\\".join(map(str, values)))
        writer.SetFileName(str(source / f"{z}.dcm"))
        writer.Execute(part)
    without_noise(source, folder / "out")
    for tree in (source, folder / "out"):
        (series,) = read_ct(tree)
        np.testing.assert_array_equal(series.hu, hu)
        files = sorted(map(str, tree.iterdir()))
        assert_same(sitk.ReadImage(files if files[1:] else files[0]), volume, atol=0)


def test_simpleitk_s_series_with_no_tags_at_all(denoise):
    Path("in").mkdir()
    volume = sitk.GetImageFromArray(HU)
    volume.SetSpacing((0.6, 0.6, 2))
    for z in range(3):
        sitk.WriteImage(volume[:, :, z], f"in/slice{9 + z}.dcm")
    denoise("in", "out")
    for tree, added in (("in", 0), ("out", 7)):
        (series,) = read_ct(tree)
        np.testing.assert_array_equal(series.hu, HU + added)
        assert series.pixel_mm == (0.6, 0.6)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".MHA", ".MHD"])
def test_each_phase_gets_its_own_new_values(denoise, caplog, suffix):
    Path("in").mkdir()
    volume = sitk.GetImageFromArray(np.stack([HU, HU + 50]), isVector=False)
    volume.SetSpacing((0.6, 0.6, 0.6, 1))
    sitk.WriteImage(volume, f"in/a{suffix.lower()}", True)
    Path(f"in/a{suffix.lower()}").rename(f"in/a{suffix}")
    assert denoise("in", "out") == "Denoised 6 slices: out\n" and not caplog.messages
    assert [p.name for p in sorted(Path("out").iterdir())] == sorted(
        p.name for p in Path("in").iterdir()
    )
    np.testing.assert_array_equal([series.hu for series in read_ct("out")], [HU + 7, HU + 57])


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_a_cut_or_altered_volume_is_refused(tmp_path, suffix):
    sitk.WriteImage(sitk.GetImageFromArray(HU), path := tmp_path / f"a{suffix}", True)
    whole = path.read_bytes()
    for content in (whole[:-40], whole[:40], whole[:-99] + bytes([whole[-99] ^ 5]) + whole[-98:]):
        path.write_bytes(content)
        with pytest.raises(QuietscanError, match="damaged"):
            read_ct(path)


def test_a_detached_header_s_data_are_protected(denoise):
    sitk.WriteImage(sitk.GetImageFromArray(HU), "b.mhd")
    Path("b.mhd").rename("a.mhd")
    with pytest.raises(QuietscanError, match=r"b\.raw is an input"):
        denoise("a.mhd", "b.mhd", "--overwrite")
    Path("c.raw").write_text("mine")
    with pytest.raises(QuietscanError, match=r"c\.raw exists"):
        denoise("a.mhd", "c.mhd")


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".npy"])
def test_a_volume_of_stored_values_is_refused(denoise, suffix):
    stored = np.where(OUTSIDE, -1024, HU + 1024).astype(np.int16)
    if suffix == ".npy":
        np.save("a.npy", stored)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(stored), f"a{suffix}")
    with pytest.raises(QuietscanError, match=r"HU \+ 1024"):
        denoise(f"a{suffix}", "out")


def test_an_array_with_its_slices_last(denoise):
    np.save("a.npy", np.dstack([*HU, *HU]))
    assert denoise("a.npy", "b.npy") == "Denoised 6 slices: b.npy\n"
    np.testing.assert_array_equal(np.load("b.npy"), np.load("a.npy") + 7)


def test_arrays_in_another_unit_score_as_they_do_in_hu(tmp_path):
    found = []
    for scale in (lambda hu: hu, lambda hu: (hu + 1024) / 4096, lambda hu: (hu + 1024.0) * 40):
        np.save(tmp_path / "a.npy", scale(HU)), np.save(tmp_path / "b.npy", scale(HU[::-1] + 3))
        found.append(score_files(tmp_path / "a.npy", tmp_path / "b.npy"))
    assert [scores["psnr"] for scores in found] == pytest.approx([found[0]["psnr"]] * 3)
    assert [scores["units"] for scores in found] == ["HU", "array units", "array units"]


def test_nan_in_place_of_tissue_is_not_scored(tmp_path):
    np.save(tmp_path / "a.npy", HU), np.save(tmp_path / "b.npy", HU * [[[1]], [[np.nan]], [[1]]])
    with pytest.raises(QuietscanError, match="NaN where its reference has tissue"):
        score_files(tmp_path / "a.npy", tmp_path / "b.npy")


def test_loose_and_compressed_dicom_is_written_as_the_standard_says(denoise):
    loosely_written(Path("in/comma"), uid.ImplicitVRLittleEndian, b"0,5     ")
    write(Path("in/bare"), RescaleSlope=None, RescaleIntercept=None, SeriesInstanceUID="1.5")
    for syntax, (encode, _) in ENCODERS.items():
        compressed(Path("in", syntax), syntax, encode((body() + 1024).astype(np.uint16)))
    denoise("in", "out")
    for path in Path("in").iterdir():
        after = pydicom.dcmread(Path("out", path.name))
        expected = read_ct(path)[0].read(0) + 7
        np.testing.assert_allclose(apply_rescale(after.pixel_array, after), expected, atol=0.01)
        assert after.RescaleType == "HU" and "RescaleIntercept" in after
    after = pydicom.dcmread("out/comma")
    assert (after.PixelSpacing, after.SliceThickness) == ([0.5, 0.5], 1.25)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("named", "text", "codec"),
    [
        ("ISO_IR 13", "CT ｷｮｳﾌﾞ", "shift_jis"),
        (["", "ISO 2022 IR 87"], "CT 胸部", "iso2022_jp"),
        ("GB18030", "胸部乗", "gb18030"),  # ends in a backslash's byte
        ("ISO_IR 144", "Грудь", "iso8859_5"),
        ("ISO_IR 192", "Ύπαρ", "utf-8"),
        ("ISO_IR 192", "Schädel", "latin_1"),  # misnamed, as the next two
        (None, "Грудь", "utf-8"),
        ("WINDOWS 1251", "Грудь", "cp1251"),
    ],
)
def test_text_in_any_character_set_survives(denoise, syntax, named, text, codec):
    raw = text.encode(codec)
    texts = dict.fromkeys(["SeriesDescription", "PatientName", "ImageComments", "PatientID"], raw)
    nested = item(CodeMeaning=raw)
    nested.add_new(0x00090010, "LO", "private")
    write(
        Path("a"),
        syntax=syntax,
        SpecificCharacterSet=named,
        ProcedureCodeSequence=[nested],
        **texts,
    )
    denoise("a", "b")
    assert Path("b").read_bytes().count(raw) == Path("a").read_bytes().count(raw) == 5
    assert b"private" not in Path("b").read_bytes()


@pytest.mark.parametrize(
    ("named", "letter"), [("ISO_IR 192", "胸"), (["", "ISO 2022 IR 87"], "胸"), ("ISO_IR 13", "ｷ")]
)
def test_a_long_description_is_cut_between_characters(denoise, named, letter):
    write(Path("a"), SpecificCharacterSet=named, SeriesDescription=letter * 60)
    denoise("a", "b")
    assert read_ct("b")[0].description == f"RESEARCH ONLY denoised {letter * 41}"


def test_the_header_gives_the_simulated_dose(run):
    write(Path("a"), body(), PixelSpacing=[2, 2], XRayTubeCurrent=201, Exposure=100, CTDIvol=9.0)
    run("simulate", "a", "b", "--dose", 0.25)
    after = pydicom.dcmread("b")
    assert (after.XRayTubeCurrent, after.Exposure, after.CTDIvol) == (50, 25, 2.25)


def test_renamed_phases_are_scored_against_their_own(run):
    write_phases(Path("x"), "percent", "each from 1", lambda phase, z: image(4 * phase + z))
    Path("y").mkdir()
    for number in range(12):
        shutil.copy(f"x/{number}", f"y/{11 - number}")
    assert json.loads(run("score", "x", "y", "--json"))["rmse"] == 0


def export(path, patient="P1"):
    """As a PACS makes it: no extensions, a viewer, and the same names in each series."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path, "w") as zipped:
        zipped.writestr("viewer/index.html", "<html>")
        for z in range(3):
            one = write(Path(folder, "IM"), HU[z], z, PatientID=patient, PixelSpacing=[0.6, 0.6])
            zipped.write(one, f"SECRET\\IM{z // 2}")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_is_read_and_written(run, denoise, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    Path("in").mkdir()
    export("in/a.zip")
    for source, target in (("in/a.zip", "b.zip"), ("in/a.zip", "folder"), ("in", "out")):
        assert denoise(source, target) == f"Denoised 3 slices: {target}\n"
        np.testing.assert_array_equal(read_ct(target)[0].hu, HU + 7)
        assert "rmse 7.00 HU" in run("score", source, target)
    assert Path("out/a.zip").read_bytes() == Path("b.zip").read_bytes()
    for target, cause in (("in/a.zip", "is an input"), ("b.zip", "exists")):
        with pytest.raises(QuietscanError, match=cause):
            denoise("in/a.zip", target)
    Path("cut.zip").write_bytes(Path("b.zip").read_bytes()[:-30])
    with pytest.raises(QuietscanError, match=r"cannot unpack cut\.zip"):
        read_ct("cut.zip")
    gc.collect()
    assert not list(scratch.glob("quietscan-*"))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_cohort_takes_every_format_and_names_nothing(tmp_path, caplog):
    export(tmp_path / "SECRET a.zip", "SECRET")
    for name, dose in (("b", "full.nrrd"), ("b", "low.mhd"), ("c", "full.mha")):
        (tmp_path / f"SECRET {name}").mkdir(exist_ok=True)
        sitk.WriteImage(sitk.GetImageFromArray(HU), tmp_path / f"SECRET {name}" / dose)
    patients = own_patients(tmp_path, None, False)
    np.testing.assert_array_equal([own[0].full.hu for own in patients.values()], [HU] * 3)
    assert list(own_patients(tmp_path, 0.25, True)) == ["SECRET b"]
    assert "Left out file" in caplog.text and "SECRET" not in caplog.text


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_killed_command_leaves_no_unpacked_scans(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(score, "pair", lambda *_: signal.raise_signal(signal.SIGTERM))
    export(path := tmp_path / "a.zip")
    with pytest.raises(SystemExit):
        score_files(path, path)
    gc.collect()
    assert list(tmp_path.iterdir()) == [path]
