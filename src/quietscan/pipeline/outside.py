"""Opening a method that was made elsewhere: a network's file, or a folder of its outputs."""

from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.data.opening import stacks_below
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.exchange import IMAGE_FILE, Outputs, input_names, own_files
from quietscan.evaluation.schema import Method
from quietscan.files import digest
from quietscan.io.arrays import SUFFIXES
from quietscan.models.outside.loading import files_of, load_outside
from quietscan.models.outside.size import parameters_of
from quietscan.models.weights import Denoiser
from quietscan.pipeline.comparisons import read_outside
from quietscan.pipeline.phantoms import phantom_for

NETWORKS = (".onnx", ".pth", ".pt", ".ckpt", ".safetensors")
UNKNOWN_DATA = "made elsewhere, so its training data is unknown here"


def network_file(name: str) -> Path | None:
    """None for a folder of outputs."""
    path = read_outside(name).path
    if not path.is_dir():
        if len(files_of(path)) > 1:  # DVC would not notice a change to the others
            raise QuietscanError(
                f"outside.{name}.path: {path} keeps its weights in another file, so put both in a "
                "folder of their own and name that"
            )
        return path
    files = own_files(path)
    found = [file for file in files if file.suffix.lower() in NETWORKS]
    if found and any(IMAGE_FILE.fullmatch(file.name) for file in files):
        raise QuietscanError(
            f"outside.{name}.path: {path} holds both test images and the network {found[0].name}; "
            "keep there only what is to be scored"
        )
    if len(found) > 1:
        raise QuietscanError(
            f"outside.{name}.path: {path} holds several networks; name one. If these files are "
            f"outputs, save them as {' or '.join(SUFFIXES)}"
        )
    return found[0] if found else None


def sets_of(layout: Layout, name: str) -> list[Stack]:
    entry = read_outside(name)
    return stacks_below(layout.pairs(entry.score), sigma=entry.sigma)


def open_method(layout: Layout, name: str) -> Denoiser | Outputs:
    entry, sets = read_outside(name), sets_of(layout, name)
    if not (file := network_file(name)):
        phantoms = filter(None, (phantom_for(layout, pairs) for pairs in sets))
        names = [*input_names(sets), *(n for own in phantoms for n in own.names.values())]
        return Outputs(entry.path, names)
    model = load_outside(
        file, entry.model, entry.range, entry.sigma or entry.noise_hu, for_scoring=True
    )
    if model.card.units != ("RGB" if entry.sigma else "HU"):
        kind = "CT" if entry.sigma else "photographs"
        raise QuietscanError(f"outside.{name}: {file} is for {kind}, and {entry.data} is not")
    if getattr(model.network, "takes", None) == "sigma" and model.card.sigma is None:
        raise QuietscanError(
            f"outside.{name}: {file} must be told the noise's deviation: give it as `noise_hu`"
        )
    return model


def describe(name: str, method: Denoiser | Outputs) -> tuple[Method, dict[str, Any]]:
    """For its metric file, and the hashes for its provenance."""
    if isinstance(method, Outputs):
        described = Method(run=name, model="outputs", notes=[UNKNOWN_DATA])
        return described, {"outputs": digest(*method.files)}
    size, notes = parameters_of(method), [UNKNOWN_DATA, *method.card.notes]
    described = Method(run=name, model=method.card.model, parameters=size, notes=notes)
    files = files_of(file) if (file := network_file(name)) else []
    return described, {"files": {own.name: digest(own) for own in files}}
