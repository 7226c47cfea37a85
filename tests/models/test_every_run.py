"""What every network that params.yaml lists must do, so that an added one is tested too."""

import contextlib

import pytest
import torch

from quietscan.models.context import Context
from quietscan.models.registry import build_model
from quietscan.models.weights import apply_network
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections
from quietscan.pipeline import params
from quietscan.pipeline.recipes import read_recipe
from tests.workspace import ROOT

with contextlib.chdir(ROOT):
    RECIPES = {
        recipe.model: recipe
        for run in reversed(params.read("runs", dict))
        if (recipe := read_recipe(run, "smoke"))
    }


@pytest.mark.parametrize("model", RECIPES)
def test_it_keeps_an_odd_shape_and_has_finite_gradients(model):
    torch.manual_seed(0)
    recipe = RECIPES[model]
    network = build_model(model, **recipe.network)
    square = getattr(network, "takes", None) == "projections"
    x = torch.rand(2, 3 if recipe.sigma else 1, 27, 27 if square else 35)
    geometry = Geometry(size=27, views=24, detectors=24, pitch_mm=4)
    projections = Projections(torch.rand(2, 1, 24, 24), geometry, (1.0, 1.0))
    y = apply_network(
        network, x, Context(torch.full((2,), 0.25), torch.full((2,), 0.1), projections)
    )
    assert y.shape == x.shape and y.isfinite().all()
    if y.requires_grad:  # a diffusion model samples without gradients
        y.square().mean().backward()
        gradients = [p.grad for p in network.parameters() if p.grad is not None]
        assert all(g.isfinite().all() for g in gradients) and any(g.any() for g in gradients)
