from pathlib import Path

import pytest
import torch

from quietscan.data.layout import Layout
from quietscan.models.blocks.diffusion import SHORT_STEPS
from quietscan.ops.compute import Compute
from quietscan.pipeline import params
from quietscan.pipeline.plan.measure import _timed
from quietscan.pipeline.plan.runs import Training
from quietscan.pipeline.recipes import read_recipe
from quietscan.training.trainer import objective_class


@pytest.fixture(autouse=True)
def project(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])


def test_validation_is_under_a_twentieth_of_each_paper_training_if_a_pass_cost_a_step():
    for run in params.read("runs", dict):
        recipe = read_recipe(run, "paper")
        schedule, images = recipe.schedule, 2100 if recipe.data == "all" else 760
        passes = SHORT_STEPS if objective_class(recipe.model).samples else 1
        validated = schedule.curve_points * schedule.validation_images * passes
        assert validated < 0.05 * schedule.total_steps(images) * schedule.batch, run


def test_a_run_in_epochs_whose_objective_has_phases_can_be_timed():
    recipe = read_recipe("sadiff", "smoke")
    schedule = recipe.schedule.model_copy(update={"steps": None, "epochs": 50})
    recipe = recipe.model_copy(update={"schedule": schedule, "objective": {"first_phase": 2000}})
    training = Training("sadiff", recipe, {"size": 32, "views": 48}, 5, "", False, "")
    compute = Compute(torch.device("cpu"), "auto", set())
    assert _timed(Layout("smoke", study="ps3t"), training, compute)["seconds"] > 0
