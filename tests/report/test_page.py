import csv
import os
import re
from collections import Counter
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from quietscan.files import digest
from quietscan.report.study import stem
from tests.report.browser import CHROMIUM, DRIVER, check_in_browser
from tests.report.constructed import PARAMS, ROOT
from tests.report.ossmdnet_results import stage
from tests.report.paged import FORMULA, PERCENT, TAG, write_project

CLASSES = {s: import_module(f"quietscan.studies.{s}.study").Study for s in PARAMS["studies"]}
pytestmark = pytest.mark.slow
needs_chromium = pytest.mark.skipif(
    not (CHROMIUM.exists() and DRIVER.exists()) and os.environ.get("CI") != "true",
    reason="needs Chromium and its driver",
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append((self.lasttag, text))

    def values(self, *names):
        return [found[name] for _, found in self.tags for name in names if name in found]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("page"))
        written = write_project()
    written.folder, written.reports = folder, folder / written.layout.reports
    return written


@pytest.fixture(scope="module")
def page(project):
    return Page(project.reports / "index.html")


def test_every_table_and_figure_comes_in_order_and_every_link_leads_somewhere(project, page):
    ids = page.values("id")
    assert len(set(ids)) == len(ids)
    assert [name for name in ids if re.search("-(table|figure)", name)] == [
        f"{key}-{stem(kind, name)}"
        for key, study in CLASSES.items()
        for kind, names in (("table", study.TABLES), ("figure", study.FIGURES))
        for name in names
    ]
    options = [found["value"] for tag, found in page.tags if tag == "option"]
    for link in {*page.values("href", "src"), *options} - {"data:,"}:
        assert link[1:] in ids if link[0] == "#" else (project.reports / link).is_file(), link


def test_the_top_states_the_scale_the_data_and_the_verdicts(project, page):
    top = " ".join(text for _, text in page.texts).partition("DenoMamba: the headline claims")[0]
    assert "Scale: demo." in top
    assert f"3 real patients (stand-in: {TAG}, LIDC-IDRI-0001)" in top
    with (project.reports / "claims.csv").open(encoding="utf-8") as file:
        counts = Counter((line["study"], line["verdict"]) for line in csv.DictReader(file))
    assert re.search(r"Not testable\s+(\d+)\s+(\d+)\s+(\d+)", top).groups() == tuple(
        str(counts[study, "not testable"]) for study in CLASSES
    )


def test_awkward_names_stay_text(project, page):
    assert ("b", "x") not in page.texts
    for name in (TAG, FORMULA, PERCENT):
        assert {("option", f"{name} ‡"), ("th", f"{name} ‡")} <= set(page.texts)
    assert f"{PERCENT} ‡" in page.values("alt")
    for path in (project.reports / "claims.csv", project.reports / "denomamba/table1.csv"):
        with path.open(encoding="utf-8") as file:
            cells = {cell for line in csv.reader(file) for cell in line}
        assert any(TAG in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)
    latex = (project.reports / "denomamba/table1.tex").read_text("utf-8")
    assert r"a\_b\%" in latex and TAG not in latex


def test_a_sliders_images_are_the_samples_own_pixels(project):
    def shown(name):
        return np.asarray(Image.open(project.reports / "compare" / f"{name}.png"))

    grey = np.rint((project.image.astype(float).clip(-150, 350) + 150) * 255 / 500)
    assert any((shown("denomamba-1-0") == grey[:, k : k + 24]).all() for k in range(9))
    samples = project.folder / project.layout.of("ossmdnet").samples("input-25")
    assert (shown("ossmdnet-1-1") == np.load(samples / "test.cat.synthetic.npy")).all()


def test_the_report_repeats_byte_for_byte(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    before = digest(project.reports)
    Path(project.reports, "index.html").unlink()
    stage("report")
    assert digest(project.reports) == before


@needs_chromium
def test_the_page_works_offline_in_chromium(project):
    check_in_browser(project.reports / "index.html")


@needs_chromium
def test_the_demos_page_works_offline_in_chromium():
    if not (path := ROOT / "reports/demo/index.html").is_file():
        pytest.skip("the demo has not been run")
    check_in_browser(path)
