"""The `quietscan` command. Each subcommand imports what it needs, so that --help is quick."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from quietscan.cli import audit_commands as auditing
from quietscan.cli import comparison_commands as comparing
from quietscan.cli import file_commands as tools
from quietscan.cli import inspect_command as inspecting
from quietscan.cli import plan_command as planning
from quietscan.cli.onnx_command import onnx
from quietscan.cli.sources_command import sources
from quietscan.errors import QuietscanError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # importing rich would double the time that --help takes
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"quietscan {version('quietscan')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version and exit."),
    ] = False,
) -> None:
    """State-space denoising papers, reproduced."""


@app.command()
def check(
    here: Annotated[
        bool, typer.Option("--here", help="The stages will run on this machine: try its GPU.")
    ] = False,
) -> None:
    """Check params.yaml, and say why if the scale needs a GPU and none can be used."""
    from quietscan.pipeline.machine import check_machine
    from quietscan.pipeline.validation import validate

    validate()
    if said := check_machine(here):
        print(said)


@app.command()
def use(
    scale: Annotated[str, typer.Option(help="smoke, demo, paper or one of your own.")] = "",
    scans: Annotated[str, typer.Option(help="A folder or archive of your own CT scans.")] = "",
    repeats: Annotated[
        str, typer.Option(help="Seeds for each run, or for those of --claims.")
    ] = "",
    claims: Annotated[str, typer.Option(help=planning.CLAIMS)] = "",
) -> None:
    """Set the scale, the main cohort's scans or the number of seeds in params.yaml."""
    from quietscan.pipeline.edit_params import choose

    choose(scale, scans, repeats, claims)


@app.command()
def keep(
    reason: Annotated[
        str, typer.Option(help="Why the edits change no number; for provenance.")
    ] = "",
    runs: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
) -> None:
    """Keep finished and interrupted runs through edits to the code that you know are harmless.

    Give it before you run the graph, and commit the kept-edits.json that it writes. Each kept run's
    provenance then has kept_after_edit, with the files and your reason. A later edit counts again.
    """
    from quietscan.pipeline.keeping import keep

    print(keep(runs or [], reason))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    scale: Annotated[str, typer.Option(help="smoke, demo or paper; by default, demo.")] = "",
    scans: Annotated[str, typer.Option(help="A folder or archive of your own CT scans.")] = "",
) -> None:
    """Lay out a project, with the pipeline's source, in which `dvc repro` and Snakemake run."""
    from quietscan.pipeline.workspace import lay_out

    lay_out(folder, scale, scans)
    print(f"Made {folder}. Run `dvc repro` or `snakemake` in it; its README.md says more.")


for command in (
    *(planning.plan, sources, planning.stages, planning.report),
    *(comparing.sweep, comparing.export),
    *(auditing.audit, auditing.diff, auditing.reproduced),
    *(tools.denoise, tools.simulate, tools.score, inspecting.inspect, onnx),
):
    app.command()(command)


def _spare_memory_work() -> None:
    """Python's and glibc's defaults cost a short command a third of its time."""
    # The imports' objects are never garbage, so sweep them all less often, and not at exit.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
    # Once it has freed so large a block, glibc reuses smaller ones, and slices fault no new pages.
    bytes(31 * 2**20)


def main() -> None:
    """Status 2 is an error; 1 is left for a check that ran and found something."""
    _spare_memory_work()
    try:
        app()
    except (QuietscanError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
