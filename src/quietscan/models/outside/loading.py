"""Any file of weights as a denoiser: ONNX, an authors' checkpoint, or one of ours."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.models.outside.checkpoints import is_checkpoint
from quietscan.models.outside.denoiser import ValueRange, range_of
from quietscan.models.outside.onnx_denoiser import load_onnx
from quietscan.models.outside.onnx_files import data_files, is_onnx, read_model
from quietscan.models.outside.released import load_released
from quietscan.models.weights import Denoiser, load_model


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except QuietscanError as error:
        raise QuietscanError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except OSError as error:
        raise QuietscanError(f"cannot read {path}: {error}") from error


def files_of(path: Path) -> list[Path]:
    """`path` and the files beside it that hold its weights: all that a hash must cover."""
    with _naming(path):
        return [path, *data_files(path, read_model(path))] if is_onnx(path) else [path]


def load_outside(
    path: Path,
    model: str | None = None,
    value_range: ValueRange | None = None,
    sigma: float | None = None,
    for_scoring: bool = False,
) -> Denoiser:
    """The denoiser at `path`, on the CPU and in evaluation mode.

    `model` names a checkpoint's architecture, which is otherwise recognised by its keys. The
    network sees `value_range` as 0 to 1. `sigma`, in HU or grey levels, is the noise that it is
    told of or was trained for; a file of ours keeps its own. `for_scoring` lets an ONNX model
    shift the CT numbers beyond its range, as it would in its authors' hands.
    """
    if is_checkpoint(path):
        with _naming(path):
            return load_released(path, model, value_range, sigma).eval()
    if is_onnx(path):
        with _naming(path):
            loaded: Denoiser = load_onnx(path, value_range, sigma, for_scoring).eval()
    else:
        loaded = load_model(path)
    card = loaded.card
    if model not in (None, card.model):
        raise QuietscanError(f"{path} holds {card.model}, not {model}: name no model for it")
    if value_range and not all(
        math.isclose(given, own, abs_tol=1e-5 * card.scale)
        for given, own in zip(value_range, range_of(card), strict=True)
    ):
        low, high = range_of(card)
        raise QuietscanError(f"{path} records its own range, {low:g} to {high:g}: give it none")
    return loaded
