import copy
import csv
import html
import json
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from contextlib import chdir
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from quietscan.data.layout import Layout
from quietscan.files import digest
from quietscan.pipeline.studies import open_studies, open_study
from quietscan.report.claims.findings import findings
from quietscan.report.page.cards import cards
from quietscan.report.page.chapter import Chapter
from quietscan.report.page.grids import ShownTable
from quietscan.report.page.index import write_report
from quietscan.report.page.origins import commits, data_text
from quietscan.report.study import stem
from tests.report.browser import (
    BROKEN_WORDS,
    CHROMIUM,
    DRIVER,
    OPEN_ALL,
    check_in_browser,
    chromium,
    cut_off_in_print,
    printed,
    scripts,
    show,
    visible,
)
from tests.report.constructed import PARAMS, ROOT
from tests.report.ossmdnet_results import stage
from tests.report.paged import FORMULA, MADE, PERCENT, TAG, give_verdicts, write_project
from tests.report.test_formats import needs_latex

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


@pytest.fixture(scope="module")
def judged(project, tmp_path_factory):
    """The same, with every kind of verdict on DenoMamba's Table 1."""
    other = copy.deepcopy(project)
    other.folder = shutil.copytree(project.folder, tmp_path_factory.mktemp("judged") / "project")
    other.reports = other.folder / other.layout.reports
    with chdir(other.folder):
        other.studies = give_verdicts(other)
    return other


@pytest.fixture(scope="module", params=["constructed", "judged", "demo"])
def reports(request, project, judged):
    folders = {"constructed": project.reports, "judged": judged.reports}
    return folders.get(request.param, ROOT / "reports/demo")


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def lines_of(path):
    with path.open(encoding="utf-8") as file:
        return [*csv.DictReader(file)]


def parts(reports, tag, kind):
    """The markup of each element of that class, by its id."""
    end = "</article>" if tag == "article" else "\n</div>"
    page = (reports / "index.html").read_text("utf-8")
    return dict(re.findall(f'<{tag} class="{kind}" id="(.+?)">(.*?){end}', page, re.S))


def words(markup):
    return html.unescape(re.sub("<.*?>", "", markup))


def test_every_table_and_figure_is_there_and_every_link_leads_somewhere(reports):
    page = Page(reports / "index.html")
    ids = page.values("id")
    assert len(set(ids)) == len(ids)
    assert {name for name in ids if re.fullmatch(r"\w+-(table|figure)-?\w+", name)} == {
        f"{key}-{stem(kind, name)}"
        for key, study in CLASSES.items()
        for kind, names in (("table", study.TABLES), ("figure", study.FIGURES))
        for name in names
    }
    options = [found["value"] for tag, found in page.tags if tag == "option"]
    for link in {*page.values("href", "src"), *options} - {"data:,"}:
        if not link.startswith(("https://doi.org/", "https://arxiv.org/")):
            assert link[1:] in ids if link[0] == "#" else (reports / unquote(link)).is_file(), link


def test_every_row_links_to_its_runs_files_and_every_grid_to_its_splits(reports):
    linked = defaultdict(set)
    for name, grid in parts(reports, "div", "grid").items():
        ours = "<td>" in grid.partition("<tbody>")[2]
        assert not ours or re.search(r'href="[^"]*splits/', grid), name
        assert ("/external/" in grid) == ("external test set" in grid) or "<h4>" not in grid
        for row in re.findall('<td class="files">(<a.*?)</td>', grid):
            files = [reports / unquote(to) for to in re.findall('href="(.*?)"', row)]
            metrics, records, provenance = files
            assert records == metrics.with_suffix(".csv")
            assert "evaluation" in json.loads(provenance.read_text())
            linked[name.partition("-grid")[0]].add(json.loads(metrics.read_text())["run"])
        if ours and not name.startswith(("ps3t-table1-", "ps3t-table9", "ps3t-table10")):
            rows = re.findall('<th scope="row">(.*?)</tr>', grid, re.S)
            assert all("provenance/" in r or r.startswith("Clean image") for r in rows), name
    for table in (t for t in reports.glob("*/table*.csv") if not t.match("ps3t/table1.csv")):
        runs = {
            x["run"].removeprefix("'") for x in lines_of(table) if "published" not in x["quantity"]
        }
        stale = {TAG, FORMULA, PERCENT} if "judged" in str(reports) else set()
        assert runs - {"", "clean", *stale} <= linked[f"{table.parent.name}-{table.stem}"], table


def test_each_claim_has_its_numbers_in_its_sentence_and_links_to_its_grids_and_back(reports):
    claims, grids = parts(reports, "article", "claim"), parts(reports, "div", "grid")
    for line in lines_of(reports / "claims.csv"):
        anchor = f"{line['study']}-claim-{line['id'].partition('.')[0]}"
        card = claims[anchor]
        assert line["claim"] in words(card) and "$" not in line["claim"]
        heads = re.findall("<thead><tr><th>(.*?)</th>", card)
        assert {*heads} <= {"Smallest lead in", "Mean gain in", "Quantity"}
        stated = line["published_as"] == "printed"
        assert not stated or line["published"] in line["claim"]
        mark = "" if stated else "ᵈ"
        assert (
            not line["published"] or f"<td>{line['published'].replace('-', '−')}{mark}</td>" in card
        )
        linked = re.findall(r'href="#([\w-]+-grid\d+)"', card)
        assert linked or not line["origin"], anchor
        assert all(f'href="#{anchor}"' in grids[name] for name in linked)


@pytest.mark.parametrize("which", ["project", "judged"])
def test_a_claims_figure_follows_from_the_grid_that_it_links_to(which, request, monkeypatch):
    made = request.getfixturevalue(which)
    monkeypatch.chdir(made.folder)
    checked = set()
    for study in made.studies if which == "judged" else open_studies(made.layout):
        chapter = Chapter(study, findings(study), [])
        for line in (x for card in chapter.cards for x in card.lines if len(x.grids) == 1):
            statement, (grid,) = line.statement, line.grids
            if statement.metric.read != "records":
                continue

            def cell(term, grid=grid, statement=statement):
                run = term.panel.run_of(term.method)
                [column] = grid.columns_of(statement.key, term.panel, {run}, "")
                return next(r.cells[column.key].value for r in grid.block.rows if r.run == run)

            terms = [*statement.terms(line.contrast, lambda *_: 1)]
            total = sum(term.weight * float(cell(term)) for term in terms)
            slack = 1.2 * 10.0 ** -len(cell(terms[0]).partition(".")[2])
            assert float(line.finding.ours) == pytest.approx(total, abs=slack), line.finding.id
            checked.add(study.layout.study)
        if first := chapter.cards[0].lines[0].grids:
            assert chapter.lead is first[0]
    assert checked == {*CLASSES}


def test_the_papers_value_stands_beside_ours_in_each_studys_first_grid(project):
    grids = parts(project.reports, "div", "grid")
    for table, label, published in (
        ("denomamba-table1", "RED-CNN", ["41.02 ± 3.03", "96.25 ± 1.65", "9.54 ± 0.32"]),
        ("ps3t-table2", "DRL", ["0.7410 [0.7020, 0.7800]", "35.60 [34.10, 37.10]"]),
        ("ps3t-table5", "SADiff", ["0.008", "0.018", "0.012"]),
        ("ossmdnet-table4", "OSSMDNet-v2", ["27.94", "0.8553"]),
        ("ossmdnet-table3", "DnCNN", ["92.96", "84.06"]),
    ):
        grid = next(markup for name, markup in grids.items() if name.startswith(f"{table}-"))
        [row] = re.findall(f'<th scope="row">{label}.*?</tr>', grid, re.S)
        beside = re.findall(r'<td>[^\n]*?</td>\s*<td class="published">(.*?)</td>', row)
        assert [*map(words, beside)][: len(published)] == published
    heads = re.findall("<th.*?>(.*?)</th>", grid)
    assert heads[1:5] == [
        *(f"Relative {name} (%) ↑" for name in ("accuracy", "kappa")),
        *(f"Absolute {name} (%)" for name in ("accuracy", "kappa")),
    ]


def test_unequal_steps_are_shown_and_a_reduced_networks_size_is_not(project, judged):
    claims = parts(judged.reports, "article", "claim")
    assert "steps: DenoMamba 10; RED-CNN 60; N2N 10" in claims["denomamba-claim-convolutional-25"]
    assert "Unequal" not in claims["denomamba-claim-generative-25"]
    [size] = (x for x in lines_of(project.reports / "claims.csv") if x["published"] == "4.2")
    assert not size["ours"] and "network is reduced" in size["reason"]


def test_a_lead_in_an_unknown_unit_says_that_only_its_sign_compares(judged):
    claims = parts(judged.reports, "article", "claim")
    assert "RMSE: only the sign can be compared" in claims["denomamba-claim-best-25"]
    assert "only the sign" not in claims["denomamba-claim-convolutional-25"]


def test_a_loss_in_hu_says_that_only_its_sign_compares(project):
    claims = parts(project.reports, "article", "claim")
    assert "only the sign can be compared" in claims["ps3t-claim-loss-baselines"]
    assert "only the sign" not in claims["ps3t-claim-loss-lead-grows"]  # a share has no unit


def test_a_ranking_says_against_whom_the_papers_lead_is_smallest(judged):
    claims = parts(judged.reports, "article", "claim")
    text = words(claims["denomamba-claim-best-25"])
    assert "our figure is the lead against IDDPM in Table 1;" in text
    assert "PSNR, RMSE: the paper's figure is the lead against ViMEDNet in Table 1." in text
    assert "SSIM: the paper's figure is the lead against Uformer in Table 1" in text
    assert "is the lead" not in claims["denomamba-claim-convolutional-25"]


def test_a_rival_is_named_as_its_row_is(monkeypatch):
    monkeypatch.chdir(ROOT)
    study = open_study(Layout("demo", archived=True), "denomamba")
    table = ShownTable.of(study, 7)
    [card] = cards(study, [table], [f for f in findings(study) if f.id == "near-optimal.psnr"])
    rivals = re.findall("lead against (.*?) in Table 7", " ".join(card.reasons))
    assert rivals and {*rivals} <= {row.label for row in table.table.rows}


def test_published_tests_stand_beside_the_patients_who_are_enough_to_test(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    real, *synthetic = ShownTable.of(open_study(project.layout, "ps3t"), 7).grids
    assert "too few patients" in real.block.caption
    [grid] = (grid for grid in synthetic if grid.block.rows)
    assert any(ours and theirs for ours, theirs in grid.pairs)
    assert "not comparable" in grid.block.caveat


def test_the_page_says_where_comparisons_are(project, page):
    stored = project.layout.for_comparison("NAME").report.relative_to(project.layout.reports)
    assert ("code", f"{stored}.md") in page.texts
    assert "#comparisons" in page.values("href")


def test_a_reason_is_shown_as_it_was_written(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project.folder, tmp_path / "project"))
    file, why = (
        Path("data/published/ps3t/claims.yaml"),
        "HU are not given; the interval lies anywhere",
    )
    old = "the paper does not state the range that it scales images to"
    file.write_text(file.read_text("utf-8").replace(old, why), "utf-8")
    study = open_study(project.layout, "ps3t")
    reasons = [" ".join(card.reasons) for card in Chapter(study, findings(study), []).cards]
    assert [n for n, text in enumerate(reasons, 1) if why in text] == [4]
    assert "as claim 4 explains" in reasons[4]


def test_a_claim_does_not_repeat_what_its_rows_its_marks_and_the_scale_say(project, judged):
    for made, phrases in (
        (project, ["passes no judgement"]),
        (
            judged,
            ["interval lies", "interval includes", "a replication, since", "our fusion module"],
        ),
    ):
        shown = words("".join(parts(made.reports, "article", "claim").values()))
        stored = "".join(line["reason"] for line in lines_of(made.reports / "claims.csv"))
        assert [phrase for phrase in phrases if phrase in stored and phrase not in shown] == phrases


def test_cross_validated_patients_are_not_taken_for_a_leak(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project.folder, tmp_path / "project"))
    study = open_study(project.layout, "denomamba")
    assert "Cross-validated" not in data_text(study)
    (folds := study.layout.splits / "test" / "main-25").mkdir()
    shutil.copy(folds.with_suffix(".csv"), folds / "fold-2.csv")
    assert "Cross-validated patients count in both" in data_text(study)


def test_the_papers_own_faults_are_headed_by_the_finding_with_the_worst_first(project):
    chapters = (project.reports / "index.html").read_text("utf-8").split('class="chapter"')[1:]
    first, _, third = (re.findall("<summary><b>(.*?)</b><span>(.*?)</span>", c) for c in chapters)
    assert first[0] == (
        "28-fold",
        "The printed RMSEs are 10.0 to 28.4 times those that the PSNRs imply.",
    )
    assert [size for size, _ in first[2:5]] == ["reversed", "reversed", "2.9%"]
    sizes = [float(size[:-1]) for size, _ in third if size.endswith("%")]
    assert sizes == sorted(sizes, reverse=True) and sizes[-1] == round(100 * 0.0002 / 0.8553, 3)


def test_the_summary_has_each_papers_citation_claim_and_counts(project):
    top = words(
        (project.reports / "index.html")
        .read_text("utf-8")
        .partition("</style>")[2]
        .partition("<main>")[0]
    )
    assert "Demo scale: reduced networks and stand-in data." in top
    for phrase in (
        "T. Çukur",
        "arXiv:2409.13094",
        "Projection Domain LDCT",
        "Omni-Selective",
        "over 15 patients). †‡",
        "Marks such as † are caveats",
        "our figure says nothing of the paper",
    ):
        assert phrase in top
    counts = Counter((x["study"], x["verdict"]) for x in lines_of(project.reports / "claims.csv"))
    assert re.findall(r"(\d+) not testable\.", top) == [
        str(counts[s, "not testable"]) for s in CLASSES
    ]


def test_the_date_and_commit_are_the_runs_own(project, judged, monkeypatch):
    assert "no recorded commit or date" in (project.reports / "index.html").read_text("utf-8")
    top = words((judged.reports / "index.html").read_text("utf-8").partition("</header>")[0])
    assert "2 versions of the project, the latest of 2030-01-02" in top and "aaaaaaa" not in top
    later = {"commit": "b" * 40, "code_edited_since_commit": True}
    monkeypatch.chdir(project.folder)
    study = open_study(project.layout, "ps3t")
    monkeypatch.setattr(
        study, "facts", lambda _: {"training": MADE | {"seeds": {"0": {}, "1": later}}}
    )
    assert [(c.name[0], c.edited, runs) for c, runs in commits([study])] == [
        ("b", True, 6),
        ("a", False, 6),
    ]


def test_a_figures_caption_is_text_on_the_page(judged, monkeypatch):
    monkeypatch.chdir(judged.folder)
    study = judged.studies[0]
    study.figure(3).save(study.layout.report / "figure3")
    write_report(judged.studies)
    page = (judged.reports / "index.html").read_text("utf-8")
    assert re.search(r"figure3\.png.*\n<figcaption>\n<p>Real images: AAPM 2016.*−150…350 HU", page)


@needs_latex
def test_every_tex_file_compiles(project, tmp_path):
    files = sorted(project.reports.glob("*/*.tex"))
    assert len(files) == sum(len(study.TABLES) for study in CLASSES.values())
    for file in files:
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-draftmode", file]
        subprocess.run(command, check=True, input=b"", cwd=tmp_path, capture_output=True)
        assert "(U+" not in file.read_text("utf-8")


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
def test_the_page_works_offline_on_a_phone(reports):
    check_in_browser(reports / "index.html")


@needs_chromium
def test_no_word_is_broken_on_a_phone(judged, browser):
    show(browser, judged.reports / "index.html", 390, 844)
    browser.execute_script(OPEN_ALL)
    assert browser.execute_script(BROKEN_WORDS) == []


@needs_chromium
def test_a_link_opens_its_table_without_scripts(judged, browser):
    scripts(browser, False)
    show(browser, judged.reports / "index.html", 1366, 768)
    browser.find_element(By.CSS_SELECTOR, ".others > summary").click()
    browser.find_element(By.CSS_SELECTOR, ".claim [href='#denomamba-table2']").click()
    shown = visible(browser, "#denomamba-table2 [href$='table2.csv']")
    scripts(browser, True)
    assert shown


@needs_chromium
def test_on_a_laptop_the_summary_fits_a_screen_and_no_column_is_out_of_sight(reports, browser):
    show(browser, reports / "index.html", 1366, 768)
    assert browser.find_element(By.CLASS_NAME, "bar").location["y"] < 700
    assert browser.execute_script("return document.body.scrollHeight") < 12 * 768
    browser.execute_script(OPEN_ALL)
    assert visible(browser, ".scroll", "scrollWidth") == visible(browser, ".scroll", "clientWidth")


@needs_chromium
@pytest.mark.parametrize("scripted", [True, False])
def test_the_filter_shows_one_verdict_by_keyboard_and_its_links_still_work(
    judged, browser, scripted
):
    lines = lines_of(judged.reports / "claims.csv")
    scripts(browser, scripted)
    show(browser, judged.reports / "index.html", 1366, 768)
    browser.find_element(By.CSS_SELECTOR, ".filter :checked").send_keys("")
    for verdict in ("supported", "contradicted", "inconclusive", "not run yet", "not testable"):
        browser.switch_to.active_element.send_keys(Keys.ARROW_RIGHT)
        own = [line for line in lines if line["verdict"] == verdict]
        assert own and visible(browser, ".claim .lines b", "textContent") == [verdict] * len(own)
        anchors = {f"{x['study']}-claim-{x['id'].partition('.')[0]}" for x in own}
        assert {*visible(browser, ".claim")} == anchors and not visible(browser, ".grid")
    link = "#denomamba-claim-convolutional-25 [href*=grid]:last-of-type"
    browser.find_element(By.CSS_SELECTOR, link).send_keys(Keys.ENTER)
    WebDriverWait(browser, 10).until(lambda _: visible(browser, ".grid:target"))
    assert "/external/" in browser.find_element(By.CSS_SELECTOR, ":target").get_attribute(
        "innerHTML"
    )
    scripts(browser, True)


@needs_chromium
@needs_latex
def test_the_printed_page_holds_every_claim_and_column(judged, browser):
    path = judged.reports / "index.html"
    scripts(browser, False)  # the style sheet alone must open every fold
    show(browser, path, 1366, 768)
    browser.find_element(By.CSS_SELECTOR, ".filter [value=supported]").click()
    text = printed(browser)
    scripts(browser, True)
    for line in lines_of(judged.reports / "claims.csv"):
        assert "".join(line["claim"].split()) in text
    for grid in parts(judged.reports, "div", "grid").values():
        for row in re.findall('<th scope="row">(.*?)(?:<td class="files">|</tr>)', grid, re.S):
            assert "".join(words(row).split()) in text


@needs_chromium
def test_nothing_is_wider_than_the_paper(reports, browser):
    assert cut_off_in_print(browser, reports / "index.html") == []
