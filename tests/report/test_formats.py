import csv
import html
import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from quietscan.report.formats import latex, markdown, tidy
from quietscan.report.formats.files import write_table
from quietscan.report.table import Block, Cell, Column, Row, Section, Table, with_best

AWKWARD = [
    "<b>x</b>",
    "=1+1",
    "a|b",
    "a_b%",
    "[1]",
    "*a*",
    r"\input{x}",
    "$x^2$ & #~",
    "@a",
    "1. b",
]
COLUMNS = [Column("psnr", "PSNR", "dB", 1), Column("rmse", "RMSE", "%", -1)]
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdfLaTeX and Poppler",
)


def table(names):
    cells = {"psnr": Cell("-1.50", "0.10", best=True), "rmse": Cell("0.01", significant=True)}
    rows = [Row(name, name, cells, notes=[name]) for name in names]
    text = names[0]
    section = Section(text, text, [Block(text, COLUMNS, rows)], {"source": text})
    return Table(text, "demo", text, [section])


def assert_markdown_keeps(names):
    page = MARKDOWN.render(markdown.render(table(names)))
    labels = re.findall(r'<td style="text-align:left">(.*)</td>', page)
    assert [html.unescape(label) for label in labels] == names
    assert [html.unescape(text) for text in re.findall("<p>(.*)</p>", page)] == [names[0]] * 3
    assert [html.unescape(n) for n in re.findall("<li>(.*)</li>", page)] == [
        f"{n}: {n}" for n in names
    ]
    tags = {"h1", "h2", "p", "table", "thead", "tbody", "tr", "th", "td", "strong", "ul", "li"}
    assert set(re.findall(r"<(\w+)", page)) == tags
    assert page.count("<strong>") == len(names)


def test_markdown_keeps_awkward_names_as_text():
    assert_markdown_keeps(AWKWARD)


@given(
    st.text("ab1 <>&|\\`*_[]()#!~$=+-.:;", min_size=1)
    .map(lambda s: " ".join(s.split()))
    .filter(bool)
)
def test_markdown_keeps_any_name_as_text(name):
    assert_markdown_keeps([name])


def test_every_format_shows_the_stub_the_second_best_and_intervals():
    cells = {"psnr": Cell("1.5", second=True, interval=("1.0", "2.0"))}
    block = Block("", COLUMNS, [Row("a", "a", cells)], stub="Epoch")
    shown = Table("", "demo", "", [Section("", "", [block])])
    for form, cell in (
        (markdown, r"<ins>1.5 \[1.0, 2.0\]</ins>"),
        (latex, r"\underline{1.5 {[}1.0, 2.0{]}}"),
    ):
        assert cell in form.render(shown) and "Epoch" in form.render(shown)


def test_csv_defuses_formulas_and_leaves_numbers_alone():
    lines = list(csv.DictReader(io.StringIO(tidy.render(table(AWKWARD)))))[::2]
    assert [line["method"] for line in lines] == [f"'{n}" if n[0] in "=@" else n for n in AWKWARD]
    assert {(float(line["value"]), float(line["sd"]), line["flag"]) for line in lines} == {
        (-1.5, 0.1, "best")
    }


def test_latex_escapes():
    assert latex.escape("a_b% <b>") == r"a\_b\% \textless{}b\textgreater{}"
    assert latex.escape("é\n肺") == "é (U+80BA)"


@needs_latex
def test_latex_compiles_and_keeps_awkward_names_as_text():
    symbols = "d′ ³ ² ⁻¹ ₅₀ σ √ ≥ ≤ ≈ μ µ ✓ ✗ κ λ ° · — “’ ¶ † ‡ § → … Δ × – ` --"
    assert "U+" not in latex.escape(f"{symbols} βγδζηθινξρυφχψω ΓΘΛΞΠΣΥΦΨΩ")
    known = " ".join(latex._COMMANDS)
    write_table(table([*AWKWARD, "é ð 肺", known, symbols, "wide " * 40 + "row"]), Path("t"))
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "t"], check=True, input=b"")
    assert b"Overfull" not in Path("t.log").read_bytes()
    text = subprocess.check_output(["pdftotext", "t.pdf", "-"], text=True)
    for name in ("<b>x</b>", "=1+1", "a|b", "b%", "[1]", "*a*", r"\input{x}"):
        assert name in text


def test_best_follows_direction_ties_and_groups_and_is_never_nan():
    values = [
        ("nan", "nan", "a"),
        ("30.00", "2.00", "a"),
        ("30.00", "1.00", "a"),
        ("9.00", "5.00", "b"),
    ]
    rows = [Row("", "", {"psnr": Cell(p), "rmse": Cell(r)}, group=g) for p, r, g in values]
    flags = [[cell.best for cell in row.cells.values()] for row in with_best(COLUMNS, rows)]
    assert flags == [[False, False], [True, False], [True, True], [True, True]]
