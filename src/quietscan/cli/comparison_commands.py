"""The subcommands of a comparison: `sweep` and `export`."""

from pathlib import Path
from typing import Annotated

import typer


def sweep(comparison: Annotated[str, typer.Argument(help="Its name in params.yaml.")]) -> None:
    """Tune a comparison's own runs on validation scores, with equally many tries for each."""
    from quietscan.pipeline.sweep import sweep

    for line in sweep(comparison):
        print(line, flush=True)


def export(
    method: Annotated[str, typer.Argument(help="An entry of `outside` in params.yaml.")],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
) -> None:
    """Write the noisy test images, without their references, for a method that runs elsewhere."""
    from quietscan.pipeline.exporting import export

    print(export(method, folder))
