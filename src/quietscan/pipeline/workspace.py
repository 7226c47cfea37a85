"""Laying out a project folder from the installed package."""

import shutil
import tempfile
import tomllib
from pathlib import Path

from quietscan.errors import QuietscanError

PACKAGE = Path(__file__).parents[1]
# A wheel carries the project's other files in a folder beside the package.
ORIGIN = PACKAGE.parents[1] if PACKAGE.parent.name == "src" else PACKAGE.parent / "quietscan_files"


def parts() -> list[str]:
    """What a project consists of besides the package, as pyproject.toml lists it for the wheel."""
    build = tomllib.loads((ORIGIN / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]
    return list(build["targets"]["wheel"]["force-include"])


def lay_out(folder: Path) -> None:
    """Make `folder` a project in which the graph runs. It appears whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise QuietscanError(f"{folder} exists and is not an empty folder: name a new one")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        sources = {part: ORIGIN / part for part in parts()} | {"src/quietscan": PACKAGE}
        for part, source in sources.items():
            target = Path(scratch, part)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copyfile(source, target)
        # `make setup` turns this off once the folder is a git repository.
        Path(scratch, ".dvc", "config.local").write_text("[core]\n    no_scm = true\n")
        for entry in list(Path(scratch).iterdir()):
            entry.rename(folder / entry.name)
