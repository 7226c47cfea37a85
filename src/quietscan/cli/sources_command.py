"""The `sources` subcommand."""

from typing import Annotated

import typer


def sources(
    scale: Annotated[str, typer.Option(help="The scale whose data sets are checked.")] = "paper",
) -> None:
    """Check each data set's addresses, without downloading. Status 1 if none works for a set.

    Run it on the machine that will download. It asks every address for the first bytes of the set's
    first and last file, takes about a minute at most, and stores nothing.
    """
    from quietscan.pipeline.source_check import check

    checked = check(scale)
    print(checked.text)
    raise typer.Exit(bool(checked.stuck))
