"""The `onnx` subcommand."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from quietscan.cli.file_commands import Overwrite
from quietscan.errors import QuietscanError


def onnx(
    weights: Annotated[Path, Argument(help="A run's weights.safetensors.")],
    target: Annotated[Path, Argument(metavar="OUT.onnx", help="The file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Export a trained network to ONNX, for images of any height and width."""
    from quietscan.models.outside.denoiser import range_of
    from quietscan.models.outside.exporting import export_onnx
    from quietscan.models.weights import load_model

    model = load_model(weights)
    if target.exists() and target.samefile(weights):
        raise QuietscanError(f"{target} is an input, and is never replaced: choose another OUT")
    if os.path.lexists(target) and not overwrite:
        raise QuietscanError(f"{target} exists: add --overwrite, or choose another OUT")
    export_onnx(model, target)
    low, high = range_of(model.card)
    print(f"Exported {model.card.model} to {target}, which has --range {low:g} {high:g}")
