"""A partial report tells what is not finished from what is damaged."""

import shutil
from dataclasses import replace

import pytest

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.files import write_csv
from quietscan.pipeline.partial_report import _if_ready
from quietscan.pipeline.studies import open_study
from tests.workspace import ROOT

LAYOUT = Layout("demo", study="ossmdnet", archived=True)


def without(*names):
    write_csv(LAYOUT.unfinished, ("name", "why"), ({"name": n, "why": "is late"} for n in names))
    return open_study(replace(LAYOUT, study=""), LAYOUT.study)


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    for folder in (LAYOUT.metrics("any").parent, LAYOUT.splits, "data/published"):
        shutil.copytree(ROOT / folder, folder)


def test_a_table_waits_for_an_unfinished_task_or_set():
    study = without("task@classification")
    assert _if_ready(study, lambda: study.table(3)) is None
    assert _if_ready(study, lambda: study.table(1))
    shutil.rmtree(LAYOUT.splits / "train")
    assert _if_ready(study, lambda: study.table(1)) is None


def test_a_damaged_file_is_named():
    study = without("task@classification")
    LAYOUT.metrics("dncnn-natural-25").write_text("{")
    with pytest.raises(QuietscanError, match=r"dncnn-natural-25\.json is damaged"):
        _if_ready(study, lambda: study.table(1))
