from pathlib import Path

import pytest

from quietscan.models.blocks.diffusion import SHORT_STEPS
from quietscan.pipeline import params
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
