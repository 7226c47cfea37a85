"""Which methods the phantom is put through, and how often it is scanned."""

from typing import Annotated, Any

from pydantic import Field

from quietscan.arguments import Settings
from quietscan.pipeline import params, studies

TASK = "quality"
# The pairs that each study's main methods are trained on.
MAIN_PAIRS = {"denomamba": "main-25", "ps3t": "all"}
PS3T_ABLATIONS = ("vit", "no-transformer", "no-state-space", "mse-only")


class Quality(Settings):
    """Each of the `scans` is made twice with the same noise: with the inserts and without."""

    scans: Annotated[int, Field(ge=2, le=1000)]


def main_methods(study: str) -> list[str]:
    """The filters and the networks, but for ablations, of the study's main pairs, as listed."""
    filters, runs = (
        params.read(studies.key(study, key), dict[str, dict[str, Any]])
        for key in ("filters", "runs")
    )
    pairs, ablations = MAIN_PAIRS[study], PS3T_ABLATIONS if study == "ps3t" else ()
    tested = [name for name, run in runs.items() if run["score"].partition("/")[0] == "test"]
    return [
        *(name for name, f in filters.items() if f["data"] == pairs or f["model"] == "input"),
        *(name for name in tested if runs[name]["data"] == pairs and name not in ablations),
    ]
