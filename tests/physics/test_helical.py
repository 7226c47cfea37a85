"""Files of an analytic phantom, through the reader, the rebinning and FBP."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import center_of_mass, maximum_filter, minimum_filter

from quietscan.io.ctpd import read_ctpd
from quietscan.physics.geometry import Geometry
from quietscan.physics.helical import rebin
from quietscan.physics.projections import Projections
from quietscan.physics.trajectory import VIEW, Detector, Trajectory
from tests.data.ctpd_files import Machine, truth, write_scan

GEOMETRY = Geometry(size=128, views=200, detectors=200, pitch_mm=3.6)
PIXEL_MM = 2.0
OTHER_MAKER = {"radius": 541.0, "distance": 949.0, "centre": (78.25, 6.0), "water": 0.0206}
MACHINES = {
    "z rising": Machine(),
    "z falling": Machine(feed=-11),
    "anticlockwise": Machine(sense=1),
    "anticlockwise, z falling, other distances": Machine(sense=1, feed=-11, **OTHER_MAKER),
    "spot flying in angle": Machine(spots="FFSXY", turn=360, views=480),
    "spot flying in z and radius": Machine(spots="FFSZ", turn=360, views=480),
    "spot flying in all, z falling": Machine(spots="FFSXYZ", turn=720, views=900, feed=-11),
    "axial": Machine(feed=0, views=240, middle=103),
}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    made = {}

    def scan(name):
        if name not in made:
            folder = tmp_path_factory.mktemp("scan")
            write_scan(folder, MACHINES[name])
            made[name] = read_ctpd(folder)
        return made[name]

    return scan


def image_of(sinogram):
    stacked = torch.from_numpy(sinogram)[None, None]
    return Projections(stacked, GEOMETRY, (PIXEL_MM,)).reconstruct(stacked)[0, 0].numpy()


def errors(scan, z=100):
    """The worst pixel of the body, 3 pixels from any edge, in HU; the worst edge, in pixels."""
    expected, cloud = truth(z, 128, PIXEL_MM)
    image = image_of(scan.sinogram(z, 1.0, GEOMETRY)) - cloud
    flat = (maximum_filter(expected, 7) == minimum_filter(expected, 7)) & (expected > -1000)
    moved = []
    for inside in (lambda hu: hu > -500, lambda hu: hu > 150, lambda hu: abs(hu + 200) < 100):
        ours, theirs = (minimum_filter(inside(hu), 3) for hu in (image, expected))
        moved.append(np.hypot(*np.subtract(center_of_mass(ours), center_of_mass(theirs))))
        moved.append(abs(np.sqrt(ours.sum() / np.pi) - np.sqrt(theirs.sum() / np.pi)))
    return np.abs(image - expected)[flat].max(), max(moved)


def tampered(scan, change):
    """The scan as a reader would see it that gets a field of the views wrong."""
    (stretch,) = scan.stretches
    views = stretch.path.views.copy()
    change(views)
    return replace(scan, stretches=[replace(stretch, path=replace(stretch.path, views=views))])


@pytest.mark.parametrize("name", MACHINES)
def test_a_phantom_comes_back_within_10_hu_and_a_pixel(scans, name):
    hu, pixels = errors(scans(name))
    assert hu < 10
    assert pixels < 1


@pytest.mark.parametrize("turns_on", [-1 / 3, 0, 1 / 3])
@pytest.mark.parametrize("feed", [18.4, -26], ids=["pitch 1", "pitch 1.4, z falling"])
def test_so_it_does_at_a_high_pitch_wherever_the_source_meets_the_slice(tmp_path, feed, turns_on):
    write_scan(tmp_path, Machine(feed=feed, views=480, middle=100 + turns_on * feed))
    hu, pixels = errors(read_ctpd(tmp_path))
    assert hu < 10
    assert pixels < 1


@pytest.mark.parametrize(("maker", "right"), [("GE", True), ("GEneric", False)])
def test_ge_counts_its_central_channel_from_the_other_end(tmp_path, maker, right):
    # Mayo's GE files say 444.75 of 888 for 443.25. These are as far off, in channels.
    machine = Machine(**OTHER_MAKER | {"centre": (79.25, 6.0)})
    changes = {0x00080070: ("LO", maker), 0x70311033: ("FL", [80.75, 6.0])}
    write_scan(tmp_path, machine, changes=changes)
    hu, pixels = errors(read_ctpd(tmp_path))
    assert (hu < 10 and pixels < 1) == right


def test_slices_at_other_heights_are_right_too(scans):
    for z in (98, 102):
        assert errors(scans("z falling"), z)[0] < 10


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("spot flying in angle", lambda v: v["d_angle"].fill(0)),
        ("spot flying in z and radius", lambda v: v["d_z"].fill(0)),
        ("spot flying in z and radius", lambda v: v["d_radius"].fill(0)),
        ("z falling", lambda v: v["z"].sort()),
        ("z rising", lambda v: v["channel"].fill(79.5)),
        ("anticlockwise, z falling, other distances", lambda v: v["row"].fill(5.5)),
    ],
    ids=["angle", "z", "radius", "direction of z", "central channel", "central row"],
)
def test_ignoring_any_part_of_the_geometry_would_fail(scans, name, change):
    hu, pixels = errors(tampered(scans(name), change))
    assert hu > 10 or pixels > 1


def helix(turn, pitch, sense=1, start=0.0, turns=1.3):
    views = np.zeros(round(turns * turn), VIEW)
    index = np.arange(len(views)) - len(views) / 2
    views["angle"], views["z"] = start + sense * 2 * np.pi * index / turn, 16 * pitch * index / turn
    views["radius"], views["channel"], views["row"] = 500, 31.5, 7.5
    return Trajectory(Detector(64, 16, 14.0, 2.0, 1000.0), views, helical=True)


def rebinned(path, value, thickness_mm=1.0, views=40):
    """`value` maps the views' records and the rows' numbers to (views, rows)."""

    def read(chosen, rows):
        table = value(path.views[chosen][:, None], np.arange(16)[rows])
        return np.ascontiguousarray(np.repeat(table[None, :, None], 64, 2), np.float32)

    geometry = Geometry(size=8, views=views, detectors=21, pitch_mm=30)
    return rebin(path, read, 0.0, thickness_mm, geometry)[0]


@given(
    turn=st.integers(30, 200),
    views=st.integers(8, 150),
    pitch=st.floats(0.2, 1.5) | st.floats(-1.5, -0.2),
    sense=st.sampled_from([1, -1]),
    start=st.floats(-7, 7),
    thickness_mm=st.floats(0.25, 10),
)
def test_every_ray_gets_a_weighted_mean(turn, views, pitch, sense, start, thickness_mm):
    path = helix(turn, pitch, sense, start)
    sinogram = rebinned(path, lambda v, rows: np.full((len(v), len(rows)), 3), thickness_mm, views)
    np.testing.assert_allclose(sinogram, 3, rtol=1e-3)


def axis_z(views, rows):
    """Where the middle channel's rays cross the axis."""
    return views["z"] - (rows - 7.5)


def test_opposite_rays_stand_in_for_those_that_miss_the_detector():
    # Taking the last row's value instead would be 3.7 mm off.
    assert np.abs(rebinned(helix(200, 1.4), axis_z)[:, 10]).max() < 0.3


@pytest.mark.parametrize("thickness_mm", [3, 6])
def test_a_slice_is_as_thick_as_asked(thickness_mm):
    variance = rebinned(helix(200, 0.4), lambda v, r: axis_z(v, r) ** 2, thickness_mm)[:, 10].mean()
    # A box of that width, over rows that are 1 mm apart at the axis.
    assert variance == pytest.approx((thickness_mm**2 + 1) / 12, rel=0.02)


def test_a_slice_reads_one_turn_in_small_parts_and_few_rows():
    path, parts = helix(400, 0.5, turns=6), []

    def value(views, rows):
        parts.append((len(views), len(rows)))
        return axis_z(views, rows)

    rebinned(path, value)
    assert 400 <= sum(views for views, _ in parts) <= 441
    assert max(views for views, _ in parts) <= 64
    assert max(rows for _, rows in parts) <= 6
