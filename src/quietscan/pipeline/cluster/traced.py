"""The modules that a stage depends on through a list that `trace` wrote.

DVC sees only the list. A job imports the modules themselves, perhaps hours after `trace` ran.
"""

import json
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path

from quietscan.data.layout import Layout

SOURCE = Path("src")
LISTS = str(Layout(scale="*").code("*"))
JOBS = str(Layout(scale="*", study="*").job("*", "*"))


def traced_modules(dependencies: Collection[str]) -> dict[Path, str]:
    """Each module in the lists and jobs among `dependencies`, with its digest when traced."""
    lists = [json.loads(Path(f).read_bytes()) for f in dependencies if fnmatch(f, LISTS)]
    lists += [json.loads(Path(f).read_bytes())["code"] for f in dependencies if fnmatch(f, JOBS)]
    return {
        SOURCE / name: digest
        for entries in lists
        for name, digest in entries.items()
        if name.startswith("quietscan/")
    }
