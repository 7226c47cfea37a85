"""How every stage script starts and ends."""

import gc
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.files import write_json
from quietscan.pipeline import params
from quietscan.pipeline.jobs import require_current
from quietscan.pipeline.tries import require_swept


def run(main: Callable[..., None], traced: bool = True) -> None:
    """Call `main` with the command line's words; a user's mistake ends in a line, not a trace.

    All stages are `traced` but those that make the jobs.
    """
    logging.basicConfig(format="%(message)s")
    gc.freeze()  # the imports' objects are never garbage, and sweeping them at exit is slow
    gc.enable()
    failure = None
    try:
        if traced:
            params.pin()
            name = "@".join([Path(sys.argv[0]).stem, *sys.argv[1:2]])
            require_current(params.layout(), name)
            (failure := params.layout().failure(name)).unlink(missing_ok=True)
            if name.partition("@")[0] in ("train", "evaluate"):
                require_swept(sys.argv[1], params.layout().scale)
        main(*sys.argv[1:])
    except (QuietscanError, OSError) as error:
        text = (
            f"{error}. Put that right and run again." if isinstance(error, OSError) else str(error)
        )
        if failure:
            with suppress(OSError):
                write_json(failure, text)
        sys.exit(f"error: {text}")
