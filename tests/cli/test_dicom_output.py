"""DICOM through `denoise`, with a network that adds 7 HU, and back through pydicom."""

import shutil
import subprocess
from functools import partial
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image
from pydicom import uid
from pydicom.pixels import apply_rescale, get_decoder

from quietscan import read_ct
from quietscan.errors import QuietscanError
from tests.io.test_dicom import OUTSIDE, SYNTAXES, image, item, write

GEOMETRY = (
    *("Rows", "Columns", "PixelSpacing", "ImagePositionPatient", "ImageOrientationPatient"),
    *("SliceThickness", "GantryDetectorTilt", "FrameOfReferenceUID", "PatientID"),
)
SCANNER = {
    **{"Manufacturer": "Röntgenwerk", "ManufacturerModelName": "Ring 64", "StationName": "CT2"},
    **{
        "DeviceSerialNumber": "4711",
        "SoftwareVersions": ["VA1", "2.0"],
        "InstitutionName": "Spital",
    },
    "DateOfLastCalibration": "20200101",
}


def hu(path):
    dataset = pydicom.dcmread(path, force=True)
    if not get_decoder(dataset.file_meta.TransferSyntaxUID).is_available:
        # Another decoder than the product's.
        return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path, imageIO="GDCMImageIO"))[0]
    return apply_rescale(dataset.pixel_array, dataset)


def errors(path):
    said = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace")
    assert said.stderr
    return {line for line in said.stderr.splitlines() if line.startswith("Error")}


def assert_derived(source, output):
    before, after = pydicom.dcmread(source, force=True), pydicom.dcmread(output)
    assert [after.get(name) for name in GEOMETRY] == [before.get(name) for name in GEOMETRY]
    for name in ("SOPInstanceUID", "SeriesInstanceUID"):
        assert after[name].value.is_valid and after.get(name) != before.get(name)
    assert after.file_meta.MediaStorageSOPInstanceUID == after.SOPInstanceUID
    assert after.ImageType[0] == "DERIVED" and after.SeriesDescription.startswith("RESEARCH ONLY")
    assert (after.Manufacturer, after.ContentQualification) == ("Quietscan", "RESEARCH")
    assert (after.ManufacturerModelName, after.SoftwareVersions) == (
        "Quietscan",
        version("quietscan"),
    )
    assert after.DeviceSerialNumber == "0" and "StationName" not in after
    if before.get("Manufacturer"):
        contributor = after.ContributingEquipmentSequence[-1]
        for name in SCANNER:
            assert (contributor.get(name) or None) == (before.get(name) or None), name
    if before.SOPInstanceUID and "NumberOfFrames" not in before:
        assert after.SourceImageSequence[0].ReferencedSOPInstanceUID == before.SOPInstanceUID


def enhanced(path, slope=1):
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
            CTImageFrameTypeSequence=[item(FrameType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"])],
            PixelValueTransformationSequence=[
                item(RescaleSlope=slope, RescaleIntercept=z, RescaleType="HU")
            ],
        )
        for z in (2, 0, 1)
    ]
    return write(
        path,
        np.stack([image(z) // slope for z in (2, 0, 1)]),
        SOPClassUID=uid.EnhancedCTImageStorage,
        StudyInstanceUID="1.2",
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        PerFrameFunctionalGroupsSequence=frames,
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[item(PixelSpacing=[0.5] * 2)])],
        **dict.fromkeys(["ImagePositionPatient", "PixelSpacing", "RescaleIntercept"]),
    )


@pytest.fixture
def forms(tmp_path):
    """Files of many forms, each holding `image()` in HU, or about that."""
    folder, shifted = tmp_path / "in", (image() + 1024).astype(np.uint16)
    for z, syntax in enumerate(SYNTAXES):
        write(folder / "syntax" / str(z), shifted, z, syntax, RescaleIntercept=-1024)
    swapped = pydicom.dcmread(write(folder / "big", image().byteswap(), z=5))
    swapped.add_new(0x60003000, "OW", b"\x01\x02")
    swapped.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    pydicom.dcmwrite(folder / "big", swapped)
    write(folder / "tilt", z=6, ImageOrientationPatient=[1, 0, 0, 0, 0.96, 0.28])
    write(folder / "unspecified", z=7, RescaleType="US", LargestImagePixelValue=b"\x09\0")
    write(folder / "tight", image() * 32, z=8, RescaleSlope=1 / 32)
    write(
        folder / "byte",
        (shifted // 16).astype(np.uint16),
        9,
        RescaleSlope=16,
        RescaleIntercept=-1000,
    )
    return folder


def test_generated_forms_keep_their_hu_and_geometry(forms, denoise, caplog):
    write(forms / "scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    assert denoise("in", "out") == "Denoised 9 slices: out\n"
    assert caplog.messages == ["Left out in/scout: a localizer"]
    outputs = [path for path in Path("out").rglob("*") if path.is_file()]
    for output in outputs:
        source = forms / output.relative_to("out")
        np.testing.assert_array_equal(hu(output), hu(source) + 7)
        assert_derived(source, output)
    headers = [pydicom.dcmread(path) for path in outputs]
    assert len({h.SOPInstanceUID for h in headers}) == 9
    assert len({h.SeriesInstanceUID for h in headers}) == 1
    assert not any("LargestImagePixelValue" in h for h in headers)
    assert pydicom.dcmread("out/big")[0x60003000].value == b"\x02\x01"
    assert sum(map(len, read_ct("out"))) == 9


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
def test_the_validator_finds_no_new_error_in_generated_forms(forms, denoise):
    enhanced(forms / "enhanced")
    write(forms / "padded", z=10, padding=-2000, PixelPaddingRangeLimit=b"\x00\xf9")
    denoise("in", "out")
    # It cannot read a deflated file, so that one is held against the same header, plain.
    known = errors(forms / "syntax" / "0")
    for output in (path for path in Path("out").rglob("*") if path.is_file()):
        own = errors(forms / output.relative_to("out"))
        assert errors(output) <= (known if output.name == "2" else own), output


def test_sample_forms_are_denoised_or_left_out(samples, denoise, caplog):
    folder = samples / "dicom-forms"
    denoise(folder, "out")
    left_out = {"eCT_Supplemental.dcm": "values are not in HU"}
    left_out |= {"S1000/I10": "a localizer", "S4010/I10": "not a CT image"}
    assert all(f"{name}: {reason}" in caplog.text for name, reason in left_out.items())
    sources = [p for p in folder.rglob("*") if p.is_file() and not str(p).endswith((*left_out,))]
    assert len(sources) == sum(path.is_file() for path in Path("out").rglob("*")) > 0
    for source in sources:
        output, before = "out" / source.relative_to(folder), hu(source)
        expected = np.where(before < -1400, before, np.maximum(before, -1024) + 7)
        np.testing.assert_array_equal(hu(output), expected)
        assert_derived(source, output)
        assert not shutil.which("dciodvfy") or errors(output) <= errors(source)


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
def test_a_complete_enhanced_file_stays_valid(samples, denoise):
    dataset = pydicom.dcmread(samples / "dicom-forms/enhanced-multiframe/eCT_Supplemental.dcm")
    dataset.SharedFunctionalGroupsSequence[0].PixelValueTransformationSequence[0].RescaleType = "HU"
    dataset.save_as("a.dcm")
    denoise("a.dcm", "b.dcm")
    assert errors("b.dcm") <= errors("a.dcm")


@pytest.mark.parametrize("slope", [1, 4])
def test_enhanced_frames_keep_their_place(tmp_path, denoise, slope):
    enhanced(tmp_path / "a", slope)
    denoise("a", "b")
    (before,), (after,) = read_ct("a"), read_ct("b")
    np.testing.assert_array_equal(after.hu, before.hu + 7)
    assert after.positions == (0, 1, 2)
    assert_derived("a", "b")
    frame = pydicom.dcmread("b").PerFrameFunctionalGroupsSequence[2]
    assert frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber == 3
    assert frame.CTImageFrameTypeSequence[0].FrameType[0] == "DERIVED"


@pytest.mark.parametrize("make", [partial(write, PixelSpacing=[1, 1]), enhanced])
def test_each_step_names_what_made_it_and_keeps_what_came_before(tmp_path, run, denoise, make):
    dataset = pydicom.dcmread(make(tmp_path / "a"))
    dataset.update(SCANNER | {"SpecificCharacterSet": "ISO_IR 192", "DeviceUID": "1.2.3"})
    dataset.update({"ContentQualification": "PRODUCT"})
    dataset.save_as("a")
    run("simulate", "a", "b", "--dose", 0.5)
    denoise("b", "c")
    assert_derived("a", "b")
    assert_derived("b", "c")
    after = pydicom.dcmread("c")
    scanner, simulation = after.ContributingEquipmentSequence
    assert (scanner.Manufacturer, simulation.Manufacturer) == ("Röntgenwerk", "Quietscan")
    purposes = [e.PurposeOfReferenceCodeSequence[0].CodeValue for e in (scanner, simulation)]
    assert purposes == ["109101", "109102"]
    assert "dose" in simulation.ContributionDescription and "DeviceUID" not in after
    assert not shutil.which("dciodvfy") or errors("c") <= errors("a")


def test_a_contributor_needs_a_maker_and_none_is_invented(tmp_path, denoise):
    write(tmp_path / "in" / "named", Manufacturer="", StationName="CT2")
    write(tmp_path / "in" / "blank", z=1, Manufacturer="")
    denoise("in", "out")
    (scanner,) = pydicom.dcmread("out/named").ContributingEquipmentSequence
    assert (scanner.Manufacturer, scanner.StationName) == ("UNKNOWN", "CT2")
    assert "ContributingEquipmentSequence" not in pydicom.dcmread("out/blank")


@pytest.mark.parametrize(
    ("value", "declared"), [(-2000, 63536), (0, 0), (-2048, None), (3071, None)]
)
def test_padding_is_kept_and_tissue_of_its_value_is_not(tmp_path, denoise, value, declared):
    stored = np.where(OUTSIDE, value, image()).astype(np.int16)
    stored[24, 24] = 0
    write(tmp_path / "a", stored, padding=declared)
    denoise("a", "b")
    np.testing.assert_array_equal(hu("b"), np.where(OUTSIDE, value, stored + 7))
    assert pydicom.dcmread("b").get("PixelPaddingValue") == (None if declared is None else value)


def test_declared_padding_follows_a_new_rescale(tmp_path, denoise):
    stored = np.where(OUTSIDE, -32000, image() * 16).astype(np.int16)
    write(tmp_path / "a", stored, padding=-32000, RescaleSlope=1 / 16)
    denoise("a", "b")
    after = pydicom.dcmread("b")
    assert ((after.pixel_array == after.PixelPaddingValue) == OUTSIDE).all()


def test_twelve_bits_do_not_overflow(tmp_path, denoise):
    dataset = pydicom.dcmread(write(tmp_path / "a", RescaleIntercept=-1024))
    dataset.set_pixel_data(np.full((48, 48), 4095, np.uint16), "MONOCHROME2", 12)
    dataset.save_as("a")
    denoise("a", "b")
    assert (hu("b") == 3078).all()


def jpeg(path, rows=48):
    """A lossy file whose header does not say so."""
    dataset = pydicom.dcmread(write(path, RescaleSlope=16, RescaleIntercept=-1000))
    dataset.set_pixel_data(np.zeros((48, 48), np.uint8), "MONOCHROME2", 8)
    Image.new("L", (48, rows), 64).save(packed := BytesIO(), "JPEG")
    dataset.PixelData = pydicom.encaps.encapsulate([packed.getvalue()])
    dataset["PixelData"].is_undefined_length = True
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.save_as(path)


def test_lossy_compression_stays_on_record(tmp_path, denoise):
    jpeg(tmp_path / "a")
    denoise("a", "b")
    after = pydicom.dcmread("b")
    assert (after.LossyImageCompression, after.LossyImageCompressionMethod) == ("01", "ISO_10918_1")
    assert (hu("b") == 64 * 16 - 1000 + 7).all()


def test_a_stream_larger_than_its_header_says_is_not_decoded(tmp_path):
    jpeg(tmp_path / "a", rows=4800)
    with pytest.raises(QuietscanError, match="another size than the header"):
        read_ct(tmp_path)[0].read(0)


def test_uids_repeat_for_the_same_work_and_differ_for_other_work(tmp_path, run):
    write(tmp_path / "a", PixelSpacing=[1, 1])
    for name, seed in (("b", 0), ("c", 0), ("d", 1)):
        run("simulate", "a", name, "--dose", 0.5, "--seed", seed)
    assert Path("b").read_bytes() == Path("c").read_bytes()
    b, d = pydicom.dcmread("b"), pydicom.dcmread("d")
    assert b.SeriesInstanceUID != d.SeriesInstanceUID and b.SOPInstanceUID != d.SOPInstanceUID
    assert b.PixelData != d.PixelData
