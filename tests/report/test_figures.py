from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from quietscan.errors import QuietscanError
from quietscan.report.canvas import DPI
from quietscan.report.panels import Plate, draw_plates
from quietscan.report.zoom import Square, choose_zoom
from tests.report.constructed import Project


@pytest.fixture
def project():
    project = Project()
    project.add("redcnn-25", 2)
    return project


def words(canvas):
    return " ".join(text.get_text() for text in canvas.axes.texts)


def test_zoom_prefers_detail_in_the_window_to_stronger_edges_outside_it():
    image = np.full((128, 128), -1000.0)
    image[8:120, 8:120] = 40
    image[20:50, 20:50:2] = 3000
    image[80:100, 70:90] += 80 * (np.arange(20) // 4 % 2)
    zoom = choose_zoom(image, (-150, 350))
    assert zoom.side == 32
    assert zoom.top <= 80 <= 100 <= zoom.top + 32 and zoom.left <= 74 <= 86 <= zoom.left + 32


@given(st.integers(2, 70), st.integers(2, 70), st.sampled_from([0, 100, 5000]))
def test_zoom_lies_inside_any_image(height, width, spread):
    image = np.random.default_rng(0).normal(0, spread, (height, width))
    zoom = choose_zoom(image, (-150, 350))
    assert zoom.crop(image).shape == (zoom.side, zoom.side)


def test_no_methods_output_moves_the_zoom(project):
    def reference_zoom():
        return project.study().figure(3).axes.images[-1].get_array()

    before = reference_zoom()
    for run in ("input", "redcnn-25"):
        project.samples(run, project.image[::-1, ::-1])
    np.testing.assert_array_equal(reference_zoom(), before)


@pytest.mark.parametrize(
    ("number", "windows"),
    [(3, [(-150, 350)]), (4, [(-350, 350)]), (5, [(-400, 1000), (-250, 450)])],
)
def test_images_are_in_the_papers_windows(project, number, windows):
    project.add("redcnn-10", 2, data="main-10")
    references = project.study().figure(number).axes.images[4::6]
    for shown, window in zip(references, windows, strict=True):
        np.testing.assert_allclose(
            shown.get_array(), np.interp(project.image, window, (0, 1)), atol=1e-6
        )


def test_saved_files_show_the_real_patient_repeat_and_hold_no_date(project):
    project.add(r"$\x$ a_b%-25", 2)
    flat = np.full(project.image.shape, 225.0)  # three quarters up the window
    np.save(project.layout.samples("input") / "test.main-25.real.npy", flat)
    for stem in ("a", "b"):
        canvas = project.study().figure(3)
        canvas.save(Path(stem))
    for suffix in ("png", "pdf"):
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
    assert b"Date" not in Path("a.pdf").read_bytes()
    left, right, bottom, top = canvas.axes.images[1].get_extent()
    centre = (round(DPI * (left + right) / 2), round(DPI * (top + bottom) / 2))
    assert Image.open("a.png").convert("RGB").getpixel(centre) == pytest.approx((191,) * 3, abs=2)
    for phrase in (r"$\x$ a_b%", "demo scale", "LIDC-IDRI", "CC BY 3.0", "stand-in", "‡ reduced"):
        assert phrase in words(canvas)
    caption = Image.open("a.png").info["Description"]
    for phrase in ("LIDC-IDRI-0001", "Window −150…350 HU", "the most edges"):
        assert phrase in caption and phrase not in words(canvas)


def test_a_figure_without_a_label_keeps_its_caption_in_sight():
    canvas = draw_plates(
        [Plate("A", "CC BY 3.0", [("a", np.zeros((4, 4)))], zoom=Square(0, 0, 2))], "Why"
    )
    assert "CC BY 3.0" in words(canvas) and "Why" in words(canvas)


def test_other_scans_get_no_credit_and_a_missing_piglet_is_explained():
    project = Project(main=[("real", "own scans", 1)], piglet=())
    canvas = project.study().figure(5)
    assert "data/scans/piglet" in words(canvas) and "own scans" in canvas.caption
    assert "CC BY" not in words(canvas) and "stand-in" not in words(canvas)
    assert len(canvas.axes.images) == 4


def test_a_figure_needs_its_own_runs_and_no_others(project):
    project.add("redcnn-10", 2, data="main-10")
    (project.layout.samples("redcnn-10") / "test.main-10.real.npy").unlink()
    assert "RED-CNN" in words(project.study().figure(3))
    with pytest.raises(QuietscanError, match=r"redcnn-10.test\.main-10\.real\.npy is missing"):
        project.study().figure(4)
