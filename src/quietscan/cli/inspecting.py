"""`quietscan inspect`: two scans paired series by series, and their findings as text or JSON."""

import math
import os
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from quietscan.cli.converting import counted
from quietscan.cli.pairing import Member, pair
from quietscan.errors import QuietscanError
from quietscan.evaluation.inspection.findings import worst
from quietscan.evaluation.inspection.lesions import Network
from quietscan.evaluation.inspection.series import Inspection, Unfit, inspect_series
from quietscan.files import write_atomically
from quietscan.io.inputs import Inputs, check_arrays, find_inputs
from quietscan.io.outputs import tidy_ending
from quietscan.io.photo_files import Photo
from quietscan.io.scan import Place, Scan, Slice
from quietscan.io.volumes import Array

if TYPE_CHECKING:
    from quietscan.cli.denoise import Denoising

USUAL_PIXEL_MM = 0.7
MOST_SERIES = 24  # on one page
DECIMALS = 4


@dataclass(frozen=True)
class Paired:
    """One series' slices before and after, by rising position."""

    members: list[tuple[Member, Member]]

    @property
    def place(self) -> Place:
        return cast(Place, self.members[0][0].place)

    def read(self, index: int) -> tuple[Slice, Slice]:
        before, after = (cast(Scan, m.source).read(m.index) for m in self.members[index])
        return before, after


Results = Sequence[tuple[Paired, Inspection]]


def _scans(path: Path, pixel_mm: float | None) -> Inputs:
    inputs = find_inputs(path, pixel_mm)
    inputs.leave_out(lambda found: "not CT but a photograph" if isinstance(found, Photo) else None)
    check_arrays(inputs)
    inputs.settle("inspect")
    return inputs


def _series(before: Inputs, after: Inputs) -> list[Paired]:
    """Each is judged alone: in a mean with other kernels or patients, a fault would be diluted."""
    groups = defaultdict(list)
    for ours, theirs in pair(before, after):
        place = cast(Place, ours.place)
        if place.pixel_mm and not math.isclose(*place.pixel_mm, rel_tol=0.01):
            raise QuietscanError(f"{ours} has oblong pixels: give the slices as they were scanned")
        loose = isinstance(ours.source, Array) and len(ours.source.places) == 1
        key = (ours.name.parent,) if loose else ours.series
        groups[repr((key, place.plane, place.shape, place.pixel_mm))].append((ours, theirs))

    def order(both: tuple[Member, Member]) -> tuple:
        return cast(Place, both[0].place).position, both[0].name, both[0].index

    series = [Paired(sorted(members, key=order)) for members in groups.values()]
    return sorted(series, key=lambda one: min(ours.name for ours, _ in one.members))


def _check_page(html: Path, sides: Sequence[Inputs], weights: Path | None, overwrite: bool) -> None:
    read = [file.path for side in sides for file in side.files] + ([weights] if weights else [])
    if html.exists() and any(path.exists() and html.samefile(path) for path in read):
        raise QuietscanError(f"{html} is an input, and is never replaced: choose another --html")
    if html.suffix.lower() not in (".html", ".htm") or html.is_dir():
        raise QuietscanError(f"--html takes the name of a page, as findings.html, not {html}")
    for side in sides:
        if html.resolve().is_relative_to(side.path.resolve()):
            raise QuietscanError(f"{html} would lie inside {side.path}: choose a place beside it")
    if not html.parent.is_dir() or not os.access(html.parent, os.W_OK):
        raise QuietscanError(f"{html.parent} is no folder to write in: choose another --html")
    if os.path.lexists(html) and not overwrite:
        raise QuietscanError(f"{html} exists: add --overwrite, or choose another --html")


@contextmanager
def _network(settings: "Denoising | None") -> Iterator[Network | None]:
    """The very function that `denoise` applies to a slice."""
    if settings is None:
        yield None
        return
    import torch

    from quietscan.cli.denoise import Runner, usable_model
    from quietscan.ops.compute import computing
    from quietscan.ops.hardware import Hardware

    model = usable_model(settings)
    if model.card.units != "HU":
        raise QuietscanError(f"the weights {settings.weights} are for photographs, not for CT")
    hardware = Hardware(threads=torch.get_num_threads(), device=settings.device, backend="auto")
    with computing(hardware) as compute:
        runner = Runner(model.to(compute.device), compute.device, settings)
        yield lambda one: next(runner.slices(iter([one])))


@tidy_ending()
def inspect_files(
    before: Path,
    after: Path,
    html: Path | None,
    overwrite: bool,
    most: int,
    pixel_mm: float | None,
    denoising: "Denoising | None",
) -> Results:
    sides = _scans(before, pixel_mm), _scans(after, pixel_mm)
    series, results = _series(*sides), []
    if html:
        _check_page(html, sides, denoising.weights if denoising else None, overwrite)
        if len(series) > MOST_SERIES:
            raise QuietscanError(
                f"{before} holds {len(series)} series, and a page has room for {MOST_SERIES}: "
                "give one study at a time, or leave out --html"
            )
    with _network(denoising) as network:
        for one in series:
            mm = one.place.pixel_mm[0] if one.place.pixel_mm else USUAL_PIXEL_MM
            try:
                inspection = inspect_series(one.read, len(one.members), mm, most, network)
            except Unfit as why:
                which = f" (the series of {one.members[0][0].name})" * (len(series) > 1)
                raise QuietscanError(f"{before} and {after}{which} {why}") from None
            if not one.place.pixel_mm:
                inspection.notes.append(f"Pixels were taken to be {mm} mm; see --pixel-mm.")
            results.append((one, inspection))
    if html:
        from quietscan.report.inspection.page import render

        write_atomically(html, render([(found, one.read) for one, found in results]).encode())
    return results


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_rounded, value)]
    return round(value, DECIMALS) + 0.0 if isinstance(value, float) else value


def as_record(results: Results) -> dict[str, Any]:
    """Like the page, it names no file."""
    series = [
        {
            "outcome": found.outcome,
            "summary": found.summary,
            "slices": found.count,
            "examined": list(found.spots),
            "pixel_mm": found.pixel_mm,
            "findings": [asdict(finding) for finding in found.findings],
            "notes": found.notes,
        }
        for _, found in results
    ]
    return _rounded({"outcome": worst(found.outcome for _, found in results), "series": series})


def as_text(results: Results) -> str:
    blocks = []
    for number, (one, found) in enumerate(results, 1):
        if len(results) > 1:
            first = one.members[0][0].name
            blocks.append(f"Series {number}: {counted(found.count, 'slice')}, from {first}")
        lines = (
            textwrap.fill(
                f"{finding.title}: {finding.text}",
                100,
                initial_indent=f"{finding.outcome.replace('flagged', 'FLAGGED'):14}",
                subsequent_indent=" " * 14,
            )
            for finding in found.findings
        )
        blocks += [found.summary, "\n".join(lines), *(textwrap.fill(n, 100) for n in found.notes)]
    return "\n\n".join(blocks)
