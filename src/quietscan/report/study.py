"""A study as params.yaml lists it, and what its runs left behind."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.pipeline import params, studies
from quietscan.report.results import Result, existing

# A paper's number, or a word for something that the paper does not have.
Name = int | str
Where = tuple[str, str, str]  # split, set, origin


def stem(kind: str, name: Name) -> str:
    """The file name of a table or figure: table1, figure-quality."""
    return f"{kind}{name}" if isinstance(name, int) else f"{kind}-{name}"


class BaseStudy:
    """Reads a run's files when it is first asked for, so a table needs only its own runs."""

    NAME: ClassVar[str]  # as the paper writes it
    TABLES: ClassVar[Mapping[Name, str]]  # titles, in the paper's order
    FIGURES: ClassVar[Mapping[Name, str]]

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.filters, self.runs = (
            params.read(studies.key(layout.study, key), dict[str, dict[str, Any]])
            for key in ("filters", "runs")
        )
        self._results: dict[str, Result] = {}

    def result(self, run: str) -> Result:
        if run not in self._results:
            self._results[run] = Result.read(self.layout, run)
        return self._results[run]

    def scores_at(self, run: str, where: Where, noisy: str = "input") -> pd.DataFrame:
        """The run's scores, which must be of the very images that the `noisy` input's are."""
        scores = self.result(run).scores.get(where)
        if scores is None or not scores.index.equals(self.result(noisy).scores[where].index):
            raise QuietscanError(
                f"{self.layout.records(run)} and {self.layout.records(noisy)} hold different "
                f"{where[2]} images of {where[0]}/{where[1]}: run `make repro`"
            )
        return scores

    def facts(self, run: str) -> dict[str, Any]:
        """The run's provenance: its `evaluation` and, for a network, its `training`."""
        return json.loads(existing(self.layout.facts(run)).read_bytes())
