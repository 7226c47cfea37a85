"""A training step as one CUDA graph, which the device replays without waiting for Python."""

import gc
import logging
import pickle
import random
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from quietscan.data.batch import Batch

log = logging.getLogger(__name__)
EAGER_STEPS = 3  # real steps, in which kernels compile and libraries make their handles


def layout(batch: Batch) -> str:
    """All of a batch that a graph freezes: its tensors' shapes and types, and its other fields."""
    return repr(batch.moved(lambda tensor: (tensor.shape, tensor.dtype)))  # type: ignore[arg-type, return-value]


def _host_generators() -> bytes:
    return pickle.dumps((torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()))


@contextmanager
def _no_waiting() -> Iterator[None]:
    """PyTorch then refuses a wait before CUDA sees it, and so the capture still ends cleanly."""
    with warnings.catch_warnings(action="ignore"):  # that this mode may miss some waits
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


class Replay:
    """Runs `step`, from a graph once the same layout of batch has come a few times.

    Batches of any other layout, and all after a failed capture, run uncaptured to the same numbers.
    """

    def __init__(self, step: Callable[[Batch], Tensor]) -> None:
        self.step, self.stream = step, torch.cuda.Stream()
        self.seen: Counter[str] = Counter()
        self.tried = False
        self.layout: str | None = None

    def __call__(self, batch: Batch, seed: int) -> tuple[Tensor, bool]:
        """The step's result, and whether it came from the graph."""
        own = layout(batch)
        if not self.tried and self.seen[own] == EAGER_STEPS:
            self._try_capture(batch)
        self.seen[own] += 1
        torch.manual_seed(seed)  # a replay reads the seed afresh, so each step still has its own
        if own != self.layout:
            with self._on_own_stream():
                return self.step(batch), False
        held = iter(self.inputs)
        batch.moved(lambda tensor: next(held).copy_(tensor))
        self.graph.replay()
        return self.output.clone(), True

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        self.stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self.stream):
                yield
        finally:
            torch.cuda.current_stream().wait_stream(self.stream)

    def _capture(self, batch: Batch) -> None:
        """Record the step, which runs none of it, on tensors whose addresses never change."""
        inputs: list[Tensor] = []

        def hold(tensor: Tensor) -> Tensor:
            inputs.append(tensor.clone())
            return inputs[-1]

        held, graph, before = batch.moved(hold), torch.cuda.CUDAGraph(), _host_generators()
        with (
            self._on_own_stream(),  # which a failed capture would not leave by itself
            # "thread_local", or the thread that pins the next batch would break the capture.
            torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"),
            _no_waiting(),
        ):
            output = self.step(held)
        if _host_generators() != before:
            raise RuntimeError("it draws random numbers on the host")
        self.graph, self.inputs, self.output, self.layout = graph, inputs, output, layout(batch)

    def _try_capture(self, batch: Batch) -> None:
        self.tried = True
        gc.collect()  # an earlier training's graph must not be freed in the middle of a capture
        try:
            self._capture(batch)
        except RuntimeError as error:
            reason = str(error).partition("\n")[0]
            log.warning("The step cannot be captured (%s): going on uncaptured", reason)
            # In older releases of PyTorch the generator would take the capture to be under way.
            generator = torch.cuda.default_generators[torch.cuda.current_device()]
            generator.graphsafe_set_state(generator.clone_state())
