"""What a replayed graph, strict determinism and `torch.compile` ask of a network, without a GPU.

Meta tensors stand for a GPU's: they have no values to read back, and are not the host's.
"""

import contextlib
import re
from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from quietscan import build_model
from quietscan.ops.scan import backends, choice
from tests.models.small_networks import NETWORKS, network_and_inputs

# The operators for which `torch.use_deterministic_algorithms` documents an error on CUDA.
UNREPEATABLE = re.compile(
    r"aten\.(_?(avg_pool3d|adaptive_\w+|fractional_\w+|upsample_\w*(linear|cubic)\w+"
    r"|reflection_pad\w+|grid_sampler\w+|ctc_loss|embedding_bag\w*)_backward|max_unpool|nll_loss"
    r"|put|histc|bincount|(nan)?median\.dim|cumsum|scatter_reduce)"
)
COMPILED = {
    "denomamba": "FuseSSM",
    "vit-patch": "FuseSSM",
    "vit-efficient": "FuseSSM",
    "released": "Block",
    "uformer": "LeWinBlock",
    "vimednet": "MixedStateSpace",
    "scunet": "SwinConvBlock",
    "restormer": "Block",
    "mambair": "VSSM",
    "ossmdnet": "DFEM",
}


class Repeatable(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        assert not UNREPEATABLE.match(str(op)), f"{op} does not repeat"
        return op(*args, **kwargs or {})


class OnDevice(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        # Older releases take this function's repeatable path only for a tensor that says so.
        as_cuda = mock.patch.object(torch.Tensor, "is_cuda", True)
        with as_cuda if function is F.interpolate else contextlib.nullcontext():
            result = function(*args, **kwargs or {})
        literal = function in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor)
        tensors = filter(torch.is_tensor, tree_leaves((args, result)))
        assert not literal and all(t.is_meta for t in tensors), f"{function} uses the host"
        return result


@pytest.fixture
def strict():
    """Some functions of PyTorch take a repeatable path only when this is on."""
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture
def triton_operator(monkeypatch):
    """Scans of meta tensors go to the Triton operator, which gives them only their shapes."""
    pytest.importorskip("triton")
    monkeypatch.setitem(choice.BACKEND_DEVICES, "triton", "meta")
    monkeypatch.setattr(backends, "_checked", {("triton", torch.device("meta"))})
    with choice.use_backend("triton"), mock.patch("quietscan.ops.scan.gpu.kernels"):
        yield


def step(function, *inputs, on_device=OnDevice):
    with Repeatable():
        with on_device():
            loss = function(*inputs).sum()
        loss.backward()


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_repeats_and_stays_on_the_device(name, strict, triton_operator):
    network, inputs = network_and_inputs(name, "meta")
    step(network, *inputs)
    assert all(weight.grad is not None for weight in network.parameters())


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: F.interpolate(x, scale_factor=2, mode="bicubic"), "does not repeat"),
        (lambda x: F.pad(x, [1] * 4, "reflect"), "does not repeat"),
        (lambda x: x.median(1).values, "does not repeat"),
        (lambda x: x * x.new_tensor([1.0, 2.0]), "uses the host"),
        (lambda x: x * torch.rand(2).to(x), "uses the host"),
        (lambda x: x if x.sum() > 0 else -x, "meta tensors"),
    ],
)
def test_those_checks_see_each_kind_of_fault(fault, message):
    with pytest.raises((AssertionError, RuntimeError), match=message):
        step(fault, torch.ones(1, 1, 2, 2, device="meta", requires_grad=True))


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        ("drl", {"width": 2}),
        ("gedformer", {"width": 6, "depth": 2}),
        ("ps3t", {"width": 3, "image_width": 6, "image_depth": 2}),
    ],
)
def test_networks_that_are_not_replayed_repeat_too(model, arguments):
    network, x = build_model(model, **arguments), torch.rand(2, 1, 12, 12)
    if model == "ps3t":
        step(lambda: network.refine(network.projection(x)), on_device=contextlib.nullcontext)
    else:
        step(network, x, on_device=contextlib.nullcontext)
    assert all(weight.grad is not None for weight in network.parameters())


@pytest.mark.parametrize(("name", "kind"), COMPILED.items())
def test_a_compilable_block_traces_as_one_graph(name, kind, triton_operator):
    network, inputs = network_and_inputs(name, "meta")
    blocks = [m for m in network.modules() if getattr(m, "compilable", False)]
    assert {type(block).__name__ for block in blocks} == {kind}
    block, graphs = blocks[-1], []
    torch.compiler.reset()
    block.compile(backend=lambda graph, _: graphs.append(graph) or graph, fullgraph=True)
    network(*inputs).sum().backward()
    (graph,) = graphs
    scans = any("Scan" in type(part).__name__ for part in block.modules())
    assert ("quietscan.triton_scan" in graph.code) == scans
    assert all(weight.grad is not None for weight in block.parameters())
