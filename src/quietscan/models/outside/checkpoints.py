"""Reading a PyTorch checkpoint into our layers, with an account of every key."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from quietscan.errors import QuietscanError

STARTS = (b"PK\x03\x04", b"\x80\x02\x8a\x0a")  # of torch.save's two formats
# In the order of trust: the authors' test scripts read the first two.
WRAPPERS = ("params", "net_model", "params_ema", "state_dict", "model_state_dict", "model")
PREFIXES = re.compile(r"^(module\.|_orig_mod\.)+")  # of DataParallel and torch.compile
NAMED = 3  # faults of each kind in a message


def is_checkpoint(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in STARTS


def _is_dense(value: object) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided and value.is_cpu


def _tensors(path: Path) -> dict[str, Tensor]:
    try:
        # It says of a TorchScript file that it will run it, and then refuses to.
        with warnings.catch_warnings(action="ignore"):
            stored = torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise anything
        raise QuietscanError(
            "is damaged, or holds Python objects, which are not safe to load: "
            "save the network's state_dict() alone, or export it to ONNX"
        ) from error
    if isinstance(stored, Mapping):
        wrapped = (stored.get(name) for name in WRAPPERS)
        stored = next((part for part in wrapped if isinstance(part, Mapping)), stored)
    if not isinstance(stored, Mapping) or not all(map(_is_dense, stored.values())):
        raise QuietscanError(f"has no weights, by themselves or under one of {', '.join(WRAPPERS)}")
    return {PREFIXES.sub("", str(key)): tensor.detach() for key, tensor in stored.items()}


class Checkpoint:
    """Each key must be taken, in its right shape. Faults are gathered until `require_whole`."""

    def __init__(self, path: Path) -> None:
        self.tensors = _tensors(path)
        self.taken: set[str] = set()
        self.faults: dict[str, list[str]] = {"missing": [], "misshapen": [], "not finite": []}

    def count(self, pattern: str) -> int:
        """How many different numbers stand for the * in keys that start with `pattern`."""
        start = re.compile(re.escape(pattern).replace(r"\*", r"(\d+)"))
        return len({found[1] for key in self.tensors if (found := start.match(key))})

    def length(self, key: str, axis: int) -> int:
        """A size of the network, which one tensor shows."""
        if key not in self.tensors or self.tensors[key].ndim <= axis:
            raise QuietscanError(f"its key {key} is missing or misshapen")
        return self.tensors[key].shape[axis]

    def take(self, key: str, shape: Sequence[int]) -> Tensor:
        self.taken.add(key)
        if (tensor := self.tensors.get(key)) is None:
            self.faults["missing"].append(key)
        elif tensor.shape != tuple(shape):
            self.faults["misshapen"].append(f"{key} is {tuple(tensor.shape)}, not {tuple(shape)}")
        elif not tensor.isfinite().all():
            self.faults["not finite"].append(key)
        else:
            return tensor.float()
        return torch.zeros(tuple(shape))

    def fill(self, name: str, *layers: nn.Module, kernel: tuple[int, ...] = ()) -> None:
        """Give their layer `name` to ours. Several of ours share its outputs, in order.

        `kernel` is that of their convolution, where ours is a matrix product.
        """
        for key, first in layers[0].named_parameters():
            shape = (len(layers) * len(first), *first.shape[1:], *kernel * (key == "weight"))
            parts = self.take(f"{name}.{key}", shape).chunk(len(layers))
            for layer, part in zip(layers, parts, strict=True):
                layer.get_parameter(key).copy_(part.reshape(first.shape))

    def require_whole(self, model: str) -> None:
        faults = self.faults | {"extra": [key for key in self.tensors if key not in self.taken]}
        said = [
            f"{len(keys)} {kind} ({'; '.join(keys[:NAMED])}{'; ...' * (len(keys) > NAMED)})"
            for kind, keys in faults.items()
            if keys
        ]
        if said:
            raise QuietscanError(
                f"does not match the authors' {model}. Of its keys, {', and '.join(said)}. "
                "Export a changed network to ONNX instead"
            )
