"""What the user gave in place of a data set, and the rule that keeps its results out of git."""

import os
from collections.abc import Iterator
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError

TRACKED = Path("reports", "demo")
# The folder that holds the drop folders of each section of params.yaml.
DROPS = {"scans": Path("data", "scans"), "datasets": Path("data", "sets")}
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def _visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def leaves(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder that holds files, with their names. Links are followed."""

    def refuse(fault: OSError) -> None:
        raise QuietscanError(f"cannot list a folder in {root} ({fault.strerror}); check it")

    visited = set()
    for folder, children, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            children.clear()
            continue
        visited.add(real)
        children.sort()
        if names := sorted(name for name in names if not name.startswith(".")):
            yield Path(folder), names


def files_in(path: Path) -> list[Path]:
    return (
        [folder / name for folder, names in leaves(path) for name in names]
        if path.is_dir()
        else [path]
    )


def archives_in(path: Path) -> list[Path]:
    """`path` if it is an archive, or what it holds if it is a folder of nothing but archives."""
    entries = _visible(path) if path.is_dir() else [path]
    packed = all(e.is_file() and e.resolve().name.lower().endswith(ARCHIVES) for e in entries)
    return entries if packed else []


def given_path(section: str, name: str, path: Path) -> Path | None:
    """`path`, or None while that is the drop folder and nothing is in it."""
    drop = DROPS[section] / name
    if path == drop and not (path.is_dir() and _visible(path)):
        return None
    if not path.is_dir() and not archives_in(path):
        raise QuietscanError(f"{section}.{name}: {path} is not a folder, nor a zip or tar archive")
    here, real = Path.cwd().resolve(), path.resolve()
    if real.is_relative_to(here) and not any(real.is_relative_to(here / d) for d in DROPS.values()):
        raise QuietscanError(
            f"{section}.{name} is inside the project, where git could pick its files up: "
            f"move them to {drop} or out of the project"
        )
    return path


def refuse_linked_folders(key: str, path: Path) -> None:
    """DVC does not look behind these, so it would call stale results up to date."""
    for folder, children, _ in os.walk(path):
        if any(Path(folder, child).is_symlink() for child in children):
            raise QuietscanError(
                f"{key} holds a link to a folder, behind which DVC sees no change: name the link "
                f"itself in {key}, or link the files instead, as `cp -rs` does"
            )


def require_private(key: str, layout: Layout) -> None:
    if layout.reports == TRACKED:
        raise QuietscanError(
            f"{key} holds your own data, whose results must stay out of {TRACKED}, "
            "which git tracks: set `results: private` in params.yaml"
        )


def own_scans(cohort: str, path: Path, layout: Layout) -> Path | None:
    """The folder or archive to read, or None while the cohort's drop folder is empty."""
    if found := given_path("scans", cohort, path):
        require_private(f"scans.{cohort}", layout)
    return found
