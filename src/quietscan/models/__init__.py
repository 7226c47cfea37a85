"""The networks, one file each. This file finds them by name, without importing any."""

import ast
from pathlib import Path

FOLDER = Path(__file__).parent
NOT_NETWORKS = {"context", "registry", "weights"}


def model_names() -> list[str]:
    return sorted({file.stem for file in FOLDER.glob("[a-z]*.py")} - NOT_NETWORKS)


def model_file(model: str) -> Path:
    return FOLDER / f"{model}.py"


def objective_name(model: str) -> str:
    """What the model's `OBJECTIVE = "name"` line says, read without importing it."""
    for node in ast.parse(model_file(model).read_bytes(), model_file(model)).body:
        match node:
            case ast.Assign([ast.Name("OBJECTIVE")], ast.Constant(str(name))) | ast.AnnAssign(
                ast.Name("OBJECTIVE"), _, ast.Constant(str(name))
            ):
                return name
    return "supervised"
