"""Reading an ONNX file, and starting ONNX Runtime on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from quietscan.errors import QuietscanError

# What `export_onnx` adds to a file's metadata.
CARD, PARAMETERS = "quietscan", "quietscan.parameters"


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def read_model(path: Path) -> Any:
    """The file's `ModelProto`, without the weights that other files hold."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load(path, "protobuf", load_external_data=False)
    except DecodeError:
        model = None
    if model is None or not model.HasField("graph"):
        raise QuietscanError("is damaged or is not an ONNX file")
    return model


def metadata(model: Any) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def graphs(graph: Any) -> Iterator[Any]:
    """A graph, and the bodies of its loops and branches."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def constants(model: Any) -> dict[str, Any]:
    """Every stored tensor, by the name under which nodes read it."""
    found: dict[str, Any] = {}
    for graph in graphs(model.graph):
        found |= {tensor.name: tensor for tensor in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].HasField("t"):
                found[node.output[0]] = node.attribute[0].t
    return found


def _tensors(message: Any) -> Iterator[Any]:
    """Those of attributes, functions and sparse tensors too, since any may name a file."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "DESCRIPTOR") else value:
                yield from _tensors(part)


def data_files(path: Path, model: Any) -> list[Path]:
    """The files beside `path` that hold its weights. It may name none outside its folder."""
    entries = (entry for tensor in _tensors(model) for entry in tensor.external_data)
    files = sorted({path.parent / entry.value for entry in entries if entry.key == "location"})
    for file in files:
        if not file.is_file():
            raise QuietscanError(f"keeps its weights in {file}, which is missing: copy that too")
        if not file.resolve().is_relative_to(path.parent.resolve()):
            raise QuietscanError(
                f"keeps its weights in {file}, which leads out of its folder and is not read: "
                "put a copy in the place of a link, or export it with its weights beside it"
            )
    return files


@contextmanager
def runtime_faults(what: str) -> Iterator[None]:
    """ONNX Runtime's errors have no base class of their own."""
    try:
        yield
    except Exception as error:
        raise QuietscanError(f"{what}; ONNX Runtime says: {str(error).strip()}") from error


def start_session(model: Any, folder: Path, threads: int) -> Any:
    """On the CPU. `folder` has the model's data files."""
    # Its builds report to their maker unless this is set before they start.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that imported it earlier
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # every fault is raised as well
    for key, value in {
        "session.model_external_initializers_file_folder_path": str(folder.resolve()),
        "session.intra_op.allow_spinning": "0",  # or idle threads take PyTorch's cores
    }.items():
        options.add_session_config_entry(key, value)
    with runtime_faults("cannot be loaded"):
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
