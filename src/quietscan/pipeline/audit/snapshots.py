"""The results of one commit, or of one project folder, read into memory."""

import io
import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from quietscan.data.layout import EXTERNAL, Layout
from quietscan.errors import QuietscanError
from quietscan.pipeline.audit.runs import read_records
from quietscan.pipeline.audit.stored import Line, read_json, read_lines, read_text
from quietscan.pipeline.params import parse


@dataclass(frozen=True)
class Snapshot:
    """Runs are keyed `<study>/<run>`, tasks `<study>/<task>`."""

    params: dict[str, Any]
    methods: dict[str, Any]
    records: dict[str, list[Line]]
    provenance: dict[str, Any]
    tasks: dict[str, Any]
    claims: list[Line]


def _read(root: Path, layout: Layout, study: str) -> Snapshot:
    reports = root / layout.reports

    def each(folder: str, pattern: str) -> dict[str, Path]:
        files = sorted((reports / folder).glob(f"{study or '*'}/{pattern}"))
        return {f"{f.relative_to(reports / folder).parts[0]}/{f.stem}": f for f in files}

    try:
        params = parse(read_text(root / "params.yaml").encode())
    except YAMLError as error:
        raise QuietscanError(f"{root / 'params.yaml'} is not valid YAML: {error}") from None
    claims, records = reports / "claims.csv", each("metrics", "*.csv")
    for file in sorted(reports.glob(f"provenance/{study or '*'}/{EXTERNAL}/*/metrics.csv")):
        records[f"{file.parents[2].name}/{file.parent.name}+{EXTERNAL}"] = file
    return Snapshot(
        params | {"scales": {layout.scale: params["scales"].get(layout.scale)}},
        {run: read_json(f.with_suffix(".json")) for run, f in records.items()},
        {run: read_records(file) for run, file in records.items()},
        {run: read_json(file) for run, file in each("provenance", "*.json").items()},
        {task: read_json(file) for task, file in each("metrics", "tasks/*.json").items()},
        read_lines(claims) if claims.exists() and not study else [],
    )


def _git(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", *arguments], capture_output=True, check=False)


def has_commit() -> bool:
    return bool(shutil.which("git")) and not _git("rev-parse", "--verify", "HEAD").returncode


def snapshot(revision: str, layout: Layout, study: str = "") -> Snapshot:
    """`revision` is one that git knows, or a folder that holds params.yaml and the reports."""
    if (Path(revision) / "params.yaml").is_file():
        return _read(Path(revision), layout, study)
    listed = _git("ls-tree", "--name-only", "--end-of-options", revision, str(layout.reports))
    if listed.returncode:
        raise QuietscanError(f"{revision!r} is neither a git revision nor a project's folder")
    paths = ["params.yaml", *([str(layout.reports)] if listed.stdout else [])]
    archive = _git("archive", "--format=zip", "-0", "--end-of-options", revision, *paths)
    if archive.returncode:
        raise QuietscanError(f"{revision} holds no params.yaml")
    with tempfile.TemporaryDirectory() as scratch:
        zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(scratch)
        return _read(Path(scratch), layout, study)
