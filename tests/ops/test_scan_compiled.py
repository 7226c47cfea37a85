"""`selective_scan` inside `torch.compile`, which must neither break the graph nor skip a duty."""

from unittest import mock

import pytest
import torch

from quietscan import selective_scan, use_backend
from quietscan.ops.scan import backends, choice, cpu
from tests.ops.test_scan import draw


@pytest.fixture
def compiled():
    torch.compiler.reset()
    return torch.compile(selective_scan, backend="eager", fullgraph=True, dynamic=False)


@pytest.mark.parametrize("forms", [(0, 0), (2, "fixed")])
def test_it_gives_the_same_results(compiled, forms):
    inputs = {k: v.requires_grad_() for k, v in draw(dim=4, states=2, forms=forms).items()}
    ours, expected = (
        [y := scan(**inputs), *torch.autograd.grad(y.sum(), list(inputs.values()))]
        for scan in (compiled, selective_scan)
    )
    assert all(map(torch.equal, ours, expected))


def test_every_call_obeys_the_choice_and_is_recorded(compiled):
    for name in ("auto", "auto", "reference", "auto"):
        with use_backend(name) as used:
            compiled(**draw(length=2))
        assert used == {name.replace("auto", "numba")}


def test_a_gpu_back_end_is_checked_once_before_it_is_traced(compiled, monkeypatch):
    gpu = pytest.importorskip("quietscan.ops.scan.gpu")
    monkeypatch.setitem(choice.BACKEND_DEVICES, "triton", "cpu")
    monkeypatch.setattr(backends, "_checked", set())
    monkeypatch.setattr(backends, "check", check := mock.Mock(wraps=backends.check))
    with use_backend("triton"):
        monkeypatch.setattr(gpu, "scan", lambda u, *rest, **_: cpu.scan(2 * u, *rest))
        with pytest.raises(Exception, match="triton scan disagrees"):
            compiled(**draw())
        monkeypatch.setattr(gpu, "scan", cpu.scan)
        for length in (2, 3):
            compiled(**draw(length=length))
    assert check.call_count == 2
