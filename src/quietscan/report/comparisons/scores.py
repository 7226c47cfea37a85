"""The sections of a comparison that hold scores: one for each test set, and the detectability."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from quietscan.evaluation.quality import phantom
from quietscan.evaluation.statistics import ALPHA, Interval, holm
from quietscan.report.claims.rules import Folds
from quietscan.report.comparisons.compared import Compared, Tested
from quietscan.report.comparisons.inference import PairedGap, over_units, seed_spread
from quietscan.report.conventions import BENCHMARK, D_PRIME, IN_OWN_RANGE, SOFT_PSNR
from quietscan.report.table import Block, Cell, Column, Section, with_best

Values = Mapping[str, Mapping[str, np.ndarray]]  # by run and metric, (seeds, units)
RGB = "8-bit RGB, no border cropped"
CT_METRICS = {
    "ldct-benchmark's convention: PSNR and SSIM in each anatomy's window, RMSE in HU.": BENCHMARK,
    "In the soft-tissue window, −160…240 HU.": [
        replace(SOFT_PSNR, name="PSNR"),
        Column("ssim_soft", "SSIM", "%", 1, factor=100, convention=SOFT_PSNR.convention),
    ],
    "Both images scaled by the reference slice's own min–max range.": IN_OWN_RANGE,
}
RGB_METRICS = {
    "On 8-bit RGB, with no border cropped.": [
        Column("psnr", "PSNR", "dB", 1, convention=RGB),
        Column("ssim", "SSIM", "%", 1, factor=100, convention=RGB),
    ]
}
POSSIBLE = {"ssim": (-1, 1), "rmse": (0, math.inf)}  # which Student's interval knows nothing of
DETECTABILITY = replace(D_PRIME, digits=3)


def metrics_of(compared: Compared) -> Mapping[str, Sequence[Column]]:
    """By their caption. The very first is the one that the figures show."""
    return RGB_METRICS if compared.sigma else CT_METRICS


def _cell(column: Column, found: Interval, sd: float | None = None, sign: str = "") -> Cell:
    mean, low, high = (column.number(value, sign) for value in found)
    spread = "" if sd is None else column.number(sd)
    return Cell(mean, spread, interval=None if math.isnan(found.low) else (low, high))


def _means(
    compared: Compared, caption: str, columns: Sequence[Column], values: Values, folds: Folds | None
) -> Block:
    def cell(column: Column, table: np.ndarray) -> Cell:
        mean, *ends = over_units(table, folds)
        possible = POSSIBLE.get(column.key.partition("_")[0], (-math.inf, math.inf))
        return _cell(column, Interval(mean, *np.clip(ends, *possible)), seed_spread(table))

    rows = [
        replace(e.row, cells={c.key: cell(c, values[e.row.run][c.key]) for c in columns})
        for e in compared.entrants
    ]
    return Block(caption, columns, with_best(columns, rows))


def _tests(
    compared: Compared, columns: Sequence[Column], values: Values, folds: Folds | None
) -> Block:
    own = compared.against.row
    others = [e.row for e in compared.entrants if e.row.run != own.run]
    heads: list[Column] = []
    cells: list[dict[str, Cell]] = [{} for _ in others]
    for column in columns:
        gap = replace(column, key=f"{column.key}_gap", name=f"Δ{column.name}", better=0)
        p_value = Column(f"{column.key}_p", "p", convention="two-sided, paired, Holm")
        heads += [gap, p_value]
        mine = values[own.run][column.key]
        gaps = [PairedGap(mine, values[row.run][column.key], folds) for row in others]
        for line, one, p in zip(cells, gaps, holm([g.p_value() for g in gaps]), strict=True):
            line[gap.key] = _cell(column, one.interval(), sign="+")
            if not math.isnan(p):
                line[p_value.key] = Cell(f"{p:.2g}", significant=p < ALPHA)
    rows = [replace(row, cells=line) for row, line in zip(others, cells, strict=True)]
    return Block(f"{own.label} minus each row, with the corrected p.", heads, rows)


def scores_section(compared: Compared, tested: Tested) -> Section:
    values = {run: sample.values for run, sample in tested.samples.items()}
    sample, blocks = tested.any_sample, []
    for caption, columns in metrics_of(compared).items():
        blocks.append(_means(compared, caption, columns, values, tested.folds))
        if len(sample.units) > 1:
            blocks.append(_tests(compared, columns, values, tested.folds))
    alone = f" One {tested.unit} gives no interval and no test." * (len(sample.units) == 1)
    facts = {
        "set": tested.name,
        "origin": tested.origin,
        "source": "; ".join(sorted(sample.sources)),
        "images": str(len(sample.images)),
        "patients": str(len(sample.units)),
    }
    return Section(tested.heading, tested.text + alone, blocks, facts)


def detectability_section(compared: Compared) -> Section:
    heading = "Low-contrast detectability"
    values = {
        e.row.run: {DETECTABILITY.key: np.array(e.measures.d_prime)} for e in compared.entrants
    }
    if not (scans := values[compared.against.row.run][DETECTABILITY.key].shape[-1]):
        why = "the test images are too narrow for the phantom, or have no noise in soft tissue"
        return Section(heading, f"Not measured: {why}.", [])
    text = (
        f"{scans} simulated scans of a water phantom, with the pixels and noise of "
        f"{compared.tested[0].name}. d' is a channelised Hotelling observer's, for discs of "
        f"{2 * phantom.LESION.radius} mm and {phantom.LESION.contrast} HU. Here the scans take "
        "the place of the patients."
    )
    blocks = [
        _means(
            compared,
            "Higher values mean that a faint lesion is easier to see.",
            [DETECTABILITY],
            values,
            None,
        ),
        _tests(compared, [DETECTABILITY], values, None),
    ]
    return Section(heading, text, blocks, {"set": "phantom", "origin": "synthetic"})
