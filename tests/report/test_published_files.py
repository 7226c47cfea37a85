"""Published tables and claims, as people type them and spreadsheets save them."""

import csv
import io
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.pipeline.studies import open_study
from quietscan.report.claims.checks import checks
from quietscan.report.claims.reading import read_paper
from quietscan.report.published_files import read_table
from tests.report.claimed import ROOT, lay_out

TABLES = sorted(f.relative_to(ROOT) for f in ROOT.glob("data/published/*/table*.csv"))
TABLE = Path("data/published/ps3t/table2.csv")


@pytest.fixture(autouse=True)
def _project(_in_an_empty_folder):
    lay_out()


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    path=st.sampled_from(TABLES),
    form=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ",")]),
    above=st.sampled_from([[], [["Table 2: results; key figures"], []], [["Results", "", ""]]]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    padded=st.booleans(),
)
def test_a_table_saved_again_gives_the_same_numbers(
    path, form, above, ending, encoding, quoting, padded
):
    head, *rows = csv.reader((ROOT / path).read_text("utf-8").splitlines())
    saved = [
        [re.sub(r"^(<?\d+)\.", rf"\1{form[1]}", cell) for cell in row] for row in [head, *rows]
    ]
    saved = [[f"{cell} " for cell in row] + [""] for row in [*saved, [""] * 3]] if padded else saved
    text = io.StringIO()
    csv.writer(text, delimiter=form[0], lineterminator=ending, quoting=quoting).writerows(
        above + saved
    )
    path.write_bytes(text.getvalue().encode(encoding))
    found = read_table(path.parent.name, int(path.stem.removeprefix("table")))
    assert found == [dict(zip(head, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    "cell", ["n/a", "=1+1", "", "nan", "inf", "#REF!", "35.6%", "1_0", '"35,60"', "35,60", "<35.6"]
)
def test_what_is_no_number_is_refused_with_its_line(cell):
    TABLE.write_text(TABLE.read_text("utf-8").replace("35.60", cell), "utf-8")
    with pytest.raises(QuietscanError, match=r"table2\.csv:3: "):
        read_table("ps3t", 2)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 6), ("utf-16", 1)])
def test_another_encoding_is_refused_with_its_line(encoding, line):
    TABLE.write_text(TABLE.read_text("utf-8"), encoding)
    with pytest.raises(QuietscanError, match=rf"table2\.csv:{line}: .*save it as UTF-8"):
        read_table("ps3t", 2)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (",psnr,", ",psnr (dB),", r"table2\.csv:1: has no column 'psnr'"),
        ("abdomen,drl,", "Abdomen,Input,", r"table2\.csv:3: repeats line 2"),
        ("abdomen,drl,", "abdomen.,drl,", r"table2\.csv:3: scored_on is"),
        ("abdomen,drl,", "abdomen,dlr,", r"claims\.yaml:\d+: .*table2\.csv.* 'drl'"),
    ],
)
def test_a_lost_column_or_line_is_not_passed_over(old, new, said):
    TABLE.write_text(TABLE.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(QuietscanError, match=said):
        checks(open_study(Layout("demo"), "ps3t"))


def test_final_zeros_that_a_spreadsheet_drops_change_no_outcome():
    def outcomes():
        return [check.outcome for check in checks(open_study(Layout("demo"), "ps3t"))]

    before = outcomes()
    TABLE.write_text(re.sub(r"(\.\d+?)0+\b", r"\1", TABLE.read_text("utf-8")), "utf-8")
    assert "42.4," in TABLE.read_text("utf-8") and outcomes() == before


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("    minus: [piglet/10]", "    minsu: [piglet/10]", "did you mean 'minus'"),
        ("unit: patient", "units: patient", "did you mean 'unit'"),
        ("panels: [same/10]", "panels: [same/01]", "unknown panel"),
        ("over: [no-gcn]", "over: [no-gnc]", "did you mean 'no-gcn'"),
        ("of: vit-efficient", "of: vit-eficient", "did you mean 'vit-efficient'"),
        ('{psnr: "1.8", ssim: "0.8"', '{psrn: "1.8", ssim: "0.8"', "unknown metric"),
        ('psnr: "2.4"', 'psnr: "2,4"', "in quotes"),
        ('psnr: "2.4"', "psnr: 2.40", "in quotes"),
        ("{kind: gain,", "{kind: gains,", "kind"),
        ("id: best-10", "id: best-25", "an earlier claim"),
        ("    table: 3", "    table: three", "integer"),
        ("data: piglet", "data: pigglet", "unknown data set"),
        ("where: {trained_on: main-25}", "where: {trained_on: main-26}", "no line of"),
        ("    margin: 0.1", "    metrics: [ssim]", "duplicate key"),
        ("    margin: 0.1", "\tmargin: 0.1", "not valid YAML"),
        ("over: *generative", "over: *generatve", "undefined alias"),
        ("text: The efficient transformer", "text: Note: the efficient transformer", "YAML"),
    ],
)
def test_a_slip_in_the_claims_names_its_line(old, new, said):
    path = Path("data/published/denomamba/claims.yaml")
    text = path.read_text("utf-8")
    path.write_text(text.replace(old, new, 1), "utf-8")
    line = text[: text.index(old)].count("\n") + 1
    with pytest.raises(QuietscanError, match=rf"claims\.yaml:{line}: .*{said}"):
        read_paper("denomamba")
