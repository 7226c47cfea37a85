"""The code that a stage runs, found from its import statements and hashed by what it does."""

import ast
import functools
import hashlib
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import quietscan
from quietscan.errors import QuietscanError
from quietscan.files import combined_digest
from quietscan.models import objective_name

PACKAGE = Path(__file__).parents[1]
SOURCE = PACKAGE.parent
# These report, check, name and store. No number depends on them, so an edit repeats nothing.
PLUMBING = (
    *("errors.py", "progress.py", "arguments.py", "files.py", "data/layout.py"),
    *("ops/gpu_faults.py", "pipeline/*"),
)
NOT_PLUMBING = [
    f"pipeline/{name}.py"
    for name in (
        "archive",
        "comparing",
        "data_sets",
        "headlines",
        "measuring",
        "outside",
        "phantoms",
        "providing",
        "scoring",
        "studies",
    )
]
HASH_DIGITS = 12


class _WithoutWords(ast.NodeTransformer):
    """Drops docstrings, log messages and the text of errors. Parsing has dropped the comments."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Constant(str()):
                return None
            case ast.Call(ast.Attribute(ast.Name("log"), "debug" | "info" | "warning" | "error")):
                return None
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
        return node


@functools.lru_cache(maxsize=1024)
def _parsed(text: bytes, file: Path) -> ast.Module:
    return _WithoutWords().visit(ast.parse(text, file))


def _tree(file: Path) -> ast.Module:
    return _parsed(file.read_bytes(), file)


def module_file(name: str) -> Path | None:
    path = SOURCE.joinpath(*name.split("."))
    return next((f for f in (path.with_suffix(".py"), path / "__init__.py") if f.is_file()), None)


def imported(file: Path) -> Iterator[str]:
    """Every name that `file` imports, inside functions too."""
    for node in ast.walk(_tree(file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.parents[node.level - 1].relative_to(SOURCE).parts if node.level else ()
            base = ".".join(filter(None, (*package, node.module)))
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "quietscan":
            yield f"quietscan.{node.attr}"


def _beside(file: Path) -> Iterator[Path]:
    """The data that a module keeps next to it, and finds with `Path(__file__).with_name(...)`."""
    for node in ast.walk(_tree(file)):
        match node:
            case ast.Call(ast.Attribute(_, "with_name"), [ast.Constant(str(name))]):
                if file.with_name(name).exists():
                    yield file.with_name(name)


def is_plumbing(file: Path) -> bool:
    name = file.relative_to(PACKAGE).as_posix()
    blank = file.name == "__init__.py" and (file.parent == PACKAGE or not _tree(file).body)
    return blank or (name not in NOT_PLUMBING and any(fnmatch(name, p) for p in PLUMBING))


class Tracer:
    """Reads each file once, so make a new one after an edit."""

    def __init__(self) -> None:
        self._needs, self._hash = functools.cache(_needs), functools.cache(code_hash)

    def closure(self, *files: Path, unused: Collection[Path] = ()) -> list[Path]:
        """`files` and all of the project that they import or read, but for the plumbing.

        The `unused` modules are imported and never called, so they and their imports are left out.
        """
        found, waiting = set(files), list(files)
        while waiting:
            new = self._needs(waiting.pop()) - found - {*unused}
            found |= new
            waiting += new
        return sorted(found)

    def code(self, *files: Path, unused: Collection[Path] = ()) -> dict[str, str]:
        """A hash for each file of the closure."""
        return {
            (f.relative_to(SOURCE) if f.is_relative_to(SOURCE) else f).as_posix(): self._hash(f)
            for f in self.closure(*files, unused=unused)
        }


def _needs(file: Path) -> set[Path]:
    if file.suffix != ".py":
        return set()
    found = set()
    for name in imported(file):
        package, _, rest = name.partition(".")
        if package == "quietscan" and rest:
            parts = quietscan.HOMES.get(rest, rest).split(".")  # a public name means its module
            found |= {module_file(".".join([package, *parts[: n + 1]])) for n in range(len(parts))}
    return {f for f in found if f and not is_plumbing(f)} | set(_beside(file))


def _plain(node: Any) -> Any:
    """The tree as plain values. `ast.dump` and `ast.unparse` differ between versions of Python."""
    match node:
        case list():
            return [*map(_plain, node)]
        case ast.Constant(value):
            return [value]
        case ast.JoinedStr(values):  # whose literal parts each version cuts up differently
            return "".join(
                str(v.value) if isinstance(v, ast.Constant) else ascii(_plain(v)) for v in values
            )
        case ast.AST():
            fields = ast.iter_fields(node)
            return type(node).__name__, {k: _plain(v) for k, v in fields if v not in (None, [])}
    return node


def code_hash(file: Path) -> str:
    if file.suffix != ".py":
        return combined_digest(file)[:HASH_DIGITS]
    return hashlib.sha256(ascii(_plain(_tree(file))).encode()).hexdigest()[:HASH_DIGITS]


def require_own_source() -> None:
    """The stages run this folder's source, but a command traces the one that is installed."""
    own = Path("src", "quietscan")
    if not own.is_dir() or own.samefile(PACKAGE):
        return
    for file in sorted(own.rglob("[!.]*.py")):
        installed = PACKAGE / file.relative_to(own)
        if not installed.is_file() or installed.read_bytes() != file.read_bytes():
            raise QuietscanError(
                f"{file} is not as in the installed Quietscan, so this command cannot tell what "
                "is up to date. Install this folder's source: pip install -e ."
            )


def objective_file(model: str) -> Path:
    return PACKAGE / "training" / "objectives" / f"{objective_name(model)}.py"
