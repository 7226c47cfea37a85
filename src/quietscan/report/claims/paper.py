"""A paper's claims as data/published/<study>/claims.yaml states them."""

import json
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from string import Template
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from quietscan.arguments import Settings
from quietscan.report.published_files import NUMBER, Line, read_table

HEADLINE = "headline"  # stands for the claims of every paper's main comparison
COSTS = ("seconds", "hours", "parameters")


def _as_printed(figure: Any) -> str:
    """Without quotes, YAML would drop the last digit of 1.60."""
    if isinstance(figure, float) or not NUMBER.fullmatch(str(figure)):
        raise ValueError(f'give the paper\'s figure in quotes, such as "1.60", not {figure!r}')
    return str(figure)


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
    params.yaml and each training must say for the experiment to be the paper's, and `images` is how
    many the paper trains on.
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
    recipe: dict[str, Annotated[float | str, Field(union_mode="left_to_right")]] = Field(default={})
    images: int = 0

    def unmet(self, value: Callable[[str], Any]) -> list[str]:
        """Where params.yaml, whose `value` at a key this gives, is not as the paper has it."""
        return [
            f"{key.removeprefix('scales.<scale>.')} is not the paper's {wanted:g}"
            for key, wanted in self.params.items()
            if value(key) != wanted
        ]

    def run_of(self, key: str) -> str:
        return self.runs.get(key, Template(self.run).substitute(key=key))


class Claim(Settings):
    """That `of` is better than `over` in `panels`, by more than it is in those of `minus`.

    A `ranking` says so of every panel and rival, a `gain` of their mean. A `value` has no rival.
    In `text`, `$psnr` stands for the figure that is `stated` of that metric.
    With `derived`, the paper prints two scores, and the `stated` figure is our difference of them.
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
    stated: dict[str, Annotated[str, BeforeValidator(_as_printed)]] = Field(default={})
    derived: bool = False
    share: bool = False
    margin: float = 0
    untestable: str = ""

    @property
    def sentence(self) -> str:
        return Template(self.text).safe_substitute(self.stated)

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if not self.untestable and (self.kind == "value" or not self.panels):
            raise ValueError(f"no rule judges {self.id}: say why it is untestable")
        if self.panels and not (self.metrics or self.stated):
            raise ValueError(f"{self.id} compares nothing: give it `metrics` or `stated`")
        return self


def _variants(name: str, panel: Any) -> Iterator[list[Any]]:
    """The panel once for each combination of the values under `each`."""
    each = panel.get("each", {}) if isinstance(panel, dict) else None
    if not (isinstance(each, dict) and all(isinstance(v, list) and v for v in each.values())):
        yield [name, panel]  # which is then refused, under its name
        return
    text = Template(
        json.dumps([name, {k: v for k, v in panel.items() if k != "each"}], default=str)
    )
    for values in product(*each.values()):
        yield json.loads(text.safe_substitute(dict(zip(each, values, strict=True))))


class Paper(Settings):
    """`variants` has the `network` and `objective` of the paper's ablations. Others have none."""

    study: str
    unit: str
    headline: list[str] = Field(default=[])  # the claims of its main comparison
    fewest_units: dict[str, int] = Field(default={})  # that a reproduction needs, by data set
    groups: dict[str, list[str]] = Field(default={})  # a place for YAML's anchors
    variants: dict[str, dict[str, Any]] = Field(default={})
    metrics: dict[str, Metric]
    panels: dict[str, Panel]
    claims: list[Claim]

    @field_validator("panels", mode="before")
    @classmethod
    def _expanded(cls, panels: Any) -> Any:
        if not isinstance(panels, dict):
            return panels
        return {n: p for name, panel in panels.items() for n, p in _variants(name, panel)}

    def matching(self, patterns: list[str]) -> list[Panel]:
        """A panel that several patterns match comes as often, and so weighs more in a mean."""
        panels = self.panels.items()
        return [panel for wanted in patterns for name, panel in panels if fnmatchcase(name, wanted)]

    @cached_property
    def _tables(self) -> dict[int, list[Line]]:
        numbers = sorted({panel.table for panel in self.panels.values()})
        return {number: read_table(self.study, number) for number in numbers}

    def lines(self, panel: Panel) -> list[Line]:
        where, table = panel.where, self._tables[panel.table]
        return [line for line in table if all(line[key] == where[key] for key in where)]

    def cells(self, panel: Panel, metric: str) -> dict[str, str]:
        """The printed numbers by method. A cost may be in the paper's text alone, and has none."""
        lines = self.lines(panel)
        if not metric or (self.metrics[metric].read in COSTS and metric not in lines[0]):
            return {}
        return {line["key"]: line[metric] for line in lines}
