"""A paper's claims as data/published/<study>/claims.yaml states them."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product
from string import Template
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator
from ruamel.yaml import YAML, YAMLError

from quietscan.arguments import Settings, checked, require_known
from quietscan.errors import QuietscanError
from quietscan.report.published import FOLDER, read_published
from quietscan.report.table import Column


class Metric(Settings):
    """`factor` leads from our files' unit to the paper's, which `training_sd` is in.

    `unscaled` says why the paper's magnitudes cannot be compared with ours, though its order can.
    """

    name: str
    unit: str = ""
    better: Literal[1, -1] = 1
    digits: int = 2
    factor: float = 1
    read: Literal["records", "task", "curve", "seconds", "hours", "parameters"] = "records"
    training_sd: float | None = None
    unscaled: str = ""


class Panel(Settings):
    """One experiment: the lines of a published table, and the runs and images that answer them.

    `data` and `trained_on` name data sets of the catalogue. `params` and `recipe` hold what
    params.yaml and each training must say for the experiment to be the paper's.
    """

    title: str
    table: int
    where: dict[str, str] = Field(default={})
    run: str = "$key"
    runs: dict[str, str] = Field(default={})
    split: str = "test"
    set: str
    epoch: int | None = None
    data: str
    remark: str = ""
    trained_on: list[str]
    params: dict[str, float] = Field(default={})
    recipe: dict[str, float] = Field(default={})

    def run_of(self, key: str) -> str:
        return self.runs.get(key, Template(self.run).substitute(key=key))


class Claim(Settings):
    """That `of` is better than `over` in `panels`, by more than it is in those of `minus`.

    A `ranking` says so of every panel and rival, a `gain` of their mean. A `value` has no rival.
    With `share`, a gain is a percentage of the rival's score. `margin` is how much worse may pass.
    """

    id: str
    section: str
    text: str
    kind: Literal["ranking", "gain", "value"]
    panels: list[str] = Field(default=[])
    minus: list[str] = Field(default=[])
    of: str
    over: list[str] = Field(default=[])
    metrics: list[str] = Field(default=[])
    stated: dict[str, str] = Field(default={})
    share: bool = False
    margin: float = 0
    untestable: str = ""

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if not self.untestable and (self.kind == "value" or not self.panels):
            raise ValueError(f"no rule judges {self.id}: say why it is untestable")
        return self


def _variants(name: str, panel: dict[str, Any]) -> Iterator[list[Any]]:
    """The panel once for each combination of the values under `each`."""
    each = panel.get("each", {})
    text = Template(json.dumps([name, {k: v for k, v in panel.items() if k != "each"}]))
    for values in product(*each.values()):
        yield json.loads(text.safe_substitute(dict(zip(each, values, strict=True))))


class Paper(Settings):
    """Only the runs among `variants` may give their network arguments of their own."""

    study: str
    unit: str
    fewest_units: dict[str, int] = Field(default={})  # that a verdict needs, by data set
    groups: dict[str, list[str]] = Field(default={})  # a place for YAML's anchors
    variants: list[str]
    metrics: dict[str, Metric]
    panels: dict[str, Panel]
    claims: list[Claim]

    @field_validator("panels", mode="before")
    @classmethod
    def _expanded(cls, panels: dict[str, Any]) -> dict[str, Any]:
        return {n: p for name, panel in panels.items() for n, p in _variants(name, panel)}

    @classmethod
    def read(cls, study: str) -> Self:
        path = FOLDER / study / "claims.yaml"
        try:
            return checked(cls, {"study": study, **YAML(typ="safe").load(path)}, str(path))
        except (FileNotFoundError, YAMLError):
            raise QuietscanError(
                f"{path} is missing or damaged: restore it from the project's repository"
            ) from None

    def matching(self, patterns: list[str]) -> list[Panel]:
        """A panel that several patterns match comes as often, and so weighs more in a mean."""
        found = []
        for pattern in patterns:
            names = [name for name in self.panels if fnmatchcase(name, pattern)] or [pattern]
            require_known(names, self.panels, "panel")
            found += [self.panels[name] for name in names]
        return found

    def cells(self, panel: Panel, metric: str) -> dict[str, str]:
        """The printed numbers by method; none if the panel's table has no such column."""
        try:
            lines = read_published(self.study, panel.table, [Column(metric, "")], **panel.where)
        except KeyError:
            return {}
        return {key: cells[metric].value for key, cells in lines.items()}
