"""The auditors' commands. Each imports what it needs, so that --help is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from quietscan.data.layout import Layout

Scale = Annotated[str, typer.Option(help="Another scale than the one in params.yaml.")]
Study = Annotated[str, typer.Option(help="Only this one of the studies in params.yaml.")]
Revision = Annotated[str, typer.Argument(help="A git revision, or a project's folder.")]
SHOWN = 50


def _layout(scale: str, study: str) -> "Layout":
    from quietscan.arguments import require_known
    from quietscan.data.layout import Layout
    from quietscan.pipeline import params, studies

    require_known([scale] if scale else [], params.read("scales", dict), "scale")
    require_known([study] if study else [], studies.names(), "study")
    return Layout(scale or params.read("scale", str), params.read("results", str))


def audit(
    scale: Scale = "",
    study: Study = "",
    rescore: Annotated[
        int, typer.Option(min=0, help="Also denoise this many images of each run again.")
    ] = 0,
    comparison: Annotated[str, typer.Option(help="Only this one of the comparisons.")] = "",
) -> None:
    """Recompute metrics, tables and claims from the records; check hashes and splits.

    Exits with 1 if anything disagrees or cannot be checked. dvc.lock holds the hashes of the scale
    that ran last, so another scale needs its own dvc.lock back. With --study, the page and the
    claims are checked by their hashes alone. A partial report is audited as far as it goes.
    --rescore needs the weights and the prepared images, and allows a relative difference of 0.0001.
    """
    from quietscan.errors import QuietscanError
    from quietscan.pipeline.audit.audit import audit, audit_comparison

    layout = _layout(scale, study)
    if comparison and (study or rescore):
        raise QuietscanError("--comparison goes with neither --study nor --rescore")
    faults = audit_comparison(layout, comparison) if comparison else audit(layout, study, rescore)
    if faults:
        rest = [f"and {len(faults) - SHOWN} more"] if len(faults) > SHOWN else []
        print(*faults[:SHOWN], *rest, f"The audit of {layout.reports} FAILED.", sep="\n")
        raise typer.Exit(1)
    what = f"{study or comparison} in {layout.reports}" if study or comparison else layout.reports
    print(f"The audit of {what} passed: its files agree with their records, hashes and splits.")
    for note in () if comparison else sorted(Path().glob(str(layout.of("*").unfinished))):
        print(f"The report is partial: {note} lists what it lacks, and no hash covers its figures.")


def diff(
    before: Revision,
    after: Annotated[str, typer.Argument(help="Likewise; by default, this folder.")] = ".",
    scale: Scale = "",
    study: Study = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print every change as JSON.")] = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="Exit with 1 if any number moved.")
    ] = False,
) -> None:
    """Show which results moved, and why. Exits with 1 if one moved by more than noise.

    A mean has moved by more than noise if it is outside the tolerance of `quietscan reproduced`, or
    if it moved by over 0.001 dB and the interval of the paired differences excludes 0. That
    interval is over patients, or over the slices of a single patient, and includes the variation
    between seeds. All means share one 5% risk of a false alarm.

    The status is also 1 if a mean is of other images, a verdict flipped, a run is gone, or a metric
    or task file changed though no record did. New runs and flipped rankings alone leave it 0. A
    ranking is by mean PSNR, among runs that were trained on the same data.
    """
    import json
    from dataclasses import asdict

    from quietscan.errors import QuietscanError
    from quietscan.pipeline.audit.changes import compare
    from quietscan.pipeline.audit.changes_text import describe
    from quietscan.pipeline.audit.snapshots import snapshot

    layout = _layout(scale, study)
    sides = [snapshot(revision, layout, study) for revision in (before, after)]
    if not any(side.records for side in sides):
        raise QuietscanError(f"neither {before} nor {after} has results in {layout.reports}")
    found = compare(*sides)
    summary = {"identical": found.identical, "beyond_noise": found.matters}
    print(
        json.dumps(summary | asdict(found), indent=2, default=str) if as_json else describe(found)
    )
    raise typer.Exit(int(not found.identical if exact else found.matters))


def reproduced(committed: Revision = "HEAD", study: Study = "") -> None:
    """Say whether this folder's results are the committed ones. Exits with 1 if they differ.

    A trained network's means may differ by 0.5 dB, and those of the input or a filter by 0.01 dB.
    For the other metrics, 0.5 dB is 6% of an RMSE, or 12% of 1 - SSIM. Runs whose parameters you
    changed are not compared, and then neither are the tasks and verdicts. Changing threads, device
    or backend excuses no difference.
    """
    from quietscan.pipeline.audit.changes import changed_parameters, compare
    from quietscan.pipeline.audit.changes_text import reproduction, set_aside
    from quietscan.pipeline.audit.edited import deliberate, unaffected
    from quietscan.pipeline.audit.snapshots import has_commit, snapshot

    layout = _layout("", study)
    before = snapshot(committed, layout, study) if committed != "HEAD" or has_commit() else None
    if not (before and before.records):
        print(f"Nothing to compare with: no results were committed in {layout.reports}.")
        return
    after = snapshot(".", layout, study)
    changes, runs = deliberate(changed_parameters(before, after)), len(before.records)
    before, after = unaffected(before, after, changes)
    if changes:
        print(set_aside(changes, runs - len(before.records), runs, committed))
    if before.records:
        found = compare(before, after)
        print(reproduction(found, len(before.records), committed))
        raise typer.Exit(int(not found.tolerated))
