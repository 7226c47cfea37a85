"""`dvc exp run --temp` and `--queue` work in a copy that holds only what git and DVC track."""

import os
from collections.abc import Iterator
from pathlib import Path

from quietscan.data.own import DROPS, files_in
from quietscan.data.sources.parts import DOWNLOADS
from quietscan.errors import QuietscanError
from quietscan.pipeline import params

WHEELS = Path(".work", "downloads")


def home() -> Path:
    """The user's project: this folder, or the one that this is an experiment's copy of."""
    root = Path(os.environ.get("DVC_ROOT", "."))
    return root if Path.cwd().is_relative_to(root.resolve() / ".dvc") else Path()


def in_experiment() -> bool:
    """In the project itself or in a copy."""
    return "DVC_EXP_BASELINE_REV" in os.environ


def _given() -> Iterator[tuple[str, Path]]:
    for section in DROPS:
        for name, path in params.read(section, dict[str, Path]).items():
            yield f"{section}.{name}", path
    for study, entry in params.read("sinograms", dict).items():
        for anatomy, protocol in entry["anatomies"].items():
            yield f"sinograms.{study}.anatomies.{anatomy}", Path(protocol["projections"])
    for name, entry in params.read("outside", dict).items():
        yield f"outside.{name}.path", Path(entry["path"])
    yield "the classes", DROPS["datasets"] / "classes"


def _link(path: Path, target: Path) -> None:
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target.resolve())


def link_users_data() -> None:
    """In a copy, link the scans, photographs and downloads that git ignores, and so left behind."""
    if (project := home()) == Path():
        return
    for shared in (DOWNLOADS, WHEELS):
        (project / shared).mkdir(parents=True, exist_ok=True)
        _link(shared, project / shared)
    for key, path in _given():
        if ".." in path.parts and not path.is_absolute():
            raise QuietscanError(
                f"{key} is relative to the project's folder, which an experiment leaves: "
                "give its whole path, or link it into data/scans"
            )
        if path.is_absolute() or not (project / path).exists():
            continue
        if path.is_dir() and not path.is_symlink():
            # File by file, since DVC does not look behind a link to a folder within a dependency.
            for file in files_in(project / path):
                _link(file.relative_to(project), file)
        else:
            _link(path, project / path)
