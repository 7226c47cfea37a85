"""The blocks that every study builds from per-image scores."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from numpy.typing import ArrayLike

from quietscan.evaluation.statistics import ALPHA, holm, mean_interval, pairs_needed, signed_rank
from quietscan.report.conventions import PARAMETERS, SECONDS
from quietscan.report.results import count
from quietscan.report.study import BaseStudy
from quietscan.report.table import Block, Cell, Column, Row, with_best


@dataclass(frozen=True)
class Scored:
    """A row without its cells, and its scores: images × metrics."""

    row: Row
    scores: pd.DataFrame


def means(caption: str, columns: Sequence[Column], entries: Sequence[Scored]) -> Block:
    """Mean ± sample standard deviation over the images, with the best flagged."""

    def cell(column: Column, values: pd.Series) -> Cell:
        sd = column.number(values.std(skipna=False)) if len(values) > 1 else ""
        return Cell(column.number(values.mean(skipna=False)), sd)

    rows = [
        replace(e.row, cells={c.key: cell(c, e.scores[c.key]) for c in columns}) for e in entries
    ]
    return Block(caption, columns, with_best(columns, rows))


def per_unit(column: Column, unit: str) -> Column:
    """The column for means in which every `unit` weighs alike, as it does in a verdict."""
    return replace(column, key=f"{column.key}_per_{unit}", metric=column.metric or column.key)


def interval_cell(column: Column, values: ArrayLike) -> Cell:
    """The mean of `values`, (seeds, units), with its 95% interval if there is one."""
    mean, low, high = mean_interval(values)
    bounds = None if math.isnan(low) else (column.number(low), column.number(high))
    return Cell(column.number(mean), interval=bounds)


def paired_tests(
    columns: Sequence[Column],
    reference: Scored,
    others: Sequence[Scored],
    unit: str,
    star: bool,
    corrected: bool = True,
) -> Block:
    """Wilcoxon tests of `reference` against each of `others`; if `corrected`, by Holm, by metric.

    A line of the scores is one `unit`. Only units that are independent should earn a `star`.
    """
    family = len(others) if corrected else 1
    pairs, needed = len(reference.scores), pairs_needed(family)
    if pairs < needed:
        among = f"in {count(family, 'comparison')} " if corrected else ""
        return Block(
            f"No test per {unit}: too few {unit}s. There {'is' if pairs == 1 else 'are'} {pairs}, "
            f"and no result could reach p < {ALPHA} {among}with fewer than {needed}."
        )
    heads: list[Column] = []
    cells: list[dict[str, Cell]] = [{} for _ in others]
    kind, how = ("p", "Holm") if corrected else ("raw_p", "uncorrected")
    for column in columns:
        key = f"{column.key}_gap_per_{unit}"
        gap = replace(column, key=key, metric=key, name=f"Δ{column.name}", better=0)
        key = f"{column.key}_{kind}_per_{unit}"
        convention = f"two-sided Wilcoxon, {how}"
        p_value = Column(key, "p", convention=convention, metric=f"{column.key}_{kind}")
        heads += [gap, p_value]
        gaps = [(reference.scores[column.key] - e.scores[column.key]).to_numpy() for e in others]
        raw = [*map(signed_rank, gaps)]
        for line, values, p in zip(cells, gaps, holm(raw) if corrected else raw, strict=True):
            line[gap.key] = Cell(column.number(values.mean(), "+"))
            line[p_value.key] = Cell(f"{p:.3g}", significant=star and p < ALPHA)
    reading = f"* marks p < {ALPHA}" if star else f"{unit}s are not independent, so none is starred"
    correction = "with Holm's correction" if corrected else "without correction"
    return Block(
        f"Tests per {unit} (n = {pairs}): {reference.row.label} minus each row, and the two-sided "
        f"Wilcoxon p {correction}; {reading}.",
        heads,
        [replace(e.row, cells=line, group="") for e, line in zip(others, cells, strict=True)],
    )


def costs(study: BaseStudy, rows: Sequence[Row], timed: bool, unit: str = "slice") -> Block:
    """The parameters of each row's network and, if `timed`, its inference time per `unit`."""
    rows = [
        replace(row, cells={PARAMETERS.key: Cell(str(study.result(row.run).method.parameters))})
        for row in rows
    ]
    if not timed:
        return Block("Size of each network.", [PARAMETERS], rows)
    timings = [study.facts(row.run)["evaluation"] for row in rows]
    rows = [
        replace(row, cells={**row.cells, SECONDS.key: Cell(SECONDS.number(t["seconds_per_image"]))})
        for row, t in zip(rows, timings, strict=True)
    ]
    processors = " and ".join(dict.fromkeys(timing["device"] for timing in timings))
    caption = f"Size of each network, and median inference time per {unit} on {processors}."
    return Block(caption, [PARAMETERS, replace(SECONDS, convention=f"timed on {processors}")], rows)


def steps_note(trainings: Iterable[tuple[str, int]]) -> list[str]:
    """How long each network was trained, from (label, steps). It bears on every comparison."""
    steps = dict.fromkeys(trainings)
    if len(counts := {number for _, number in steps}) < 2:
        return [f"Each network was trained for {number:,} steps." for number in counts]
    listed = "; ".join(f"{label} {number:,}" for label, number in steps)
    return [f"The networks were not trained alike, so this is no ranking. Steps: {listed}."]
