"""Which stages an edit makes stale, which is whose job files change."""

import json
import shutil
from pathlib import Path

import pytest

from quietscan.pipeline.trainings import same_trainings
from tests.workspace import ROOT, copy_project, run, set_params

JOBS = """
import json
from quietscan.pipeline.jobs import current_jobs
print(json.dumps({stage: job.content.decode() for stage, job in current_jobs("smoke").items()}))
"""
REPORTS = {"render", "report", "headline"}


def jobs(project):
    return json.loads(run(project, "python", "-c", JOBS).stdout)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("jobs"))
    return project, jobs(project)


@pytest.fixture
def stale(original, tmp_path):
    def after(edits=(), **changes):
        ignored = shutil.ignore_patterns("*.nb?")
        project = shutil.copytree(original[0], tmp_path / "project", ignore=ignored)
        for name, text in dict(edits).items():
            with (project / "src/quietscan" / name).open("a") as file:
                file.write(text)
        set_params(project, **changes)
        found = {stage for stage, job in jobs(project).items() if job != original[1].get(stage)}
        return {stage for stage in found if stage.partition("@")[0] not in REPORTS}

    return after


def test_words_plumbing_and_settings_that_change_no_number_repeat_nothing(stale):
    comments = dict.fromkeys(["training/trainer.py", "models/redcnn.py", "seeds.py"], "# a note\n")
    plumbing = dict.fromkeys(["errors.py", "progress.py"], "NEW = 1\n")
    settings = {"scales.smoke.denomamba.training.checkpoint_every": 9, "scales.smoke.threads": 3}
    assert stale(comments | plumbing, **settings) == set()


def test_an_edit_to_a_model_or_an_objective_repeats_its_runs(stale):
    edits = dict.fromkeys(["models/edcnn.py", "training/objectives/dugan.py"], "NEW = 1\n")
    assert stale(edits) == {
        *("train@edcnn-25", "train@edcnn-10", "evaluate@edcnn-25", "evaluate@edcnn-10"),
        *("train@dugan-25", "train@dugan-10", "task@quality", "measure@ct-edcnn"),
        *("outside@built-in", "measure@ct-built-in"),  # a weights file may name any network
    }


def test_a_kernel_repeats_only_the_trainings_that_run_it(stale):
    found = stale(
        {"ops/projector/gpu_kernels.py": "NEW = 1\n"}, **{"scales.smoke.backend": "numba"}
    )
    trained = {stage for stage in found if stage.startswith("train@")}
    assert len(trained) == 8 and {"train@ps3t", "train@sadiff"} <= trained


def test_another_scan_repeats_only_the_networks_that_scan(stale):
    found = stale({"ops/scan/gpu_kernels.py": "NEW = 1\n"}, **{"scales.smoke.backend": "reference"})
    assert {"train@denomamba-25", "train@vimednet-25", "train@mambair-remote-25"} <= found
    assert not {"train@redcnn-25", "evaluate@redcnn-25", "train@dncnn-remote-25"} & found


def test_an_edit_to_the_pinned_series_repeats_the_downloads(stale):
    found = stale({"data/sources/ldct.csv": "L999,full-images,1.2,3,4\n"})
    assert "fetch@abdomen" in found and not any(stage.startswith("train") for stage in found)


def test_one_studys_schedule_repeats_only_its_trainings(stale):
    found = stale(**{"scales.smoke.ps3t.models.drl.training.steps": 3})
    assert found == {"train@drl"}


def test_the_paper_scale_trains_its_ablations_reference_once(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert same_trainings("paper") == {"ablation-full": "denomamba-25"}
    assert same_trainings("demo") == {}


def test_the_graph_is_short():
    assert len(Path(ROOT, "dvc.yaml").read_text("utf-8").splitlines()) <= 250


def test_one_sets_source_repeats_only_the_stages_that_read_it(stale):
    found = stale(**{"scales.smoke.sources.mcmaster": {}, "scales.smoke.sources.piglet": {}})
    assert found == {"fetch@natural", "photos@natural", "fetch@piglet", "prepare@piglet"}


@pytest.mark.parametrize("edited", ["models/tiny.py", "training/trainer.py"])
def test_a_command_that_is_installed_elsewhere_refuses_to_miss_an_edit(original, tmp_path, edited):
    project, installed = copy_project(tmp_path), {"PYTHONPATH": str(ROOT / "src")}
    assert json.loads(run(project, "python", "-c", JOBS, **installed).stdout) == original[1]
    with (project / "src/quietscan" / edited).open("a") as file:
        file.write("NEW = 1\n")
    for command in ("keep", "report"):
        said = run(project, "quietscan", command, check=False, **installed).stdout
        assert f"{edited} is not as in the installed" in said and "pip install -e ." in said
