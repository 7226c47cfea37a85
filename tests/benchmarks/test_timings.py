"""benchmarks/commands.py and stages.py."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from quietscan.cli.main import app

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
GRAPH = """
stages:
  wait:
    foreach: {short: 0.1, long: 0.6}
    do: {cmd: "sleep ${item}"}
  fail:
    cmd: echo 'it said this' >&2; exit 3
"""


@pytest.fixture
def commands(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("commands")


def test_every_command_is_timed(commands):
    rows = (commands.ON_FILES | commands.IN_NEW_PROJECT | commands.ON_RESULTS).values()
    timed = {line.split()[0] for lines in rows for line in lines if line}
    assert timed == {"--help", *typer.main.get_command(app).commands}


def test_a_failed_command_gets_no_time(commands, tmp_path, capsys):
    assert commands.cells("--help", tmp_path)[0].isdigit()
    assert commands.cells("use --scale smoke", tmp_path).startswith("failed")
    assert "params.yaml" in capsys.readouterr().err


def test_stages_are_timed_by_kind_and_keep_their_messages_and_status(tmp_path):
    dvc = [sys.executable, "-m", "dvc"]
    (tmp_path / ".dvc").mkdir()
    (tmp_path / ".dvc/config").write_text(
        "[core]\nno_scm=true\nanalytics=false\ncheck_update=false"
    )
    (tmp_path / "dvc.yaml").write_text(GRAPH)
    command = [sys.executable, BENCHMARKS / "stages.py", *dvc, "repro", "--keep-going"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "it said this" in done.stderr
    lines = (line.strip("| ").split(" | ") for line in done.stdout.splitlines())
    rows = {cells[0]: cells[1:] for cells in lines}
    count, total, cpu, longest = rows["`wait`"]
    assert (count, rows["`fail`"][0], rows["All"][0]) == ("2", "1", "3")
    assert float(cpu) < 0.3 and 0.7 <= float(total) < float(rows["All"][1])
    assert float(longest.split()[0]) >= 0.6
