from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from quietscan.errors import QuietscanError
from quietscan.models.context import Context
from quietscan.training.objectives.drl import PixelsAndFeatures
from quietscan.training.objectives.perceptual import PerceptualLoss
from quietscan.training.objectives.perceptual_files import download
from quietscan.training.objectives.ps3t import PhysicsGuided, poisson_loss
from quietscan.training.objectives.sadiff import TwoPhases
from tests.models.ps3t_cases import disc_batch, shaken, small


def loss_of(objective, batch, step=0):
    ((_, loss),) = objective.losses(batch, step)
    return loss


@torch.no_grad()
def arrays(network, batch):
    projections = batch.context.projections
    sinograms = network.projection(projections.sinograms), batch.clean_sinograms
    images = network(batch.noisy, projections), batch.clean
    return (tensor.double().numpy() for tensor in (*sinograms, *images))


def test_the_loss_is_equation_12():
    network, batch = shaken(small("ps3t"), 0.3), disc_batch()
    S_pred, S_full, CT_pred, CT_full = arrays(network, batch)
    P_pred, P_ref = np.exp(-S_pred), np.exp(-S_full)
    terms = abs(S_pred - S_full), abs(CT_pred - CT_full), P_pred - P_ref * np.log(P_pred)
    expected = np.dot([0.4, 0.4, 0.2], [term.mean() for term in terms])
    assert loss_of(PhysicsGuided(network), batch).item() == pytest.approx(expected, rel=1e-5)


def test_the_poisson_term_is_least_at_the_reference_and_finite_without_photons():
    reference = torch.tensor([0.0, 3, 15, 200])
    predicted = reference.clone().requires_grad_()
    least = poisson_loss(predicted, reference)
    least.backward()
    assert least.isfinite()
    assert not predicted.grad.any()
    assert all(poisson_loss(reference + shift, reference) > least for shift in (-0.1, 0.1))


def test_mse_only_is_two_squared_errors():
    network, batch = shaken(small("ps3t"), 0.3), disc_batch()
    S_pred, S_full, CT_pred, CT_full = arrays(network, batch)
    expected = np.square(S_pred - S_full).mean() + np.square(CT_pred - CT_full).mean()
    loss = loss_of(PhysicsGuided(network, mse_only=True), batch)
    assert loss.item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("mse_only", [False, True])
def test_the_image_trains_the_sinogram_layers_through_fbp_unless_mse_only(mse_only):
    network, batch = shaken(small("ps3t")), disc_batch()
    objective, weight = PhysicsGuided(network, mse_only), network.projection.embedding.weight
    (a,), (b,) = (
        torch.autograd.grad(loss_of(objective, replace(batch, clean=clean)), weight)
        for clean in (batch.clean, batch.clean + 1)
    )
    assert a.equal(b) == mse_only


def test_the_plain_vit_trains_on_images_alone():
    batch = replace(disc_batch(), context=Context(), clean_sinograms=None)
    loss = loss_of(PhysicsGuided(small("ps3t", attention=False, state_space=False)), batch)
    assert loss.item() == pytest.approx(0.4 * (batch.noisy - batch.clean).abs().mean().item())
    for objective in (PhysicsGuided(small("ps3t")), TwoPhases(small("sadiff"), 1)):
        with pytest.raises(QuietscanError, match="neither patch nor augment"):
            loss_of(objective, batch)


def test_drls_loss_weighs_pixels_and_three_blocks_of_features(tmp_path):
    download(None, tmp_path)
    network, batch = small("drl"), disc_batch()
    torch.manual_seed(0)
    objective = PixelsAndFeatures(network, str(tmp_path))
    torch.manual_seed(0)
    vgg = PerceptualLoss(tmp_path).features
    pair = [x.repeat(1, 3, 1, 1) for x in (batch.noisy, batch.clean)]
    # relu1_2, relu2_2 and relu3_4 in VGG-19's published numbering
    features = [F.mse_loss(*map(vgg[: last + 1], pair)).item() for last in (3, 8, 17)]
    expected = 30 * F.mse_loss(batch.noisy, batch.clean).item() + 70 * np.mean(features)
    assert loss_of(objective, batch).item() == pytest.approx(expected, rel=1e-5)
    assert "random weights" in objective.notes[0]


@pytest.mark.parametrize(("step", "trained"), [(0, "prior"), (2, "prior"), (3, "unet")])
def test_each_of_sadiffs_phases_trains_its_own_network(step, trained):
    network = shaken(small("sadiff"))
    loss_of(TwoPhases(network, first_phase=3), disc_batch(), step).backward()
    for name, parameter in network.named_parameters():
        assert (parameter.grad is not None) == name.startswith(trained)


def test_sadiff_samples_the_image_whose_difference_it_was_taught():
    network, batch = shaken(small("sadiff", difference_scale=2.0)), disc_batch()
    estimate, _, noise = network.guidance(batch.noisy, batch.context.projections)
    start = network.to_start(batch.clean, estimate, noise)

    def perfect(state, guide, times):
        step = network.chain.at(torch.searchsorted(network.chain.times, times))
        return (step.signal * state - start) / step.noise, torch.zeros_like(state)

    network.predict = perfect
    sample = network(batch.noisy, batch.context.projections)
    torch.testing.assert_close(sample, batch.clean, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["drl", "gedformer", "sadiff"])
def test_baselines_have_finite_gradients_in_mixed_precision(name):
    network, batch = shaken(small(name)), disc_batch(deepest=15)
    arguments = [batch.context.projections] if name == "sadiff" else []
    with torch.autocast("cpu", torch.bfloat16):
        loss = F.l1_loss(network(batch.noisy, *arguments), batch.clean)
    loss.backward()
    assert all(p.grad.isfinite().all() for p in network.parameters())
