"""The subcommands around a run: `plan` and `stages` before it, and `report` at any time."""

from typing import Annotated

import typer

CLAIMS = "`headline`, or claims' ids, each perhaps after `<study>/`, with commas between them."


def plan(
    scale: Annotated[str, typer.Option(help="One of the scales; else params.yaml's.")] = "",
    study: Annotated[str, typer.Option(help="One of the studies; else all.")] = "",
    claims: Annotated[list[str] | None, typer.Option(help=CLAIMS)] = None,
    comparison: Annotated[
        str, typer.Option(help="Only this comparison's runs, after any sweep.")
    ] = "",
    measure: Annotated[
        bool, typer.Option("--measure", help="First time a few steps of each training here.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print it as JSON, with status 0.")
    ] = False,
) -> None:
    """Say, offline, what a run costs and which claims it can decide. Status 1 if it is hopeless.

    A run is hopeless with too little disk, too few patients or no scans to train on. The hours are
    an H100's until you give --measure, which needs `dvc repro download-perceptual` first. Scoring
    was not timed on the H100: a pass over an image counts as a third of a training step on as many
    pixels. Early stopping can shorten a training that has `patience`. Once several seeds are
    scored, their measured spread replaces the assumed one.

    The JSON has gpu_hours, download_gb, disk_gb, counts, hopeless and claims. Each claim has its
    study, id, reachable, why, runs, costs, claimed and seeds_needed. Its `verdicts` give the kind,
    units, resolves_at_best and resolves of each verdict that it would get.
    """
    import json

    from quietscan.pipeline.plan import plan as planning
    from quietscan.pipeline.plan.text import text

    request = planning.Request.of(scale, study, claims or [], comparison)
    if measure:
        from quietscan.pipeline.plan import measure as measuring

        measuring.measure(request.scale, request.work)
    made = planning.plan(request)
    print(json.dumps(made.as_json(), indent=2) if as_json else text(made, named=bool(claims)))
    raise typer.Exit(bool(made.faults) and not as_json)


def stages(claims: Annotated[list[str], typer.Argument(help=CLAIMS)]) -> None:
    """Print the stages that these claims need, as targets for `dvc repro` or Snakemake."""
    from quietscan.pipeline.claim_targets import stages_for

    print(*stages_for(claims), sep="\n")


def report() -> None:
    """Write the tables, the verdicts and the page from whatever is finished.

    This also works while the graph runs. A run counts as finished if it was made with today's code,
    settings and images. The page and provenance/<study>/unfinished.csv list the others, with the
    cause of any failure. Tables of an earlier report stay on disk, but are not shown.
    """
    from quietscan.pipeline import params, partial_report

    params.pin()
    print(partial_report.report(params.layout()))
