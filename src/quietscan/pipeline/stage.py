"""How every stage script starts and ends."""

import gc
import logging
import sys
from collections.abc import Callable

from quietscan.errors import QuietscanError


def run(main: Callable[..., None]) -> None:
    """Call `main` with the command line's words; a user's mistake ends in a line, not a trace."""
    logging.basicConfig(format="%(message)s")
    gc.freeze()  # the imports' objects are never garbage, and sweeping them at exit is slow
    try:
        main(*sys.argv[1:])
    except QuietscanError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Put that right and run again.")
