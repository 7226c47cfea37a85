"""Laying out a project folder from the installed package."""

import re
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import chdir
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.pipeline.edit_params import choose

PACKAGE = Path(__file__).parents[1]
# A wheel carries the project's other files in a folder beside the package.
ORIGIN = PACKAGE.parents[1] if PACKAGE.parent.name == "src" else PACKAGE.parent / "quietscan_files"
# A new project has no results yet, so its README must not show or link to any.
RESULTS_SECTION = re.compile(r"^## The demo's results\n.*?(?=^## )", re.M | re.S)


def parts() -> list[str]:
    """What a project consists of besides the package, as pyproject.toml lists it for the wheel."""
    build = tomllib.loads((ORIGIN / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]
    return list(build["targets"]["wheel"]["force-include"])


def _start_history(folder: Path) -> None:
    """DVC's experiments and diffs need a git commit. The graph itself runs without git."""
    if not shutil.which("git"):
        # `make setup` turns this off once the folder is a git repository.
        (folder / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
        return
    settings = ["user.name=Quietscan", "user.email=quietscan@localhost", "commit.gpgsign=false"]
    git = ["git", "-C", str(folder), *(word for own in settings for word in ("-c", own))]
    for words in (["init"], ["add", "--all"], ["commit", "--no-verify", "-m", "Start the project"]):
        done = subprocess.run([*git, *words], capture_output=True, text=True, check=False)
        if done.returncode:
            raise QuietscanError(f"git {words[0]} failed in the new project: {done.stderr.strip()}")


def lay_out(folder: Path, scale: str = "", scans: str = "") -> None:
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
        readme = Path(scratch, "README.md")
        readme.write_text(RESULTS_SECTION.sub("", readme.read_text("utf-8")), "utf-8")
        if scale or scans:
            scans = scans and str(Path(scans).expanduser().absolute())
            with chdir(scratch):
                choose(scale, scans)
        _start_history(Path(scratch))
        for entry in list(Path(scratch).iterdir()):
            entry.rename(folder / entry.name)
