"""Figures 4–8 of the PS³T paper, the figure of task-based quality, and the page's sliders."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from quietscan.evaluation.metrics import BENCHMARK
from quietscan.evaluation.quality import phantom
from quietscan.evaluation.statistics import mean_interval
from quietscan.report.canvas import Canvas
from quietscan.report.conventions import INPUT, credits_for, figure_label
from quietscan.report.panels import draw_plates
from quietscan.report.plots import chart, intervals, lines
from quietscan.report.published import published_series
from quietscan.report.results import sources
from quietscan.report.sheets import Band, draw_bands
from quietscan.report.study import Name, Scene
from quietscan.report.table import Row
from quietscan.report.zoom import RULE
from quietscan.studies.ps3t import quality
from quietscan.studies.ps3t.curves import Curve, validation_text
from quietscan.studies.ps3t.runs import ANATOMIES, Runs
from quietscan.studies.ps3t.slices import LINE_RULE, Shown, pens


def _caption(text: Iterable[str], rows: Iterable[Row]) -> str:
    legend = dict.fromkeys(mark.legend for row in rows for mark in row.marks)
    return " ".join([*text, *legend])


def _slices(study: Runs, number: int) -> Canvas:
    ablations = number >= 6
    shown = [
        Shown.of(study, f"Figure {number}{letter}. {anatomy.capitalize()}", anatomy, ablations)
        for letter, anatomy in zip("abc", ANATOMIES, strict=True)
    ]
    rows = [row for each in shown for row in each.rows]
    rule = LINE_RULE if number % 2 else RULE
    steps = study.steps_note([row.run for row in rows])
    caption = _caption(["Each slice is chosen by position alone.", rule, *steps], rows)
    found = [source for each in shown for source in each.sources]
    label = figure_label(study.layout.scale, found, rows, credits_for(found))
    if number % 2:
        # A palette that must also hold the lines' colours would tint the slices.
        return draw_bands([each.band() for each in shown], caption, label)
    return draw_plates([each.plate() for each in shown], caption, label)


def _curves(study: Runs, heading: str, number: int) -> tuple[Band, list[Row]]:
    rows = [study.row(run) for run in study.networks(ablations=number == 10)]
    if not rows:
        return Band(heading, "None of these networks has a result."), []
    used, published = pens(rows), published_series("ps3t", number, "epoch", "loss")
    ours, theirs = [], []
    for pen, row in zip(used, rows, strict=True):
        curve = Curve.of(study, row.run)
        ours.append((pen, curve.losses.index / curve.epoch_steps, curve.losses.mean(axis=1)))
        if points := published.get(row.run):
            theirs.append((pen, [*map(int, points)], [*map(float, points.values())]))

    def draw(canvas: Canvas, top: float) -> None:
        lines(chart(canvas, (0.6, top, 4, Band.tall), "Epoch", "Ours: L1 (HU)"), ours, dots=True)
        axes = chart(canvas, (5.25, top, 4, Band.tall), "Epoch", "Published (no unit given)")
        lines(axes, theirs, dots=True)

    text = f"Left: ours, as marked. Right: the paper's Table {number}, which is not comparable."
    steps = study.steps_note([row.run for row in rows])
    return Band(heading, " ".join([text, *steps]), draw, used), rows


def _quality(group: quality.Group) -> Band:
    if not group.scanned:
        return Band(group.heading, group.text)
    frequencies, used = group.scanned.frequencies, pens(group.rows, group.proposed)
    paired, tall = [*zip(used, group.rows, strict=True)], max(1.7, 0.15 * len(used))
    contrast = phantom.INSERTS["soft"].contrast
    curves: dict[str, quality.PerScan] = {
        "Noise power spectrum (HU²mm²)": lambda found: found.nps,
        f"Task transfer function at {contrast} HU": lambda found: found.ttf["soft"],
    }

    def draw(canvas: Canvas, top: float) -> None:
        for left, (name, curve) in zip((0.6, 3.6), curves.items(), strict=True):
            axes = chart(canvas, (left, top, 2.45, tall), "Frequency (1/mm)", name)
            lines(axes, [(p, frequencies, group.values(r.run, curve).mean(0)) for p, r in paired])
            axes.set(xlim=(0, frequencies[-1]), ylim=(0, None))
        axes = chart(canvas, (7.2, top, 2.05, tall), "Detectability d′, with 95% interval")
        found = [
            (replace(p, label=r.label), mean_interval(group.d_prime(r.run))) for p, r in paired
        ]
        intervals(axes, found)
        axes.axvline(found[0][1].mean, zorder=0, **used[0].style)

    return Band(group.heading, " ".join([group.text, *group.steps]), draw, used, tall)


def build_figure(study: Runs, name: Name) -> Canvas:
    if isinstance(name, str):
        groups = quality.groups(study)
        rows = [row for group in groups for row in group.rows]
        label = f"{figure_label(study.layout.scale, [], rows)} Simulated scans of a phantom."
        return draw_bands([*map(_quality, groups)], _caption([quality.PHANTOM], rows), label)
    if name != 8:
        return _slices(study, name)
    methods, first = _curves(study, "Figure 8a. Methods", 9)
    ablations, second = _curves(study, "Figure 8b. Ablations", 10)
    caption = _caption([validation_text(study)], [*first, *second])
    label = figure_label(
        study.layout.scale, [*study.manifest["source"].unique()], [*first, *second]
    )
    return draw_bands([methods, ablations], caption, f"{label} Left and right are not comparable.")


def scenes(study: Runs) -> Iterator[Scene]:
    for anatomy in ANATOMIES:
        for origin in study.origins(anatomy)[:1]:
            credits = credits_for(sources(study.scores(INPUT, anatomy, origin)))
            yield Scene(
                anatomy.capitalize(),
                " ".join([study.data(anatomy, origin), *credits]),
                ("test", anatomy, origin),
                [study.row(run, [(anatomy, origin)]) for run in study.compared(anatomy)],
                BENCHMARK[anatomy],
            )
