from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietscan.studies.ps3t.slices import choose_line
from tests.report.constructed_ps3t import CURVE, usual
from tests.report.test_figures import words


@pytest.fixture
def project():
    return usual()


def charts(canvas):
    return [[line.get_xydata() for line in axes.lines] for axes in canvas.figure.axes[1:]]


@pytest.mark.parametrize(("number", "rows", "named"), [(4, 5, "GEDFormer †‡"), (6, 3, "ViT †‡")])
def test_panels_show_each_row_and_the_reference_and_name_their_data(project, number, rows, named):
    canvas = project.study().figure(number)
    assert len(canvas.axes.images) == 2 * 2 * (rows + 1)
    for text in (named, "data/scans/head", "CC BY 3.0", "demo scale, on stand-in data"):
        assert text in words(canvas)
    assert "Sinograms: projected from images" in canvas.caption


def test_profiles_are_the_pixels_under_the_line_whatever_the_methods_give(project):
    project.show("ps3t", project.image + 7)
    canvas = project.study().figure(7)
    (*_, own, reference), (*_, error, _) = charts(canvas)[:2]
    assert np.allclose(own[:, 1] - reference[:, 1], 7, atol=1e-3)
    assert np.allclose(error[:, 1], 7, atol=1e-3)
    left, right, bottom, top = canvas.axes.images[0].get_extent()
    (start, y), (stop, _) = canvas.axes.lines[0].get_xydata()
    columns = slice(*(round(32 * (x - left) / (right - left)) for x in (start, stop)))
    row = int(24 * (y - top) / (bottom - top))
    assert np.array_equal(reference[:, 1], project.image[row, columns])
    project.show("ps3t", 50 * np.flip(project.image))
    assert np.array_equal(charts(project.study().figure(7))[0][-1], reference)


@given(st.integers(4, 70), st.integers(0, 99))
def test_the_line_lies_inside_any_image(size, seed):
    image = np.random.default_rng(seed).normal(0, 100, (size, size))
    row, columns = choose_line(image, (-150, 250))
    assert len(image[row, columns]) == columns.stop - columns.start == 2 * (size // 4)


def test_curves_are_by_epoch_and_apart_from_the_published_ones(project):
    ours, published, ablations, _ = charts(project.study().figure(8))
    assert np.allclose(ours[0], [(step / 10, loss) for step, loss in CURVE.items()])
    assert published[0][0].tolist() == [1, 0.218] and len(ablations) == 2


@pytest.mark.slow
def test_the_quality_figure_has_a_band_for_each_study_and_repeats_byte_for_byte(project):
    for name in "ab":
        canvas = project.study().figure("quality")
        canvas.save(Path(name))
    assert all(
        Path(f"a.{kind}").read_bytes() == Path(f"b.{kind}").read_bytes() for kind in ("png", "pdf")
    )
    drawn = charts(canvas)
    assert [len(drawn[i]) for i in (0, 1, 3, 4)] == [2, 2, 5, 5]
    assert [point[0, 0] for point in drawn[5][1::2]] == pytest.approx([1, 0.5, 1.5, 1, 1.25])
