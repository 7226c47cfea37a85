"""An ONNX model as a module that takes images of any size."""

import math
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from quietscan.errors import QuietscanError
from quietscan.models.outside.onnx_files import (
    data_files,
    read_model,
    runtime_faults,
    start_session,
)
from quietscan.models.outside.onnx_inputs import Inputs
from quietscan.ops.blending import Tile, faded_tiles

MULTIPLES = [1 << k for k in range(8)]
OVERLAP = 1 / 4  # of a tile, at least
TRIAL_SIDE = 64
TRIAL_VALUE = 0.1  # a likely sigma, and a likely dose


def _tiles(length: int, tile: int) -> list[Tile]:
    """Overlapping tiles, each with weights that fade into its neighbours' and so leave no seam."""
    overlap = OVERLAP * tile
    count = math.ceil((length - tile) / (tile - overlap)) + 1
    # The model's own padding spoils a tile's rim, which therefore has no weight.
    fade = (2 * (np.arange(tile) + 0.5) / overlap - 0.5).clip(0, 1)
    return faded_tiles(length, count, fade)


class OnnxNetwork(nn.Module):
    """Maps (batch, channels, H, W) to the same, one image at a time and always on the CPU.

    An image is mirrored out to a size that the model takes, or cut into tiles of its fixed size.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.model, self.sessions = path, read_model(path), dict[int, Any]()
        data_files(path, self.model)
        self.inputs = Inputs(self.session.get_inputs())
        self.takes = self.inputs.told and self.inputs.told.meaning()
        outputs = [output.name for output in self.session.get_outputs()]
        if len(outputs) != 1:
            raise QuietscanError(f"has the outputs {outputs}: export it with the image alone")
        self.multiple = self._least_multiple()

    @property
    def session(self) -> Any:
        """With as many threads as PyTorch has now."""
        if (threads := torch.get_num_threads()) not in self.sessions:
            self.sessions = {threads: start_session(self.model, self.path.parent, threads)}
        return self.sessions[threads]

    def _least_multiple(self) -> int:
        """A file does not say what must divide its free sides, so odd multiples are tried."""
        faults = []
        for multiple in MULTIPLES[:1] if all(self.inputs.sides) else MULTIPLES:
            odd = TRIAL_SIDE // multiple | 1
            sides = (side or (odd + 2 * k) * multiple for k, side in enumerate(self.inputs.sides))
            try:
                self.run(np.zeros((self.inputs.colours, *sides)), TRIAL_VALUE)
                return multiple
            except QuietscanError as fault:
                faults.append(fault)
        raise faults[-1]

    def run(self, tile: np.ndarray, value: float) -> np.ndarray:
        """One call of the model, on (channels, H, W)."""
        feed = self.inputs.feed(tile, value)
        shape = feed[self.inputs.image.name].shape
        with runtime_faults(f"fails on an input of shape {shape}"):
            (output,) = self.session.run(None, feed)
        if np.shape(output) != shape or np.asarray(output).dtype.kind != "f":
            raise QuietscanError(
                f"gives {np.asarray(output).dtype} of shape {np.shape(output)} for an input of "
                f"shape {shape}: a denoiser must give floating-point values of the same shape"
            )
        return np.moveaxis(output, self.inputs.channel_axis, 1)[0]

    def tiling(self, size: tuple[int, ...]) -> list[list[Tile]]:
        """The tiles down and across an image of this size. They may reach beyond it."""
        sides = (s or n + -n % self.multiple for s, n in zip(self.inputs.sides, size, strict=True))
        return [_tiles(max(n, side), side) for n, side in zip(size, sides, strict=True)]

    def _denoise(self, image: np.ndarray, value: float) -> np.ndarray:
        (_, height, width), (down, across) = image.shape, self.tiling(image.shape[1:])
        margins = (0, 0), (0, down[-1][0].stop - height), (0, across[-1][0].stop - width)
        padded = np.pad(image, margins, "reflect")
        result = np.zeros_like(padded)
        for (rows, row_weights), (columns, column_weights) in product(down, across):
            tile = self.run(padded[:, rows, columns], value)
            result[:, rows, columns] += np.outer(row_weights, column_weights) * tile
        return result[:, :height, :width]

    def forward(self, x: Tensor, told: Tensor | None = None) -> Tensor:
        values = [TRIAL_VALUE] * len(x) if told is None else told.tolist()
        try:
            results = list(map(self._denoise, x.numpy(force=True), values))
        except QuietscanError as error:
            raise QuietscanError(f"{self.path}: {error}") from error
        return torch.from_numpy(np.stack(results)).to(x.device)
