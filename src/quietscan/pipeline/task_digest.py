"""What a task's result was made from, as one hash."""

import os
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.files import digest
from quietscan.pipeline import params


def task_digest(layout: Layout, name: str) -> str:
    """Of the task's result and all the results that it read."""
    also = Path(os.path.normpath(layout.data / params.read(f"tasks.{name}.also", str)))
    return digest(layout.task(name), layout.scored("test"), also)
