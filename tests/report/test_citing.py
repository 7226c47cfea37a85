import subprocess
import tomllib
from importlib.metadata import version

from ruamel.yaml import YAML
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.workspace import parts
from tests.report.constructed import ROOT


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
