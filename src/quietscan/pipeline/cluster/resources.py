"""Turn profiles/resources.yaml, profiles/slurm/site.yaml and the scale into job requests."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat, PositiveInt, model_validator
from ruamel.yaml import YAML, YAMLError

from quietscan.arguments import Settings, checked
from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.cluster.plan import Request, Step

NEEDS_FILE = Path("profiles/resources.yaml")
SITE_FILE = Path("profiles/slurm/site.yaml")
GPU_IN_GRES = re.compile(r"(^|,)(gpu|shard|mps)\b")
# On the plan's hours, which may be an H100's: other GPUs are several times slower.
MARGIN = 4
START_MINUTES = 30  # for what the plan does not count, such as reading the data


class Needs(Settings):
    """The first job of one kind of stage at one scale."""

    memory_gb: PositiveFloat
    minutes: PositiveInt
    threads: PositiveInt | None = None  # the scale's


class Site(Settings):
    """What differs from one cluster to the next."""

    setup: str | None
    resources: dict[str, int | str | None]
    gpu_resources: dict[str, int | str | None]
    max_memory_gb: PositiveFloat
    max_minutes: PositiveInt

    @model_validator(mode="after")
    def _names_the_gpu_once(self) -> Self:
        given = _given(self.resources) | _given(self.gpu_resources)
        if "gpu_model" in given and GPU_IN_GRES.search(str(given.get("gres"))):
            raise ValueError("leave gpu_model empty, and name the model in gres: gpu:MODEL:1")
        return self


class Resources:
    """The requests of the scale that params.yaml selects."""

    def __init__(self) -> None:
        scale = self.scale = params.read("scale", str)
        self._threads = params.read(f"scales.{scale}.threads", PositiveInt)
        self.on_cpu = params.read(f"scales.{scale}.device", str) == "cpu"
        self.site: Site = _read(SITE_FILE, Site)
        tables = _read(NEEDS_FILE, dict[str, dict[str, Needs]])
        self._needs: dict[str, Needs] = {}
        for name in reversed(params.lineage(scale)):
            self._needs |= tables.get(name, {})
        if "default" not in self._needs:
            raise QuietscanError(f"{NEEDS_FILE}: scale {scale!r} needs at least a `default` row")

    def request(self, step: Step, planned_hours: Mapping[str, float]) -> Request:
        """The plan's hours give way only to a row with the stage's own name."""
        rows = (step.name, step.kind, "default")
        needs = next(self._needs[row] for row in rows if row in self._needs)
        minutes = needs.minutes
        if step.name in planned_hours and step.name not in self._needs:
            minutes = START_MINUTES + math.ceil(MARGIN * 60 * planned_hours[step.name])
        other = _given(self.site.resources)
        if step.gpu and not self.on_cpu:
            other |= {"gpu": 1} | _given(self.site.gpu_resources)
        return Request(
            local=step.local,
            threads=needs.threads or self._threads,
            memory_mb=round(1024 * needs.memory_gb),
            max_memory_mb=round(1024 * self.site.max_memory_gb),
            minutes=minutes,
            max_minutes=self.site.max_minutes,
            other=other,
        )


def _given(resources: dict[str, int | str | None]) -> dict[str, int | str]:
    return {name: value for name, value in resources.items() if value is not None}


def _read(path: Path, kind: Any) -> Any:
    try:
        return checked(kind, YAML(typ="safe").load(path), str(path))
    except YAMLError as error:
        raise QuietscanError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
