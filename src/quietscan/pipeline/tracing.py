"""The project's files that a piece of code needs, found from its import statements."""

import ast
import functools
from collections.abc import Iterator
from pathlib import Path

import quietscan
from quietscan.models import objective_name

SOURCE = Path(__file__).parents[2]


def module_file(name: str) -> Path | None:
    path = SOURCE.joinpath(*name.split("."))
    return next((f for f in (path.with_suffix(".py"), path / "__init__.py") if f.is_file()), None)


def _imported(file: Path) -> Iterator[str]:
    """Every name that `file` imports, inside functions too."""
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.parents[node.level - 1].relative_to(SOURCE).parts if node.level else ()
            base = ".".join(filter(None, (*package, node.module)))
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "quietscan":
            yield f"quietscan.{node.attr}"


@functools.cache
def _needs(file: Path) -> set[Path]:
    found = set()
    for name in _imported(file):
        package, _, rest = name.partition(".")
        if package == "quietscan" and rest:
            parts = quietscan.HOMES.get(rest, rest).split(".")  # a public name means its module
            found |= {module_file(".".join([package, *parts[: n + 1]])) for n in range(len(parts))}
    return {f for f in found if f and not _is_blank(f)}


def closure(*files: Path) -> list[Path]:
    """`files` and all of the project that they import, but for `__init__.py` without code."""
    found, waiting = set(files), list(files)
    while waiting:
        new = _needs(waiting.pop()) - found
        found |= new
        waiting += new
    return sorted(found)


def _is_blank(file: Path) -> bool:
    return file.name == "__init__.py" and len(ast.parse(file.read_bytes()).body) <= 1


def objective_file(model: str) -> Path:
    return SOURCE / "quietscan" / "training" / "objectives" / f"{objective_name(model)}.py"
