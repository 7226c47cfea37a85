"""The metric file. `MetricFile.model_json_schema()` gives its JSON schema."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

DECIMALS = 6
# The columns of a record that say which image it is of; each further one is a metric.
ABOUT = ("seed", "split", "set", "origin", "source", "anatomy", "patient", "slice")


class Summary(BaseModel):
    """Over images. One image has no deviation."""

    mean: float
    sd: float | None


class Block(BaseModel):
    """The images of one origin in one set; each further key is a metric."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Summary]
    images: int
    patients: int


class Method(BaseModel):
    """What was scored."""

    run: str
    model: str
    trained_on: str | None = None
    parameters: int = 0
    paper_size: bool = True
    steps: int = 0
    notes: list[str] = []


class MetricFile(Method):
    """`seeds[seed]["<split>/<set>"][origin]`."""

    format: Literal[1] = 1
    seeds: dict[str, dict[str, dict[str, Block]]]


def summarise(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The `seeds` part of a metric file, from records as they are stored."""
    groups = defaultdict(list)
    for r in records:
        groups[str(r["seed"]), f"{r['split']}/{r['set']}", r["origin"]].append(r)
    seeds: dict[str, Any] = {}
    for (seed, name, origin), group in groups.items():
        block: dict[str, Any] = {
            "images": len(group),
            "patients": len({r["patient"] for r in group}),
        }
        for metric in group[0].keys() - ABOUT:
            values = [float(r[metric]) for r in group]
            sd = round(statistics.stdev(values), DECIMALS) if len(values) > 1 else None
            block[metric] = {"mean": round(statistics.mean(values), DECIMALS), "sd": sd}
        seeds.setdefault(seed, {}).setdefault(name, {})[origin] = block
    return seeds
