import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietscan.errors import QuietscanError
from quietscan.io.ctpd import read_ctpd
from quietscan.io.ctpd_header import read_header
from quietscan.io.series import LeftOut, ScanFile
from quietscan.physics.geometry import Geometry
from tests.data.ctpd_files import SMALL, write_scan

GEOMETRY = Geometry(size=16, views=24, detectors=24, pitch_mm=24)


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("transposed", [False, True])
def test_views_come_in_order_each_with_its_own_scale(tmp_path, explicit, transposed):
    files = write_scan(tmp_path, SMALL, explicit, transposed)
    (tmp_path / "LICENSE").write_text("terms")
    (tmp_path / "._000001.dcm").write_bytes(b"\0\5")
    shutil.copy(files[9], tmp_path / "copy")
    (stretch,) = read_ctpd(tmp_path).stretches
    expected = np.array([SMALL.integrals(position) for position in SMALL.positions()])
    np.testing.assert_allclose(
        stretch.integrals(np.s_[:], np.s_[2:5]), expected[..., 2:5], atol=3e-4
    )
    assert (stretch.photons(np.s_[3:6]) == SMALL.photons).all()


@pytest.mark.parametrize("feed", [11, -11])
def test_a_helix_needs_no_instance_numbers(tmp_path, feed):
    files = write_scan(tmp_path, replace(SMALL, feed=feed))
    numbered = read_ctpd(tmp_path).sinogram(100, 1, GEOMETRY)
    for file in files:
        dataset = pydicom.dcmread(file)
        del dataset.InstanceNumber
        dataset.save_as(file)
    np.testing.assert_allclose(read_ctpd(tmp_path).sinogram(100, 1, GEOMETRY), numbered, atol=1e-5)


@pytest.mark.parametrize("fault", ["missing", "cut", "empty", "a turn missing"])
def test_a_bad_view_is_named_and_costs_only_the_slices_that_need_it(tmp_path, caplog, fault):
    files = write_scan(tmp_path, replace(SMALL, views=160))
    whole = read_ctpd(tmp_path)
    before = {level: whole.sinogram(level, 1, GEOMETRY) for level in whole.levels(1)}
    lost = SMALL.turn if fault == "a turn missing" else 1
    for file in files[70 : 70 + lost]:
        file.write_bytes(file.read_bytes()[: -10 if fault == "cut" else 0])
        if "missing" in fault:
            file.unlink()
    scan = read_ctpd(tmp_path)
    assert f"between {files[69]} and {files[70 + lost]}" in caplog.text
    assert (f"{files[70]} is truncated" in caplog.text) == ("missing" not in fault)
    levels = scan.levels(1)
    assert (levels[0], levels[-1]) == (min(before), max(before))
    assert 96 not in levels
    for level in levels:
        np.testing.assert_allclose(scan.sinogram(level, 1, GEOMETRY), before[level], atol=1e-4)
    with pytest.raises(QuietscanError, match="z = 96 mm"):
        scan.sinogram(96, 1, GEOMETRY)


def test_an_axial_scan_gives_slices_at_each_position_of_the_table(tmp_path, caplog):
    for k in (0, 1):
        write_scan(tmp_path, replace(SMALL, feed=0, views=24, middle=90 + 30 * k), first=1 + 24 * k)
    # The detector is 18.4 mm high at the axis.
    assert read_ctpd(tmp_path).levels(5) == [17, 18, 19, 23, 24, 25]
    assert not caplog.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({0x7029100B: ("CS", "FLAT")}, "DetectorShape FLAT"),
        ({0x7029100B: ("CS", "SPHERICAL")}, "DetectorShape SPHERICAL"),
        ({0x7037100A: ("CS", "CONEBEAM")}, "TypeofProjectionGeometry CONEBEAM"),
        ({0x70371009: ("CS", "JANE DOE")}, "TypeofProjectionData of an unknown kind"),
        ({0x70391009: ("CS", "NO")}, "LogFlag NO"),
        ({0x00181120: ("DS", "12")}, "tilted gantry"),
        ({0x70411001: None}, "has no WaterAttenuationCoefficient"),
        ({0x70311031: ("FL", float("nan"))}, "cannot be"),
        ({0x70291010: ("US", 5)}, "another size than its detector"),
        ({0x70291006: ("FL", 0.5)}, "pitch of 3.34"),
    ],
)
def test_what_is_not_handled_is_refused_by_name(tmp_path, changes, message):
    write_scan(tmp_path, SMALL, changes=changes)
    with pytest.raises(QuietscanError, match=message):
        read_ctpd(tmp_path)


@pytest.mark.parametrize(
    ("second", "message"),
    [({"feed": -11}, "shuttle"), ({"channel_mm": 20}, "a folder of its own")],
)
def test_views_that_are_not_one_pass_are_refused(tmp_path, second, message):
    write_scan(tmp_path, SMALL)
    write_scan(tmp_path, replace(SMALL, **second), first=100)
    with pytest.raises(QuietscanError, match=message):
        read_ctpd(tmp_path)


def test_a_localizer_is_refused(tmp_path):
    write_scan(tmp_path, replace(SMALL, sense=0))
    with pytest.raises(QuietscanError, match="stands still"):
        read_ctpd(tmp_path)


@pytest.fixture(scope="module")
def one_file(tmp_path_factory):
    (file,) = write_scan(tmp_path_factory.mktemp("one"), replace(SMALL, views=1))
    return file, file.read_bytes()


@given(end=st.integers(0, 1500))
def test_a_file_cut_anywhere_is_a_fault(one_file, end):
    file, content = one_file
    file.write_bytes(content[: end % len(content)])
    with pytest.raises((QuietscanError, LeftOut), match=r"^file 1 "):
        read_header(ScanFile(file, "file 1"))


def test_simulated_dose_is_as_noisy_as_a_scan_at_that_dose(tmp_path):
    machine, rng = replace(SMALL, turn=96, views=120), np.random.default_rng(0)
    geometry = Geometry(size=16, views=96, detectors=24, pitch_mm=20)

    def scan(name, photons):
        def measure(position):
            counts = photons * np.exp(-machine.integrals(position))
            return -np.log((rng.poisson(counts) if name != "exact" else counts) / photons)

        write_scan(tmp_path / name, replace(machine, photons=photons), measure=measure)
        return read_ctpd(tmp_path / name)

    exact = scan("exact", 2e4).sinogram(50, 2, geometry)
    real = scan("quarter", 5e3).sinogram(50, 2, geometry)
    whole = scan("full", 2e4)
    low, full = whole.lowered(50, 2, geometry, 0.25, 0, seed=1)
    assert np.array_equal(full, whole.sinogram(50, 2, geometry))
    assert np.std(low - exact) == pytest.approx(np.std(real - exact), rel=0.08)
    assert np.std(low - exact) == pytest.approx(2 * np.std(full - exact), rel=0.08)


def test_simulating_needs_photon_statistics(tmp_path):
    write_scan(tmp_path, SMALL, changes={0x70331065: None})
    with pytest.raises(QuietscanError, match="no PhotonStatistics"):
        read_ctpd(tmp_path).lowered(100, 1, GEOMETRY, 0.25, 10, seed=0)
