from itertools import combinations

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

from quietscan import build_model
from quietscan.models.blocks.attention import ChannelAttention
from quietscan.models.blocks.mamba import CrossScan
from quietscan.models.ossmdnet import DFEM, OSSModule
from tests.models.photo_networks import SMALL, parameters, stirred

VARIANTS = ("oss", "channel_attention", "local", "stacked")


def plain_scan(layer, direction, steps):
    """One direction's recurrence (Eqs. 3–5) over `steps`, (L, E), in float64."""
    count = len(layer.orders)
    weights = (layer.x_proj.weight, layer.dt_weight, layer.dt_bias, layer.A_log, layer.D)
    project, widen, bias, A_log, D = (w.double().chunk(count)[direction] for w in weights)
    h, outputs = torch.zeros_like(A_log), []
    for x in steps.double():
        low, B, C = (project @ x).split(layer.sizes)
        delta = F.softplus(widen @ low + bias)
        h = torch.exp(-delta[:, None] * A_log.exp()) * h + torch.outer(delta * x, B)
        outputs.append(h @ C + D * x)
    return torch.stack(outputs)


def plain_directions(layer, image):
    """Each direction's result for (E, H, W), by rearranging the pixels and undoing that."""
    height, width = image.shape[1:]
    by_row = [(i, j) for i in range(height) for j in range(width)]
    by_column = [(i, j) for j in range(width) for i in range(height)]
    for k, path in enumerate([by_row, by_row[::-1], by_column, by_column[::-1]]):
        rows, columns = torch.tensor(path).T
        result = torch.zeros(image.shape, dtype=torch.float64)
        result[:, rows, columns] = plain_scan(layer, k, image[:, rows, columns].T).T
        yield result


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 18))
def test_each_direction_matches_a_plain_loop(height, width, channels):
    layer = stirred(CrossScan(channels, rank=2, state=3))
    x = torch.randn(2, height, width, channels).movedim(-1, 1)
    for scan, plain in zip(layer.scans(x), plain_directions(layer, x[1]), strict=True):
        torch.testing.assert_close(scan[1].double(), plain.flatten(1), rtol=1e-4, atol=1e-4)


def reach(outputs, x):
    """Whether each output step (row) depends on each input step (column)."""
    gradients = (torch.autograd.grad(y, x, retain_graph=True)[0] for y in outputs.sum((0, 1)))
    return torch.stack([g.abs().sum((0, 1)).flatten() > 0 for g in gradients])


def test_the_four_directions_differ_and_together_reach_every_pixel():
    torch.manual_seed(0)
    layer, x = OSSModule(4, state=2).scan, torch.randn(1, 4, 3, 5, requires_grad=True)
    reached = [reach(scan, x) for scan in layer.scans(x)]
    assert len(reached) == 4
    assert not any(torch.equal(a, b) for a, b in combinations(reached, 2))
    assert [int(seen.sum()) for seen in reached] == [15 * 16 // 2] * 4  # each sees only its past
    assert reach(layer(x).flatten(2), x).all()


def test_the_channel_scans_run_each_way_along_the_channels():
    torch.manual_seed(0)
    x = torch.randn(1, 1, 1, 6, requires_grad=True)
    forward, backward = (reach(scan, x) for scan in OSSModule(6, state=2).channel_scan.scans(x))
    assert torch.equal(forward, torch.ones(6, 6, dtype=torch.bool).tril())
    assert torch.equal(backward, forward.T)


def test_oss_module_and_its_gradients_follow_eqs_13_and_14():
    m, x = stirred(OSSModule(6, state=3, expand=2)), torch.randn(2, 6, 4, 5)

    def plain(image):
        F_O1D, F_O2 = F.silu(m.conv(m.embed(image))), F.silu(m.gate(image))
        planar = m.norm(sum(plain_directions(m.scan, F_O1D[0]))[None].float()) * F_O2
        pooled = F.silu(planar.mean((2, 3))).T
        there, back = plain_scan(m.channel_scan, 0, pooled), pooled.flip(0)
        F_OC = m.channel_norm((there + plain_scan(m.channel_scan, 1, back).flip(0)).float().T)
        return m.out(F_OC[..., None, None] * planar + planar)

    ours, wanted = (
        [y, *torch.autograd.grad(y.square().mean(), list(m.parameters()))]
        for y in (m(x), torch.cat([plain(image) for image in x.split(1)]))
    )
    torch.testing.assert_close(ours, wanted, rtol=1e-3, atol=1e-4)


def test_dfem_follows_eqs_10_and_12():
    oss, lrb, ca = OSSModule(6, 2), torch.nn.Conv2d(6, 6, 3, padding=1), ChannelAttention(6, 2)
    m, x = stirred(DFEM(6, oss, lrb, ca)), torch.randn(2, 6, 4, 5)
    z = oss(m.mix.branch[0](x)) + m.mix.scale.view(6, 1, 1) * x
    local = lrb(m.refine.branch[0](z))
    attended = local * ca.gate(local.mean((2, 3)))[..., None, None]
    torch.testing.assert_close(m(x), attended + m.refine.scale.view(6, 1, 1) * z)


def test_size_and_cost_are_near_the_papers():
    network, side = build_model("ossmdnet"), 8
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, side, side))
    assert parameters(network) == pytest.approx(4e6, rel=0.05)
    assert counter.get_total_flops() / 2 * (128 / side) ** 2 == pytest.approx(64e9, rel=0.1)


def test_each_variant_of_table_4_lacks_its_part_and_no_other():
    def parts(**changes):
        with torch.device("meta"):
            kinds = [type(layer) for layer in build_model("ossmdnet", **changes).modules()]
        return [kinds.count(kind) for kind in (OSSModule, ChannelAttention, torch.nn.GELU)]

    assert parts() == [36, 36, 36]
    found = [parts(**{name: False}) for name in VARIANTS]
    assert found == [[0, 36, 36], [36, 0, 36], [36, 36, 0], [6, 6, 6]]


@pytest.mark.parametrize("part", VARIANTS)
def test_a_variant_computes_something_else_with_the_full_networks_weights(part):
    full = stirred(build_model("ossmdnet", **SMALL["ossmdnet"]))
    variant = build_model("ossmdnet", **SMALL["ossmdnet"], **{part: False})
    variant.load_state_dict(full.state_dict(), strict=False)
    x = torch.rand(1, 3, 6, 7)
    assert (variant(x) - full(x)).abs().mean() > 1e-2
