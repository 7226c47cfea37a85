import math
import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from quietscan import selective_scan
from quietscan.errors import QuietscanError
from quietscan.ops.agreement import relative_error
from quietscan.ops.scan import backends, choice, cpu, reference


def draw(batch=2, dim=24, length=70, states=16, forms=(0, 0), layout="last", seed=0):
    generator = torch.Generator().manual_seed(seed)

    def sequence(*shape):
        if layout == "first":
            return torch.randn(batch, *shape, length, generator=generator)
        wide = torch.randn(batch, length, *shape[:-1], shape[-1] + 3, generator=generator)
        return wide[..., 1:-2].movedim(1, -1)

    def matrix(form):
        if form == "fixed":
            return torch.randn(dim, states, generator=generator)
        return sequence(form, states) if form else sequence(states)

    return {
        "u": sequence(dim),
        "delta": sequence(dim).abs_().mul_(0.3),
        "A": -torch.randn(dim, states, generator=generator).exp(),
        "B": matrix(forms[0]),
        "C": matrix(forms[1]),
        "D": torch.randn(dim, generator=generator),
        "z": sequence(dim),
        "delta_bias": torch.rand(dim, generator=generator),
    }


def results(inputs, dtype, **options):
    leaves = {k: v.detach().to(dtype).requires_grad_() for k, v in inputs.items()}
    y, last = selective_scan(**leaves, return_last_state=True, **options)
    dy = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(dtype)
    gradients = torch.autograd.grad(y, list(leaves.values()), dy)
    return {"y": y, "last": last, **dict(zip(leaves, gradients, strict=True))}


def assert_matches_float64(inputs, **options):
    ours, expected = (results(inputs, t, **options) for t in (torch.float32, torch.float64))
    for name in ours:
        assert ours[name].shape == expected[name].shape
        assert relative_error(ours[name], expected[name]) < 1e-4, name


def test_reference_follows_the_recurrence_by_hand():
    u, delta, B, C, z = torch.tensor([[1, 2], [0.5, 1], [3, 4], [5, 6], [1, -1]]).double()
    first = 0.5 * 3 * 1
    second = math.exp(-2) * first + 1 * 4 * 2
    expected = torch.tensor([5 * first + 7 * 1, 6 * second + 7 * 2]) * z / (1 + (-z).exp())
    u, delta, B, C, z = (v.view(1, 1, 2) for v in (u, delta, B, C, z))
    y = selective_scan(u, delta, torch.tensor([[-2.0]]), B, C, torch.tensor([7.0]), z)
    assert torch.allclose(y.flatten(), expected)


@settings(max_examples=80)
@given(
    batch=st.integers(1, 3),
    width=st.sampled_from([1, 3, 8, 16, 19]),
    height=st.sampled_from([1, 7, 16, 43, 65]),
    columns=st.integers(1, 3),
    states=st.sampled_from([1, 4, 5, 16, 17]),
    forms=st.tuples(*[st.sampled_from([0, 0, 1, 2, 3, "fixed"])] * 2),
    layout=st.sampled_from(["first", "last"]),
    absent=st.sets(st.sampled_from(["D", "z", "delta_bias"])),
    softplus=st.booleans(),
    reverse=st.booleans(),
)
def test_outputs_and_gradients_match_float64(
    batch, width, height, columns, states, forms, layout, absent, softplus, reverse
):
    dim = width * math.lcm(*(f for f in forms if f not in (0, "fixed")))
    inputs = draw(batch, dim, height * columns, states, forms, layout)
    inputs = {k: v for k, v in inputs.items() if k not in absent}
    assert_matches_float64(inputs, delta_softplus=softplus, reverse=reverse, columns=columns)


@pytest.mark.parametrize("layout", ["first", "last"])
@pytest.mark.parametrize(("dim", "length"), [(1031, 67), (17, 4099)])
def test_wide_and_long_scans_with_slow_decay(dim, length, layout):
    inputs = draw(1, dim, length, layout=layout)
    inputs["delta_bias"] = torch.linspace(-9, 25, dim)
    assert_matches_float64(inputs, delta_softplus=True)


def test_results_repeat_and_only_the_sums_over_channels_depend_on_the_threads(monkeypatch):
    inputs, found = draw(1, 300, 150, states=6), []
    for threads in (1, 1, 3):
        monkeypatch.setattr(cpu, "share_threads", lambda threads=threads: threads)
        found.append(results(inputs, torch.float32, delta_softplus=True))
    first, again, shared = found
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert all(torch.equal(first[name], shared[name]) for name in set(first) - {"B", "C"})


def test_expanded_inputs_and_gradients():
    inputs = draw(dim=19)
    inputs["u"] = inputs["u"][:, :1].expand(-1, 19, -1)
    inputs["A"] = inputs["A"][:1].expand(19, -1)
    gradients = []
    for dtype in (torch.float32, torch.float64):
        B = inputs["B"].detach().to(dtype).requires_grad_()
        selective_scan(**{k: v.to(dtype) for k, v in inputs.items()} | {"B": B}).sum().backward()
        gradients.append(B.grad)
    assert relative_error(*gradients) < 1e-4


def test_reverse_and_columns_equal_scanning_a_rearranged_copy():
    inputs = draw(length=5 * 14)

    def turn(v, shape):
        return v.unflatten(-1, shape).mT.flatten(-2) if v.dim() == 3 else v

    turned = {k: turn(v, (5, 14)).flip(-1) if v.dim() == 3 else v for k, v in inputs.items()}
    expected = turn(selective_scan(**turned).flip(-1), (14, 5))
    assert torch.allclose(selective_scan(**inputs, reverse=True, columns=14), expected, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"reverse": True, "columns": 64}])
def test_memory_is_the_results_and_little_else(options):
    inputs = {k: v.requires_grad_() for k, v in draw(1, 256, 4096).items()}
    one = inputs["u"].numel() * 4
    with torch.profiler.profile(profile_memory=True) as profile:
        selective_scan(**inputs, **options)
    assert sum(max(e.self_cpu_memory_usage, 0) for e in profile.events()) < 1.6 * one


def test_constant_b_and_c_never_need_a_tensor_of_all_states():
    inputs = {k: v.requires_grad_() for k, v in draw(1, 64, 8192, forms=("fixed", 0)).items()}
    with torch.profiler.profile(profile_memory=True) as profile:
        selective_scan(**inputs).sum().backward()
    all_states = inputs["u"].numel() * 16 * 4
    assert max(e.self_cpu_memory_usage for e in profile.events()) < all_states / 4


def test_state_stays_float32_under_autocast():
    inputs = draw(length=500)
    halves = {k: v.bfloat16() if v.dim() == 3 else v for k, v in inputs.items()}
    with torch.autocast("cpu", torch.bfloat16):
        y, last = selective_scan(**halves, return_last_state=True)
    _, exact = selective_scan(**{k: v.double() for k, v in halves.items()}, return_last_state=True)
    assert (y.dtype, last.dtype) == (torch.bfloat16, torch.float32)
    assert relative_error(last, exact) < 1e-5


@pytest.mark.parametrize("name", ["u", "delta", "A", "B", "z"])
def test_nan_is_never_swallowed(name):
    inputs = draw()
    inputs[name][(0,) * inputs[name].dim()] = math.nan
    assert selective_scan(**inputs, delta_softplus=True)[0, 0, 0].isnan()


def test_is_a_well_formed_operator():
    v = {k: t.contiguous().requires_grad_() for k, t in draw(forms=(2, 2)).items()}
    B, C = (v[k].permute(0, 3, 1, 2) for k in "BC")
    args = (v["u"].mT, v["delta"].mT, v["A"], B, C, v["D"], v["z"].mT, None, True, False, 1)
    args = [a.detach().requires_grad_() if torch.is_tensor(a) else a for a in args]
    checks = torch.library.opcheck(torch.ops.quietscan.scan, (*args, True, True))
    assert set(checks.values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"delta": torch.ones(2, 24, 69)}, "delta has shape"),
        ({"B": torch.ones(2, 5, 16, 70)}, "G dividing 24"),
        ({"C": torch.ones(2, 15, 70)}, "C has shape"),
        ({"D": torch.ones(23)}, "D has shape"),
        ({"A": torch.ones(24, 16, dtype=torch.complex64)}, "real floats"),
        ({"columns": 3}, "does not divide"),
    ],
)
def test_bad_arguments_name_themselves(change, message):
    with pytest.raises(QuietscanError, match=message):
        selective_scan(**draw() | change)


def test_back_ends_are_chosen_by_name():
    with pytest.raises(QuietscanError, match="'triton'"), choice.use_backend("tritn"):
        pass
    with pytest.raises(QuietscanError, match="runs on cuda"), choice.use_backend("mamba-ssm"):
        selective_scan(**draw())
    assert choice.backend_name(torch.device("cpu")) == "numba"


def test_first_use_check_passes_a_right_kernel_and_stops_a_wrong_gradient():
    def wrong(u, *rest):
        return reference.scan(1.1 * u - 0.1 * u.detach(), *rest)

    with torch.inference_mode():
        backends.check("right", cpu.scan, torch.device("cpu"))
        with pytest.raises(QuietscanError, match="wrong scan disagrees"):
            backends.check("wrong", wrong, torch.device("cpu"))


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_scan_runs_on_pytorchs_threads():
    script = """
import os, torch, numba, quietscan
from scipy.linalg import cython_blas  # Numba loads it, and it starts threads of its own
torch.set_num_threads(2)
x = torch.rand(4, 64, 4096).exp()
before = len(os.listdir("/proc/self/task"))
quietscan.selective_scan(x, x, -x[0, :, :4], x[:, :4], x[:, :4])
print(len(os.listdir("/proc/self/task")) - before, torch.get_num_threads(), numba.get_num_threads())
"""
    variables = os.environ | {"NUMBA_NUM_THREADS": "4"}
    output = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert output.split() == ["0", "2", "2"]
