import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import ndimage

from quietscan.models.blocks.detail import damped, image_noise, pad_sinogram, sinogram_noise
from quietscan.models.blocks.sobel import SobelEdges
from quietscan.models.registry import build_model
from quietscan.models.weights import Card, Denoiser, load_model, save_model
from tests.models.ps3t_cases import SMALL, disc_batch, shaken, small

IMAGE_NETWORKS = [
    ("drl", {}),
    ("drl", {"edges": False}),
    ("gedformer", {}),
    ("ps3t", {"attention": False, "state_space": False}),
]


@pytest.mark.parametrize(("edges", "count"), [(True, 231_416), (False, 224_971)])
def test_drl_has_the_parameters_of_its_published_layers(edges, count):
    assert sum(p.numel() for p in build_model("drl", edges=edges).parameters()) == count


def test_drl_sees_as_far_as_its_dilations_reach():
    x = torch.randn(1, 1, 45, 45, generator=torch.Generator().manual_seed(0)).requires_grad_()
    shaken(small("drl", width=16)).eval()(x)[0, 0, 22, 22].backward()
    rows = x.grad[0, 0].any(1).nonzero()
    assert rows.max() - 22 == 22 - rows.min() == 1 + 2 + (2 + 3 + 4 + 3 + 2) + 1 + 1


@pytest.mark.parametrize(("name", "change"), IMAGE_NETWORKS)
def test_starts_as_the_identity_and_takes_any_size(name, change):
    new, trained = small(name, **change).eval(), shaken(small(name, **change)).eval()

    @settings(max_examples=4)
    @given(st.integers(1, 30), st.integers(1, 30), st.just(1.0))
    @example(1, 1, 1.0)
    @example(9, 5, 0.0)
    @torch.no_grad()
    def check(h, w, spread):
        x = spread * torch.randn(2, 1, h, w) - 2
        assert new(x).equal(x)
        assert trained(x).shape == x.shape
        assert trained(x).isfinite().all()

    check()


@pytest.mark.parametrize("name", SMALL)
def test_weights_come_back_from_their_file(name, tmp_path):
    model, batch = shaken(Denoiser(Card(model=name, arguments=SMALL[name]))).eval(), disc_batch()
    save_model(model, tmp_path / "weights.safetensors")
    outputs = []
    for denoiser in (model, load_model(tmp_path / "weights.safetensors")):
        torch.manual_seed(0)
        outputs.append(denoiser(500 * batch.noisy, projections=batch.context.projections))
    torch.testing.assert_close(*outputs, atol=0.01, rtol=1e-4)
    assert (outputs[0] - 500 * batch.noisy).abs().mean() > 0.1


def test_gedformer_with_its_gates_shut_takes_nothing_from_other_tokens():
    def sees_next_token(network):
        x = torch.randn(1, 1, 8, 8).requires_grad_()
        network(x)[0, 0, 0, 0].backward()
        return x.grad[0, 0, 7, 7] != 0

    network = shaken(small("gedformer"))
    assert sees_next_token(network)
    for block in network.vit.blocks:
        torch.nn.init.constant_(block.gate.bias, -1e4)
    assert not sees_next_token(network)


def test_sadiff_is_guided_by_the_sinogram():
    network, outputs = shaken(small("sadiff", difference_scale=None)), []
    for deepest in (5.0, 4.0):
        torch.manual_seed(0)
        outputs.append(network(disc_batch().noisy, disc_batch(deepest=deepest).context.projections))
    assert not torch.allclose(*outputs)


def test_sobel_edges_match_scipy_up_to_the_border():
    x = torch.randn(9, 11, generator=torch.Generator().manual_seed(0))
    for axis, edges in enumerate(SobelEdges()(x[None, None])[0, :2]):
        expected = ndimage.sobel(x.numpy(), axis, mode="nearest")
        torch.testing.assert_close(edges, torch.from_numpy(expected))


@given(st.floats(0.007, 0.1))
def test_white_noise_is_measured_despite_edges_ramps_and_noiseless_air(sigma):
    noise = sigma * torch.randn(1, 1, 128, 128, generator=torch.Generator().manual_seed(0))
    body = noise + torch.linspace(0, 1, 128) + (torch.arange(128) > 70)[:, None]
    for measure, level, air in ((image_noise, 0, -2), (sinogram_noise, 2, 0)):
        x = torch.cat([body + level, torch.full((1, 1, 300, 128), air)], 2)
        assert measure(x).item() == pytest.approx(sigma, rel=0.06)


def test_damping_is_wieners_gain():
    noise = torch.tensor([1.0, 3.0])
    assert damped(noise, 0).equal(noise)
    assert damped(noise, 3).tolist() == pytest.approx([1 / 10, 3 / 2])


def test_a_sinograms_views_wrap_round_and_its_cells_do_not():
    padded = pad_sinogram(torch.tensor([[[[1.0, 2], [3, 4], [5, 6]]]]), 1)[0, 0]
    assert padded[0].tolist() == [5, 5, 6, 6]
    assert padded[-1].tolist() == [1, 1, 2, 2]
