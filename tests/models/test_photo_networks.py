import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from quietscan import build_model, load_model
from quietscan.data.batch import Batch
from quietscan.errors import QuietscanError
from quietscan.models.blocks.norm import BiasFreeNorm
from quietscan.models.context import Context
from quietscan.models.mambair import DropPath
from quietscan.models.weights import Card, Denoiser, apply_network, save_model
from quietscan.training.optimiser import Adam
from quietscan.training.settings import Schedule
from quietscan.training.trainer import objective_class
from tests.models.photo_networks import SMALL, parameters, stirred

# Of the authors' code; DnCNN's without batch norm. OSSMDNet's is MambaIR's frame around VmambaIR's
# mixer at width 64, since its own code is not public.
COUNTS = {
    "dncnn": 668_227,
    "drunet": 32_640_960,
    "scunet": 17_946_072,
    "restormer": 26_111_668,
    "mambair": 15_777_507,
    "ossmdnet": 3_966_747,
}
each_network = pytest.mark.parametrize("name", SMALL)


def small(name):
    torch.manual_seed(0)
    return build_model(name, **SMALL[name]).to(memory_format=torch.channels_last)


def photos(batch, height, width):
    return torch.rand(batch, height, width, 3).movedim(-1, 1)


def context(x, sigma=0.1):
    return Context(sigma=torch.full((len(x),), sigma))


def run(network, x, sigma=0.1):
    return apply_network(network, x, context(x, sigma))


@each_network
def test_parameter_counts_are_the_known_ones(name):
    with torch.device("meta"):
        assert parameters(build_model(name)) == COUNTS[name]


@each_network
@settings(max_examples=6, deadline=None, derandomize=True)
@given(height=st.integers(1, 21), width=st.integers(1, 21))
def test_a_new_network_returns_an_image_of_any_size(name, height, width):
    network, x = small(name), photos(1, height, width)
    torch.testing.assert_close(run(network, x), x)


@each_network
def test_an_image_does_not_depend_on_its_batch_or_its_layout(name):
    network, x = stirred(small(name)), photos(3, 9, 14)
    alone = run(network, x[1:2].contiguous())
    torch.testing.assert_close(run(network, x)[1:2], alone, rtol=1e-3, atol=1e-3)


@each_network
def test_every_parameter_takes_part(name):
    network = stirred(small(name))
    run(network, photos(2, 12, 12)).square().mean().backward()
    assert [key for key, p in network.named_parameters() if p.grad is None] == []


@each_network
def test_a_short_training_removes_noise(name):
    def batch():
        clean = F.interpolate(photos(4, 2, 2), (16, 16), mode="bilinear")
        return Batch(clean + 0.2 * torch.randn_like(clean), clean, context(clean, 0.2))

    network, unused = small(name), {"curve_points": 1, "checkpoint_every": 1}
    schedule = Schedule(steps=30, batch=4, learning_rate=0.01, betas=(0.9, 0.99), **unused)
    objective, adam = objective_class(name)(network), Adam(network, schedule)
    for step in range(schedule.steps):
        ((_, loss),) = objective.losses(batch(), step)
        assert adam.step(loss, schedule.rate(step, 1))
    fresh = batch()
    assert F.mse_loss(run(network.eval(), fresh.noisy, 0.2), fresh.clean) < 0.2**2 / 1.5


@each_network
def test_weights_survive_a_file(name, tmp_path):
    card = Card(model=name, arguments=SMALL[name], units="RGB", scale=255, sigma=25)
    model, x = stirred(Denoiser(card)), 255 * photos(1, 7, 10)
    save_model(model, tmp_path / "w")
    torch.testing.assert_close(load_model(tmp_path / "w")(x), model(x), rtol=1e-3, atol=0.1)


@each_network
def test_the_loss_is_eq_15(name):
    network, clean = small(name), photos(2, 8, 8)
    noisy = clean + torch.tensor([0, -0.5]).view(2, 1, 1, 1)
    ((_, loss),) = objective_class(name)(network).losses(Batch(noisy, clean, context(clean)), 0)
    assert loss.item() == pytest.approx((1e-3 + (0.25 + 1e-6) ** 0.5) / 2, rel=1e-5)


def test_drunet_reads_the_noise_level_and_has_no_bias():
    network, x = stirred(small("drunet")), photos(1, 8, 8)
    assert not torch.allclose(run(network, x, 0.1), run(network, x, 0.2), atol=1e-2)
    torch.testing.assert_close(run(network, 2 * x, 0.2), 2 * run(network, x, 0.1))


def test_restormers_norm_scales_and_does_not_centre():
    norm, x = stirred(BiasFreeNorm(5)), torch.randn(2, 5, 3, 4) + 3
    deviation = (x.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
    torch.testing.assert_close(norm(x), x / deviation * norm.weight.view(5, 1, 1))


def test_mambair_drops_whole_images_and_only_in_training():
    network = build_model("mambair", width=3, groups=2, depth=3)
    drops = [layer for layer in network.modules() if isinstance(layer, DropPath)]
    assert [drop.p for drop in drops] == pytest.approx([0, 0.02, 0.04, 0.06, 0.08, 0.1])
    torch.manual_seed(0)
    x = torch.ones(2000, 2, 2, 2)
    y = drops[-1](x).flatten(1)
    assert (y == y[:, :1]).all() and y.mean() == pytest.approx(1, abs=0.03)
    assert (y == 0).float().mean() == pytest.approx(0.1, abs=0.03)
    assert torch.equal(drops[-1].eval()(x), x)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("restormer", {"encoder": [1, 1]}, "equally many stages"),
        ("restormer", {"width": 5}, "even width"),
        ("scunet", {"width": 7}, "even number"),
        ("drunet", {"width": 2}, "drunet.width"),
        ("dncnn", {"layers": 1}, "dncnn.layers"),
    ],
)
def test_impossible_sizes_are_refused(name, change, words):
    with pytest.raises(QuietscanError, match=words):
        build_model(name, **change)
