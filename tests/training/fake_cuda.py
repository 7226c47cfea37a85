"""CUDA graphs on the CPU: operators are recorded, and run again on the same memory without Python.

As on a GPU, a capture changes no state, freezes all that Python decided, and refuses to read a
value back. It also refuses tensors that would be made on the host, which a GPU may let pass.
"""

import copy
from contextlib import contextmanager, nullcontext
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from quietscan.training.replay import Replay

READS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class OnDeviceOnly(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.Tensor.tolist, torch.Tensor.numpy, torch.Tensor.cpu):
            raise RuntimeError(f"{function.__name__} reads from the device")
        # In older releases, `checkpoint` marks its place with a tensor of no elements.
        marker = function is torch.empty and args == ((0,),)
        if function in _device_constructors() and kwargs.get("device") is None and not marker:
            raise RuntimeError(f"{function.__name__} makes a tensor on the host")
        return function(*args, **kwargs)


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.check(operator, args)
        output = operator(*args, **kwargs or {})
        if not operator.is_view and torch.Tag.inplace_view not in operator.tags:
            call = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs or {}, output))
            self.calls.append((operator, *call))
        return output

    def check(self, operator, args):
        pass


class Graph(Recording):
    def check(self, operator, args):
        if operator is torch.ops.aten.index.Tensor:  # only a mask makes its size unknown
            reads = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            reads = READS & {*operator.tags}
        if reads:
            raise RuntimeError(f"{operator} reads from the device")
        if operator is torch.ops.aten.lift_fresh.default and args[0].dim():
            raise RuntimeError("a tensor is copied from the host")

    @torch.no_grad()
    def replay(self):
        for operator, args, kwargs, output in self.calls:
            fresh = tree_leaves(operator(*args, **kwargs))
            for old, new in zip(tree_leaves(output), fresh, strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def capture_on_cpu(trainer, monkeypatch, draws_on_host=False):
    """Make `trainer` capture its step. With `draws_on_host`, every draw is the host's."""

    @contextmanager
    def capturing(graph, stream, capture_error_mode):
        before = copy.deepcopy(trainer.state.state_dict())
        try:
            with torch.random.fork_rng([], enabled=not draws_on_host), graph, OnDeviceOnly():
                yield
        finally:
            trainer.state.load_state_dict(before)

    for name, value in {
        "CUDAGraph": Graph,
        "graph": capturing,
        "Stream": mock.Mock,
        "current_stream": mock.Mock,
        "stream": nullcontext,
        "set_sync_debug_mode": mock.Mock(),
        "current_device": lambda: 0,
        "default_generators": [mock.Mock()],
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
    trainer.step.replay = Replay(trainer.step._update)
    return trainer
