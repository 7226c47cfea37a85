import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

from quietscan.errors import QuietscanError
from quietscan.models.blocks.photon import PhotonAwareAttention, StateSpaceEvolution, uncertainty
from quietscan.models.registry import build_model
from quietscan.models.weights import apply_network
from quietscan.training.objectives.ps3t import PhysicsGuided
from tests.models.ps3t_cases import disc_batch, shaken, small

VARIANTS = [{}, {"attention": False}, {"state_space": False}]
VIT = {"attention": False, "state_space": False}


def run(network, batch):
    return apply_network(network, batch.noisy, batch.context)


def test_it_has_the_papers_4_2_million_parameters():
    network = build_model("ps3t")
    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 1) == 4.2


def test_uncertainty_is_that_of_photon_counting_and_is_capped():
    U = uncertainty(torch.tensor([0.0, math.log(100), 200]))
    assert U.tolist() == pytest.approx([1, 10, 1000], rel=1e-4)


@torch.no_grad()
def test_attention_follows_equations_4_to_6_in_each_window_of_each_view():
    torch.manual_seed(0)
    layer = shaken(PhotonAwareAttention(6, heads=2, window=4), 0.5)
    x, U = torch.randn(2, 3, 8, 6), 1 + 50 * torch.rand(2, 3, 8, 1)
    z = layer(x, U)
    for image, view, start, head in np.ndindex(2, 3, 2, 2):
        rays, own = np.s_[image, view, 4 * start : 4 * start + 4], slice(3 * head, 3 * head + 3)
        Q, K, V = (part[:, own] for part in layer.qkv(x[rays]).chunk(3, 1))
        A = (Q @ K.T / math.sqrt(3) - layer.log_alpha[head].exp() * U[rays].T).softmax(1)
        torch.testing.assert_close(z[rays][:, own], A @ V)


@given(st.integers(0, 7), st.floats(0.5, 4), st.floats(-5, -1))
def test_raising_a_rays_uncertainty_lowers_the_attention_it_gets(ray, extra, log_alpha):
    torch.manual_seed(ray)
    layer = PhotonAwareAttention(6, heads=2, window=8)
    torch.nn.init.constant_(layer.log_alpha, log_alpha)
    x, integrals = torch.randn(1, 1, 8, 6), 3 + torch.rand(1, 1, 8, 1)
    before, _ = layer.attend(x, uncertainty(integrals))
    integrals[0, 0, ray] += extra
    after, _ = layer.attend(x, uncertainty(integrals))
    assert (after[..., ray] < before[..., ray]).all()
    others = torch.arange(8) != ray
    assert (after[..., others] > before[..., others]).all()


@torch.no_grad()
def test_the_state_follows_a_plain_loop_over_the_views():
    torch.manual_seed(0)
    layer = shaken(StateSpaceEvolution(5), 0.3)
    z, U = torch.randn(2, 40, 3, 5), uncertainty(15 * torch.rand(2, 40, 3, 1))
    y, h = layer(z, U), torch.zeros(2, 3, 5)
    for t in range(40):
        step = 1 / (1 + layer.log_alpha_A.exp() * U[:, t])
        A = (-layer.A_log.exp()).exp() ** step
        h = A * h + step * (z[:, t] @ layer.B0.weight.T + layer.alpha_B * (1 - step) * z[:, t])
        expected = h @ layer.C.weight.T + z[:, t] @ layer.D.weight.T
        torch.testing.assert_close(y[:, t], expected, atol=1e-4, rtol=1e-4)


@given(st.integers(0, 1000))
def test_the_decay_stays_between_0_and_1_and_rises_with_uncertainty(seed):
    torch.manual_seed(seed)
    layer = StateSpaceEvolution(4)
    for parameter in (layer.A_log, layer.log_alpha_A):
        torch.nn.init.uniform_(parameter, -3, 1)
    U = uncertainty(torch.linspace(0, 15, 6)).view(1, 1, 6, 1).expand(1, 2, 6, 1)
    pulse = torch.stack([torch.randn(1, 6, 4), torch.zeros(1, 6, 4)], 1)
    first, second = layer.states(pulse, U)[0]
    decay = second / first
    assert ((decay > 0) & (decay < 1)).all()
    assert (decay.diff(dim=0) > 0).all()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16, torch.float16])
def test_finite_over_2304_views_of_starved_rays(precision, device):
    batch = disc_batch(views=2304, detectors=7, deepest=15, device=device)
    network = shaken(small("ps3t"), 0.3).to(device)
    exact = network.projection(batch.context.projections.sinograms)
    with torch.autocast(device, precision, enabled=precision != torch.float32):
        predicted = network.projection(batch.context.projections.sinograms)
        ((_, loss),) = PhysicsGuided(network).losses(batch, 0)
    loss.backward()
    assert batch.clean_sinograms.max() == 15
    assert loss.isfinite()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in network.parameters())
    correction = exact - batch.context.projections.sinograms
    assert (predicted - exact).norm() < 0.05 * correction.norm()


def test_cost_is_linear_in_the_number_of_views():
    def operations(views):
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            small("ps3t").projection(torch.rand(1, 1, views, 16))
        return counter.get_total_flops()

    assert operations(80) == 4 * operations(20) > 0


@pytest.mark.parametrize("change", [*VARIANTS, VIT])
def test_a_new_network_returns_the_low_dose_image(change):
    batch = disc_batch()
    torch.testing.assert_close(run(small("ps3t", **change), batch), batch.noisy)


@pytest.mark.parametrize("change", VARIANTS)
def test_attention_reaches_along_the_detector_and_the_state_along_the_views(change):
    network = shaken(small("ps3t", rays=1, window=16, **change))
    S = disc_batch(detectors=16).clean_sinograms.requires_grad_()
    network.projection(S)[0, 0, 12, 8].backward()
    reach = S.grad[0, 0] != 0
    assert reach[12, 1] == network.attention
    assert reach[5, 8] == network.state_space
    assert not reach[15:22].any()  # the last two views are neighbours of the first


def test_without_both_modules_only_the_same_image_transformer_is_left():
    plain, whole = small("ps3t", **VIT), small("ps3t")
    assert plain.takes is None
    assert list(plain.state_dict()) == [k for k in whole.state_dict() if k.startswith("vit.")]
    assert all(whole.state_dict()[k].equal(v) for k, v in plain.state_dict().items())


def test_checkpointing_changes_no_gradient():
    networks = [shaken(small("ps3t", checkpoint=on)) for on in (False, True)]
    for network in networks:
        run(network, disc_batch()).square().mean().backward()
    for a, b in zip(*(network.parameters() for network in networks), strict=True):
        torch.testing.assert_close(a.grad, b.grad)


def test_an_image_is_denoised_alike_whatever_else_is_in_its_batch():
    denoiser, S = shaken(small("ps3t")).projection, disc_batch().context.projections.sinograms
    torch.testing.assert_close(denoiser(torch.cat([S[:1], 3 * S[1:]]))[:1], denoiser(S[:1]))


def test_mistakes_are_named():
    with pytest.raises(QuietscanError, match="projections"):
        small("ps3t")(torch.zeros(1, 1, 8, 8))
    with pytest.raises(QuietscanError, match="image_width is 8; give a multiple of its 3 heads"):
        small("ps3t", image_heads=3)
