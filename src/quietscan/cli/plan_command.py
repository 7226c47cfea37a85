"""The `plan` subcommand."""

from typing import Annotated

import typer


def plan(
    scale: Annotated[str, typer.Option(help="One of the scales; else params.yaml's.")] = "",
    study: Annotated[str, typer.Option(help="One of the studies; else all.")] = "",
    measure: Annotated[
        bool, typer.Option("--measure", help="First time a few steps of each training here.")
    ] = False,
) -> None:
    """List the data, disk and hours that a run needs, offline. Status 1 if it is hopeless."""
    from quietscan.pipeline.plan import plan as planning

    layouts = planning.layouts_of(scale, study)
    if measure:
        from quietscan.pipeline.plan import measure as measuring

        measuring.measure(layouts)
    made = planning.plan(layouts)
    print(made.text)
    raise typer.Exit(bool(made.faults))
