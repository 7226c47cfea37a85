"""The audit of what is rendered from the records: tables, claims, and what dvc.lock hashes."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from ruamel.yaml import YAMLError

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.pipeline import lock, params
from quietscan.pipeline.audit.stored import read_text
from quietscan.report.study import BaseStudy, stem

SHOWN = 30  # characters either side of a difference
IGNORED = ".DS_Store"  # as in .dvcignore


def text_faults(path: Path, expected: str) -> Iterator[str]:
    pairs = zip_longest(read_text(path).splitlines(), expected.splitlines(), fillvalue="")
    for number, (found, wanted) in enumerate(pairs, 1):
        if found != wanted:
            column = next(i for i, (a, b) in enumerate(zip_longest(found, wanted)) if a != b)
            near = slice(max(column - SHOWN, 0), column + SHOWN)
            yield f"{path}:{number}: has {found[near]!r}, but the records give {wanted[near]!r}"


def dvc_hash(path: Path) -> str:
    if not path.is_dir():
        return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    files = [file for file in path.rglob("*") if file.is_file() and file.name != IGNORED]
    names = sorted(file.relative_to(path).as_posix() for file in files)
    listing = json.dumps([{"md5": dvc_hash(path / name), "relpath": name} for name in names])
    return hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest() + ".dir"


def study_outputs(study: BaseStudy) -> list[Path]:
    """All that the graph writes for a study beside the page, as dvc.yaml declares it."""
    layout, name = study.layout, study.layout.study
    runs = [run for run in params.methods(name) if run not in study.unfinished]
    scores = [file(run) for run in runs for file in (layout.metrics, layout.records)]
    tasks = [layout.task(t) for t in study.setup.tasks if f"task@{t}" not in study.unfinished]
    if study.unfinished:  # the rest was written by `quietscan report`, outside the graph
        return [*scores, *tasks]
    return [
        *scores,
        *tasks,
        *(layout.reports / folder / name for folder in ("provenance", "splits", "headline")),
        layout.reports / "curves" / f"{name}.csv",
        layout.report,
    ]


def page_outputs(layout: Layout) -> list[Path]:
    return [layout.reports / name for name in ("index.html", "claims.csv", "checks.csv", "compare")]


def comparison_outputs(layout: Layout) -> list[Path]:
    return [layout.report.with_suffix(suffix) for suffix in ("", ".csv", ".md", ".tex")]


def figure_faults(study: BaseStudy) -> Iterator[str]:
    """A folder's hash does not say which of its files is gone."""
    for name in (name for name in study.FIGURES if stem("figure", name) not in study.unfinished):
        for suffix in (".png", ".pdf"):
            if not (path := study.layout.report / f"{stem('figure', name)}{suffix}").is_file():
                yield f"{path}: is missing"


def locked() -> dict[Path, str]:
    try:
        return {Path(path): md5 for path, (_, md5) in lock.Lock().outputs.items()}
    except (YAMLError, LookupError, TypeError, AttributeError, UnicodeDecodeError):
        raise QuietscanError(
            f"{lock.FILE}: is damaged, so no hash can be checked; restore it with "
            f"`git checkout {lock.FILE}`"
        ) from None


def lock_faults(layout: Layout, outputs: Iterable[Path], hashes: dict[Path, str]) -> Iterator[str]:
    """This covers provenance, and the figures and page, which need the images to be drawn again."""
    unrecorded = []
    for path in outputs:
        if not path.exists():
            yield f"{path}: is missing"
        elif path not in hashes:
            unrecorded.append(path)
        elif dvc_hash(path) != hashes[path]:
            yield f"{path}: does not have the hash that {lock.FILE} records"
    if unrecorded:
        more = f" and {len(unrecorded) - 1} more" * (len(unrecorded) > 1)
        yield (
            f"{lock.FILE}: has no hash of {unrecorded[-1]}{more}, which cannot be checked without. "
            f"Restore the {lock.FILE} of these results, or run `make repro SCALE={layout.scale}`"
        )
