"""Where results go, and how they get there whole or not at all."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from PIL import Image

from quietscan.errors import QuietscanError
from quietscan.io import side_files
from quietscan.io.archives import is_zip, pack
from quietscan.io.images import is_image
from quietscan.io.inputs import Inputs, named_format

ENDINGS = signal.SIGTERM, signal.SIGHUP


def plan(inputs: Inputs, target: Path, overwrite: bool, *protected: Path) -> dict[Path, Path]:
    """The output of each input. None is an input or one of `protected`, under any name."""
    names, source = [*inputs.scans, *inputs.photos], Path(os.path.realpath(inputs.path))
    trees = any(path.is_dir() or is_zip(path) for path in (inputs.path, target))
    if trees or (named_format(names[0]) and not target.suffix):
        outputs = {name: target / name for name in names}
    elif _suffix_kind(target) == _suffix_kind(names[0]):
        outputs = {names[0]: target}
    else:
        raise QuietscanError(
            f"{target} names another format than {inputs.path}, but the output has the input's: "
            "give it the same extension, or give a folder"
        )
    read = [*protected, *(file.path for file in inputs.files)]
    read += (p for one in inputs.photos.values() for p in side_files.find(one.file.path).values())
    read += [*inputs.data, *(file.unpacked.archive for file in inputs.files if file.unpacked)]
    taken = {_identity(path) for path in read if path.exists()}
    # Resolved first, as `new/../scan.nii` names nothing until `new` is made.
    outputs = {n: Path(os.path.realpath(path.parent), path.name) for n, path in outputs.items()}
    if len(set(outputs.values())) < len(outputs):
        raise QuietscanError(f"links in {target} join two of its folders: choose another OUT")
    beside = (side_files.displaced(one.file.path, outputs[n]) for n, one in inputs.photos.items())
    data = [path for name, scan in inputs.scans.items() for path in scan.companions(outputs[name])]
    if len(set(data)) < len(data):
        raise QuietscanError(f"two headers in {inputs.path} need one data file's name: rename one")
    for path in dict.fromkeys(map(_on_disk, chain(outputs.values(), data, *beside))):
        if path.exists() and _identity(path) in taken:
            raise QuietscanError(f"{path} is an input, and is never replaced: choose another OUT")
        if path.parent.is_relative_to(source):
            raise QuietscanError(
                f"{path} would lie inside {inputs.path}, where a later run would take it for an "
                "input: choose an OUT beside it"
            )
        if not (folder := _nearest(path.parent)).is_dir():
            raise QuietscanError(f"{folder} is not a folder, so {path} cannot be made")
        if path.is_dir():
            raise QuietscanError(f"{path} is a folder, where a file should go: choose another OUT")
        if os.path.lexists(path) and not overwrite:
            raise QuietscanError(f"{path} exists: add --overwrite, or choose another OUT")
        if not os.access(folder, os.W_OK):
            raise QuietscanError(f"{folder} cannot be written to: choose another OUT")
    return outputs


def _on_disk(output: Path) -> Path:
    """The output itself, or the zip that its path leads through."""
    return next(filter(is_zip, reversed(output.parents)), output)


def _suffix_kind(path: Path) -> tuple[str | None, str | None]:
    return named_format(path), Image.registered_extensions().get(path.suffix.lower())


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _nearest(path: Path) -> Path:
    return next(p for p in (path, *path.parents) if os.path.lexists(p))


@contextmanager
def _on_signals(handler: object, *numbers: int) -> Iterator[None]:
    """Signals that the caller ignores, as under nohup, stay ignored."""
    main = threading.current_thread() is threading.main_thread()
    before = {n: old for n in numbers if main and (old := signal.getsignal(n)) != signal.SIG_IGN}
    try:
        for number in before:
            signal.signal(number, handler)  # type: ignore[arg-type]
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


@contextmanager
def tidy_ending() -> Iterator[None]:
    """A `kill` or a closed terminal ends the process as an exit does, so temporary files go."""
    with _on_signals(lambda number, _: sys.exit(128 + number), *ENDINGS):
        yield


@contextmanager
def staged(outputs: dict[Path, Path], overwrite: bool) -> Iterator[dict[Path, Path]]:
    """Paths to write in place of `outputs`. They move there together once all are written."""
    stages: dict[int, Path] = {}  # a rename cannot leave its file system
    drafts: dict[Path, Path] = {}  # by the file that each becomes
    with tidy_ending():
        try:
            for number, path in enumerate(dict.fromkeys(map(_on_disk, outputs.values()))):
                folder = _nearest(path.parent)
                if (device := folder.stat().st_dev) not in stages:
                    stages[device] = Path(tempfile.mkdtemp(".partial", ".quietscan-", folder))
                # Under its own name, which a detached header records, and with room for such files.
                drafts[path] = stages[device] / str(number) / path.name
            yield {name: _draft(path, drafts) for name, path in outputs.items()}
            for draft in filter(Path.is_dir, drafts.values()):
                pack(members := draft.rename(draft.with_name("members")), draft)
                shutil.rmtree(members)
            with _on_signals(signal.SIG_IGN, signal.SIGINT, *ENDINGS):
                _move(drafts, overwrite)
        except OSError as error:
            where = os.path.commonpath(list(outputs.values()))
            raise QuietscanError(
                f"cannot write {where} ({error.strerror or error}): put that right and run again"
            ) from None
        finally:
            for stage in stages.values():
                shutil.rmtree(stage, ignore_errors=True)


def _draft(output: Path, drafts: dict[Path, Path]) -> Path:
    path = drafts[_on_disk(output)] / output.relative_to(_on_disk(output))
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _move(drafts: dict[Path, Path], overwrite: bool) -> None:
    for path in drafts:
        if os.path.lexists(path) and not overwrite:
            raise QuietscanError(f"{path} appeared during the run: choose another OUT")
    for folder in {path.parent for path in drafts}:
        folder.mkdir(parents=True, exist_ok=True)
    for stale in {s for p in filter(is_image, drafts) for s in side_files.displaced(drafts[p], p)}:
        stale.unlink()
    for path, draft in drafts.items():
        for file in sorted(draft.parent.iterdir()):
            file.replace(path.with_name(file.name))
