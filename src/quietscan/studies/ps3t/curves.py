"""Tables 9 and 10: the validation error of each network as it was trained."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import pandas as pd

from quietscan.report.published import published_series
from quietscan.report.table import Block, Cell, Column, Row, Section, marked
from quietscan.studies.ps3t.runs import Runs, label, sinogram_source, titles

LOSS = Column(
    "loss", "Validation L1", "HU", convention="mean absolute error on whole images", metric="loss"
)
STEPS, EPOCHS = Column("steps", "Steps", digits=0), Column("epochs", "Epochs", digits=1)


@dataclass(frozen=True)
class Curve:
    """`losses` in HU: steps × seeds, at the steps that every seed reached.

    `epochs` is the planned number, if each point of the curve ends an epoch.
    """

    run: str
    losses: pd.DataFrame
    epoch_steps: float
    planned: int
    points: int
    epochs: int | None

    @classmethod
    def of(cls, study: Runs, run: str) -> "Curve":
        training = study.facts(run)["training"]
        schedule = training["parameters"]["schedule"]
        losses = pd.DataFrame(
            {
                seed: {point["step"]: point["validation_l1_hu"] for point in own["curve"]}
                for seed, own in training["seeds"].items()
            }
        ).dropna()
        images, epochs, points = training["images"], schedule["epochs"], schedule["curve_points"]
        planned = schedule["steps"] or math.ceil(epochs * images / schedule["batch"])
        whole = epochs if epochs and epochs % points == 0 else None
        return cls(run, losses.sort_index(), images / schedule["batch"], planned, points, whole)

    def place(self, step: int, by_epoch: bool) -> Fraction:
        """The epoch, or the share of the planned training, that the step completes."""
        share = Fraction(step * self.points // self.planned, self.points)
        return share * self.epochs if by_epoch and self.epochs else share


def validation_text(study: Runs) -> str:
    slices = study.manifest[study.manifest["split"] == "val"]
    sources = sorted(set(slices["source"]))
    names = ", ".join(titles(sources))
    mixed = slices["origin"].nunique() > 1
    return (
        "The loss is the mean absolute error in HU between a network's output and the full-dose "
        f"reconstruction, on a fixed draw of whole validation images: {names}. "
        f"Sinograms: {sinogram_source(sources)}."
        + " This draw mixes real and synthetic patients, so read it only as a trend."
        * mixed
    )


def _ours(curves: Sequence[Curve], rows: Sequence[Row], epochs: Sequence[str]) -> Block:
    by_epoch = all(curve.epochs for curve in curves)
    heads, cells = [], dict[Fraction, dict[str, Cell]]()
    for curve, row in zip(curves, rows, strict=True):
        heads.append(
            replace(LOSS, key=f"loss_{curve.run}", name=marked(row.label, row.marks), run=curve.run)
        )
        for step in curve.losses.index:
            seeds = curve.losses.loc[step]
            cell = Cell(LOSS.number(seeds.mean()), LOSS.number(seeds.std()) * (len(seeds) > 1))
            cells.setdefault(curve.place(step, by_epoch), {})[heads[-1].key] = cell
    if not by_epoch:
        lines = [Row("", f"{float(100 * at):.3g}%", cells[at]) for at in sorted(cells)]
        caption = "Ours. A row is a share of each network's own training, not one of 50 epochs."
        return Block(caption, heads, lines, "Share of training")
    ends = {curve.place(curve.losses.index[-1], True) for curve in curves}
    lines = [Row("", str(at), cells[at]) for at in sorted(cells) if str(at) in epochs or at in ends]
    caption = "Ours, at the paper's epochs and each network's last. A dash follows an early stop."
    return Block(caption, heads, lines, "Epoch")


def losses(study: Runs, number: int) -> Section:
    series = published_series("ps3t", number, "epoch", "loss")
    epochs = [*next(iter(series.values()))]
    heads = [
        Column(
            f"published_loss_{run}",
            f"Published {label(run)}",
            convention="as published",
            published=True,
            metric=LOSS.metric,
            run=run,
        )
        for run in series
    ]
    lines = [
        Row(
            "",
            epoch,
            {h.key: Cell(own[epoch]) for h, own in zip(heads, series.values(), strict=True)},
        )
        for epoch in epochs
    ]
    caption = (
        "Published numbers are as the paper prints them, and not comparable: it gives no unit."
    )
    blocks = [Block(caption, heads, lines, "Epoch")]
    if curves := [Curve.of(study, run) for run in study.networks(ablations=number == 10)]:
        rows, lengths = [study.row(curve.run) for curve in curves], []
        for curve, row in zip(curves, rows, strict=True):
            last = curve.losses.index[-1]
            cells = {STEPS.key: str(last), EPOCHS.key: EPOCHS.number(last / curve.epoch_steps)}
            lengths.append(replace(row, cells={key: Cell(text) for key, text in cells.items()}))
        length = Block("Where each curve ends.", [STEPS, EPOCHS], lengths)
        blocks = [_ours(curves, rows, epochs), length, *blocks]
    return Section(
        "Validation set", validation_text(study), blocks, {"split": "val"}, ["train/all", "val/all"]
    )
