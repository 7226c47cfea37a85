import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

from quietscan.cli import plan_command as command
from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.errors import QuietscanError
from quietscan.pipeline.data_sets import wanted
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.speeds import MEASURED, measurements
from tests.data.sources.made import lay_out
from tests.data.sources.project import run_stage, set_params
from tests.data.sources.standins import piglet_files, serve
from tests.report.constructed import PARAMS
from tests.workspace import ROOT


@pytest.fixture(autouse=True)
def _published(project):
    shutil.copytree(ROOT / "data/published", "data/published")


def plan(*words):
    app = typer.Typer()
    app.command()(command.plan)
    return CliRunner().invoke(app, words, catch_exceptions=False)


def line(result, start):
    return next(
        text for text in map(str.strip, result.output.splitlines()) if text.startswith(start)
    )


def free(monkeypatch, size):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=size))


def test_every_set_is_listed_with_its_state_and_the_hours_say_where_they_are_from(
    site, monkeypatch
):
    free(monkeypatch, 10**12)
    sources = {name: serve(site, name) | {"megabytes": None} for name in CATALOGUE}
    set_params(Path(), **{"scales.paper.sources": sources, "scales.paper.resize": 256})
    before = plan()
    assert before.exit_code == 0 and not site.asked
    assert all(entry.terms in line(before, entry.title) for entry in CATALOGUE.values())
    assert "to download: 3.5 GB" in line(before, "DIV2K")
    assert CATALOGUE["piglet"].missing in before.output
    assert line(before, "redcnn-25").split() == [
        "redcnn-25",
        "76,000",
        "steps",
        "0.13",
        "h,",
        "and",
        "0.00",
        "h",
        "of",
        "scoring",
    ]
    assert "estimated from an H100's step times" in before.output
    assert "hours for" not in plan("--scale", "smoke").output
    run_stage("fetch", "main")
    lay_out(Path("data/scans/piglet"), piglet_files())
    after = plan("--study", "denomamba")
    assert "downloaded" in line(after, "AAPM") and "given" in line(after, "Piglet")


@pytest.mark.parametrize(
    ("space", "patients", "words"), [(10**9, 3, "1.0 GB free"), (10**12, 2, "3 or more")]
)
def test_a_hopeless_run_stops_before_any_download(site, monkeypatch, space, patients, words):
    free(monkeypatch, space)
    source = serve(site, "aapm") | {"megabytes": None, "patients": patients}
    set_params(Path(), **{"scales.paper.sources.aapm": source})
    result = plan("--study", "denomamba")
    assert result.exit_code == 1 and words in line(result, "Hopeless")
    with pytest.raises(QuietscanError, match=words):
        run_stage("fetch", "main")
    assert not site.asked


def test_the_estimate_of_prepared_data_is_what_the_stages_write():
    set_params(Path(), scale="smoke")
    run_stage("prepare", "main")
    for name in ("main-25", "main-10", "main-mixed"):
        run_stage("simulate", name)
    layout = Layout("smoke", study="denomamba")
    written = sum(file.stat().st_size for file in layout.data.rglob("*.i16"))
    assert amounts.prepared_bytes(layout, wanted(layout, "main")[0]) == written


def test_hours_come_from_the_steps_that_were_measured():
    assert plan("--scale", "smoke", "--measure").output.count("hours for") == 3
    measured = measurements()
    assert len(measured) == 3  # the two doses cost the same
    assert all(
        min(entry["step_seconds"], entry["pass_seconds_a_pixel"], entry["weights"]) > 0
        for entry in measured.values()
    )
    slow = {"step_seconds": 900, "pass_seconds_a_pixel": 0}
    MEASURED.write_text(json.dumps({key: e | slow for key, e in measured.items()}))
    set_params(Path(), repeats=3, **{"scales.smoke.denomamba.training.steps": 10})
    assert "2 of 2 trainings to do; 15.00 hours" in plan("--scale", "smoke").output
    assert "from times measured on" in plan("--scale", "smoke").output
    set_params(Path(), **{"scales.smoke.denomamba.models.redcnn.network.width": 6})
    assert "2 of 2 trainings to do; 2 not measured" in plan("--scale", "smoke").output


def test_a_diffusion_model_with_two_phases_is_measured_with_its_whole_chain():
    entry = {"study": "ps3t", "model": "sadiff", "data": "all", "score": "test"}
    sizes = PARAMS["scales"]["smoke"]["ps3t"]["models"]["sadiff"]
    sizes = {"network": sizes["network"] | {"sampling_steps": 50}, "objective": {"first_phase": 20}}
    set_params(Path(), runs={"sadiff": entry}, **{"scales.smoke.ps3t.models.sadiff": sizes})
    assert "1 of 1 trainings to do" in plan("--scale", "smoke", "--measure").output
    assert [speed["passes"] for speed in measurements().values()] == [50]
