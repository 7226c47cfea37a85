"""Nothing repeats a training unless its result would differ, under either engine."""

import json
import shutil
from pathlib import Path

import pytest

from tests.graph.running import ENGINES, append, contents
from tests.workspace import copy_project, run, set_params

pytestmark = pytest.mark.slow
TRAINING = "scales.smoke.denomamba.training"
RUN = {"study": "denomamba", "model": "redcnn", "data": "main-25", "score": "test"}
FOLDER = Path("runs/smoke/denomamba/first")
RECORDS = Path("reports/smoke/metrics/denomamba/first.csv")
CHANGED = "data/smoke/scored/**/*.json"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Two runs with one recipe and a constant rate, of which the first is trained and scored."""
    settings = {"runs": {"first": RUN, "twin": RUN}, f"{TRAINING}.decay": "none"}
    project = copy_project(tmp_path_factory.mktemp("trained"), **settings)
    run(project, "dvc", "repro", "evaluate@first")
    return project


@pytest.fixture
def project(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "project")


@pytest.fixture(params=ENGINES)
def go(request, project):
    """Run the graph as far as a stage. Returns its output, and how many trainings it added."""

    def count():
        return len(list(project.glob(".work/finished/*/weights.safetensors")))

    def up_to(*stages):
        before = count()
        return run(project, *ENGINES[request.param], *stages).stdout, count() - before

    return up_to


def plan(project):
    lines = run(project, "quietscan", "plan", "--study", "denomamba").stdout.splitlines()
    return " ".join(word for line in lines if line.startswith("  first") for word in line.split())


def test_edits_that_change_no_number_and_a_new_seed_leave_the_first_seed_alone(project, go):
    before, records = contents(project, f"{FOLDER}/[cws]*"), (project / RECORDS).read_bytes()
    for module in ("errors.py", "progress.py", "training/trainer.py"):
        append(project / "src/quietscan" / module, "# a comment\n")
    set_params(project, **{f"{TRAINING}.checkpoint_every": 1, "scales.smoke.threads": 2})
    assert plan(project) == ""
    set_params(project, repeats=2)
    assert plan(project) == "first 4 steps not measured new seed 1"

    assert go("evaluate@first", "train@twin")[1] == 1
    assert contents(project, f"{FOLDER}/[cws]*") == before  # with the seconds that it took
    weights = contents(project, f"{FOLDER}/**/weights.safetensors")
    twins = contents(project, "runs/smoke/denomamba/twin/**/weights.safetensors")
    assert len(set(weights.values())) == 2 and set(twins.values()) == set(weights.values())
    after = (project / RECORDS).read_bytes()
    assert after.startswith(records) and after.count(b"\n1,") == records.count(b"\n0,")


def test_a_harmless_edit_is_kept_with_one_command_and_the_next_edit_is_not(project, go):
    before, model = contents(project, CHANGED), project / "src/quietscan/models/redcnn.py"
    append(model, "UNUSED = 1\n")
    assert plan(project) == "first 4 steps not measured changed: quietscan/models/redcnn.py"
    assert "Kept 2 of 2 runs" in run(project, "quietscan", "keep", "--reason", "unused").stdout
    assert plan(project) == ""
    assert go("evaluate@first", "train@twin")[1] == 0 and contents(project, CHANGED) == before

    set_params(project, runs={"first": RUN}, filters={}, outside={})
    run(project, "dvc", "repro", "trace")
    run(project, "python", "stages/provenance.py", "denomamba")
    facts = json.loads((project / "reports/smoke/provenance/denomamba/first.json").read_text())
    kept = {"files": ["quietscan/models/redcnn.py"], "reason": "unused"}
    assert facts["training"]["kept_after_edit"] == facts["evaluation"]["kept_after_edit"] == kept
    append(model, "UNUSED = 2\n")
    assert "changed" in plan(project)


def test_a_finished_run_is_given_more_steps_and_going_back_costs_nothing(project, go):
    before, original = contents(project, CHANGED), (project / "params.yaml").read_text()
    set_params(project, **{f"{TRAINING}.steps": 6})
    assert plan(project) == "first 2 steps not measured changed: schedule.steps was 4"
    output, added = go("evaluate@first")
    assert "Resuming first after step 4" in output and added == 1
    longer = (project / FOLDER / "weights.safetensors").read_bytes()
    again = run(project, "dvc", "repro", "--force", "--single-item", "train@first").stdout
    assert "Resuming" not in again and "trained already" not in again
    assert (project / FOLDER / "weights.safetensors").read_bytes() == longer

    (project / "params.yaml").write_text(original)
    assert go("evaluate@first")[1] == 0
    assert contents(project, CHANGED) == before  # the times too, so nothing was scored again


def test_a_scale_that_extends_another_shares_its_trainings(project):
    set_params(project, scale="mine", **{"scales.mine": {"extends": "smoke"}})
    assert "trained already" in run(project, "snakemake", "-c2", "evaluate@first").stdout
    ours = project / "reports/mine/metrics/denomamba/first.csv"
    assert ours.read_bytes() == (project / RECORDS).read_bytes()


def test_losing_dvcs_cache_and_the_outputs_repeats_nothing(project, go):
    before = contents(project, CHANGED)
    for folder in (".dvc/cache", "runs", "reports"):
        shutil.rmtree(project / folder)
    go("evaluate@first")
    assert contents(project, CHANGED) == before  # which hashes the times too


def test_a_single_stage_refuses_parameters_that_trace_has_not_seen(project):
    set_params(project, **{f"{TRAINING}.learning_rate": 0.002, "sets.main-25.dose": 0.2})
    assert "changed: schedule.learning_rate was 0.001" in plan(project)
    done = run(project, "dvc", "repro", "--force", "--single-item", "train@first", check=False)
    assert done.returncode and "changed since `trace` ran" in done.stdout
    set_params(project, **{f"{TRAINING}.learning_rate": 0.001})
    run(project, "dvc", "checkout", "train@first")
    assert plan(project).endswith("only if its images differ after simulate@main-25")


def test_a_run_that_blows_up_is_stopped_named_and_gets_no_score(project):
    settings = {"model": "n2n", "budget": "ablation", "network": {"levels": 1}}
    wild = {"steps": 400, "learning_rate": 100, "warmup": 400, "batch": 1}
    set_params(
        project, **{"runs.twin": RUN | settings, "scales.smoke.denomamba.budgets.ablation": wild}
    )
    done = run(project, "dvc", "repro", "--keep-going", "quick", check=False)
    assert done.returncode and "diverged at step" in done.stdout and "too large" in done.stdout
    assert "All methods at quarter dose are scored" not in done.stdout
    assert not list(project.glob("r*/smoke/**/twin/*.*")) + list(project.glob("reports/**/twin.*"))
    assert (project / RECORDS).exists()
