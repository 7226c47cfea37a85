"""The manual is short, its links lead somewhere, and its first figures are the demo's."""

import csv
import re

import pytest
from markdown_it import MarkdownIt

from quietscan.pipeline.workspace import lay_out
from tests.workspace import ROOT

MOST_WORDS = 15_000
TEXT = {".py", ".yaml", ".toml", ".txt", ".md", ".html", ".cff", ""}


def pages(root):
    return [root / "README.md", *sorted((root / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = [found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(link, folder, page=None):
    name, _, anchor = link.partition("#")
    target = folder / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def dead_links(root):
    return [
        (page.name, link)
        for page in pages(root)
        for token in tokens(page)
        for child in token.children or ()
        if (link := child.attrGet("href") or child.attrGet("src"))
        and "://" not in link
        and not resolves(link, page.parent, page)
    ]


def test_the_manual_keeps_to_its_length():
    counted = [page for page in pages(ROOT) if page.name != "fidelity.md"]
    assert sum(len(page.read_text("utf-8").split()) for page in counted) <= MOST_WORDS


def test_every_link_resolves_in_the_repository():
    assert not dead_links(ROOT)


def test_every_link_resolves_in_a_new_project(tmp_path):
    lay_out(tmp_path)
    assert not dead_links(tmp_path)
    assert "## Limits" in (tmp_path / "README.md").read_text("utf-8")


@pytest.mark.parametrize("link", ["docs/gone.md", "#gone", "README.md#gone"])
def test_a_dead_link_is_found(tmp_path, link):
    (tmp_path / "README.md").write_text(f"# It's here\n\n[a](#its-here)\n\n|b|\n|-|\n|[c]({link})|")
    assert dead_links(tmp_path) == [("README.md", link)]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert not [page.name for page in pages(ROOT)[1:] if f"(docs/{page.name}" not in readme]


def test_every_page_that_code_and_settings_name_exists():
    folders = ("src", "stages", "scripts", "benchmarks", "profiles", "data/published", "tests")
    files = [*ROOT.iterdir(), *(file for name in folders for file in (ROOT / name).rglob("*"))]
    named = [
        (file.name, link)
        for file in files
        if file.is_file() and file.suffix in TEXT and not file.samefile(__file__)
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text("latin-1"))
    ]
    assert len(named) > 30
    assert not [(name, link) for name, link in named if not resolves(link, ROOT)]


def test_the_readme_gives_the_gains_of_the_committed_table():
    with (ROOT / "reports/demo/denomamba/table1.csv").open(encoding="utf-8") as file:
        cells = [cell for cell in csv.DictReader(file) if cell["origin"] == "real"]
    value = {(cell["run"], cell["quantity"]): cell["value"] for cell in cells}
    gains = [
        f"{float(value['denomamba-25', name]) - float(value['input', name]):.1f}"
        for name in ("psnr", "psnr_soft")
    ]
    assert re.findall(r"by\s(\d\.\d)\sdB", (ROOT / "README.md").read_text("utf-8")) == gains
