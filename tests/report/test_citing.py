import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.errors import QuietscanError
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.workspace import parts
from quietscan.report.claims.reading import read_paper
from quietscan.report.references import read_references, write_bibtex
from tests.report.claimed import lay_out
from tests.report.constructed import PARAMS, ROOT
from tests.report.test_formats import needs_latex


def test_version_is_printed():
    done = CliRunner().invoke(app, ["--version"])
    assert (done.exit_code, done.output) == (0, f"quietscan {version('quietscan')}\n")


def test_the_citation_file_is_complete_and_goes_into_a_new_project():
    cited = YAML(typ="safe").load(ROOT / "CITATION.cff")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert cited.keys() >= {"cff-version", "message", "title", "authors"}
    assert cited["license"] == project["license"]
    assert cited["authors"][0]["name"] in (ROOT / "LICENSE").read_text("utf-8")
    assert "CITATION.cff" in parts()


def test_a_runs_date_is_its_commits_and_is_unknown_without_git(monkeypatch):
    assert environment()["commit_date"] is None
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-02-03T23:30:00-0800")
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@b", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["commit", "--allow-empty", "-m", "a"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    assert environment()["commit_date"] == "2001-02-03"


@pytest.mark.parametrize("study", PARAMS["studies"])
def test_every_baseline_and_data_set_of_a_study_is_cited(study):
    lay_out()
    found, panels = read_references(study), read_paper(study).panels.values()
    models = {run["model"] for run in PARAMS["runs"].values() if run["study"] == study}
    assert {model for model in models if not model.startswith(study)} <= found.methods.keys()
    labels = tuple(each.label for each in found.cited().values())
    for name in {name for panel in panels for name in (panel.data, *panel.trained_on)}:
        assert CATALOGUE[name].title.startswith(labels)
    assert all(each.title or each.note for each in found.cited().values())
    if (text := ROOT.parent / "shared" / "papers" / f"{study}.txt").is_file():
        assert " ".join(text.read_text("utf-8").split()).startswith(found.paper.title)


@needs_latex
def test_bibtex_reads_every_reference_and_keeps_the_accents():
    lay_out()
    for study in PARAMS["studies"]:
        write_bibtex(layout := Layout("demo", study=study))
        body = (
            rf"\nocite{{*}}\bibliographystyle{{abbrv}}\bibliography{{{layout.report}/references}}"
        )
        Path("t.tex").write_text(
            rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
        )
        latex = ["pdflatex", "-halt-on-error", "t"]
        for command in (latex, ["bibtex", "t"], latex):
            subprocess.run(command, check=True, input=b"", capture_output=True)
        listed = Path("t.bbl").read_text()
        assert listed.count(r"\bibitem") == 1 + len(read_references(study).cited())
        assert "(U+" not in listed and "Warning" not in Path("t.blg").read_text()
        assert study != "denomamba" or r"{\c{S}}.~{\"{O}}zt{\"{u}}rk" in listed


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("data: [aapn]", "unknown data 'aapn'.*aapm"),
        ("paper: {title: a}", "label"),
        ("a: [", "YAML"),
    ],
)
def test_a_slip_in_the_references_is_named(text, error):
    lay_out()
    Path("data/published/ps3t/references.yaml").write_text(text)
    with pytest.raises(QuietscanError, match=f"references.yaml.*{error}"):
        read_references("ps3t")
