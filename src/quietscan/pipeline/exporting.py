"""`quietscan export`: an outside method's test inputs as files, without their references."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from quietscan.arguments import require_known
from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.evaluation.exchange import LISTING, input_name
from quietscan.files import write_csv
from quietscan.io.arrays import write_array
from quietscan.pipeline import params
from quietscan.pipeline.comparison_checks import require_ignored
from quietscan.pipeline.comparisons import Outside, read_outside
from quietscan.pipeline.outside import sets_of
from quietscan.pipeline.phantoms import phantom_for
from quietscan.progress import progress


def _makers(entry: Outside) -> list[str]:
    """The stages that make the images."""
    sets, name = params.entries("sets", entry.study), entry.score.partition("/")[2]
    if entry.data in sets:
        return [f"simulate@{own}" for own in sets if name in ("", own)]
    return [f"photos@{name}" if entry.sigma else f"project@{entry.study}"]


def _inputs(layout: Layout, name: str) -> Iterator[tuple[str, np.ndarray, dict[str, Any]]]:
    sigma = read_outside(name).sigma
    for pairs in sets_of(layout, name):
        for index, row in enumerate(progress(pairs.slices, pairs.name, len(pairs))):
            noisy = pairs.pair(index)[0]
            about = {"sigma": sigma} if sigma else {"pixel_mm": row.pixel_mm, "dose": row.dose}
            yield input_name(pairs, index, noisy), noisy, about
        if phantom := phantom_for(layout, pairs):
            scans, protocol = phantom.scans(), phantom.protocol
            about = {"pixel_mm": protocol.pixel_mm, "dose": protocol.dose}
            yield from ((own, scans.scan(*key)[0], about) for key, own in phantom.names.items())


def export(name: str, folder: Path) -> str:
    """The folder appears whole or not at all. Returns what to tell the user."""
    require_known([name], params.read("outside", dict), "outside method")
    entry = read_outside(name)
    require_ignored(str(folder), folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise QuietscanError(f"{folder} exists and is not an empty folder: name a new one")
    if folder.resolve().is_relative_to(entry.path.resolve()):
        raise QuietscanError(f"{entry.path} is for the outputs: export the inputs somewhere else")
    repro = [sys.executable, "-m", "quietscan.pipeline.repro", *_makers(entry)]
    if subprocess.run(repro).returncode:
        raise QuietscanError("the test images could not be made: DVC's message above says why")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".quietscan-", folder.parent) as scratch:
        lines, draft = [], Path(scratch, "inputs")
        draft.mkdir()
        for stem, image, about in _inputs(params.layout(entry.study), name):
            write_array(draft / f"{stem}.tif", image)
            lines.append({"file": f"{stem}.tif"} | about)
        if not lines:
            raise QuietscanError(f"outside.{name}.score: {entry.score} has no images")
        write_csv(draft / LISTING, [*lines[0]], lines)
        draft.replace(folder.resolve())
    unit = "grey levels from 0 to 255" if entry.sigma else "HU"
    return (
        f"Wrote {len(lines)} noisy images to {folder}, in {unit}. Save each denoised image under "
        f"the same name, size and unit in {entry.path}."
    )
