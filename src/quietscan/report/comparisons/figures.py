"""A comparison's figures: one image by every method, quality against time, and training curves."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from quietscan.evaluation.evaluator import shown_slices
from quietscan.evaluation.measures import first_pairs
from quietscan.evaluation.metrics import BENCHMARK, SOFT_TISSUE
from quietscan.report.canvas import MARGIN, Canvas
from quietscan.report.comparisons.compared import Compared, Entrant
from quietscan.report.comparisons.costs import devices, differences
from quietscan.report.comparisons.inference import PairedGap
from quietscan.report.comparisons.scores import metrics_of
from quietscan.report.conventions import credits_for, figure_label
from quietscan.report.details import draw_details
from quietscan.report.panels import Plate, draw_plates
from quietscan.report.plots import KEY_LINE, SMALL, Pen, chart
from quietscan.report.table import marked
from quietscan.report.zoom import DETAIL_RULE, RULE, choose_detail, choose_zoom

WIDTH, HEIGHT = 6.8, 3.2
BOX = (0.65, MARGIN, WIDTH - 0.85, HEIGHT - 0.55)
SYMBOLS = "os^DvP*X<>h"
KEY_LETTERS, KEY_STROKE = 100, 8  # the widths of the page and of a stroke, in letters


def _caption(entrants: Sequence[Entrant], *sentences: str) -> str:
    legend = dict.fromkeys(mark.legend for e in entrants for mark in e.row.marks)
    return " ".join(filter(None, [*sentences, *legend]))


def _label(compared: Compared, entrants: Sequence[Entrant], *sentences: str) -> str:
    sources = sorted(compared.tested[0].any_sample.sources)
    unlike = ["The networks were not trained alike."] * any(differences(compared))
    rows = (e.row for e in entrants)
    return figure_label(compared.layout.scale, sources, rows, [*unlike, *sentences])


def _images(compared: Compared) -> Canvas:
    pairs = first_pairs(compared.layout, compared.sets, compared.score, compared.sigma)
    index = min(shown_slices(pairs), key=lambda i: pairs.slices[i].origin)
    row, tested = pairs.slices[index], compared.tested[0]
    where, reference = ("test", pairs.name, row.origin), np.array(pairs.image("full", index))
    images = [
        (marked(e.row.label, e.row.marks, "\n"), compared.study.sample(e.row.run, where))
        for e in compared.entrants
    ]
    text, label = tested.text, _label(compared, compared.entrants, *credits_for([row.source]))
    chosen = "The image is chosen by its position alone, and shows each method's first seed."
    if compared.sigma:
        caption = _caption(compared.entrants, chosen, DETAIL_RULE)
        shown = [("Clean image", reference), *images]
        whole = "The whole clean image", reference
        return draw_details(
            tested.heading, text, whole, choose_detail(reference), shown, caption, label=label
        )
    window = BENCHMARK["head"] if row.anatomy == "head" else SOFT_TISSUE  # lung's hides the noise
    text += " Window {:g}…{:g} HU.".format(*window).replace("-", "−")
    shown = [*images, ("Full-dose reference", reference)]
    plate = Plate(tested.heading, text, shown, window, choose_zoom(reference, window))
    return draw_plates([plate], _caption(compared.entrants, chosen, RULE), label)


def _style(compared: Compared, entrant: Entrant, size: float = 3.5) -> dict[str, Any]:
    """A method has one colour and symbol in all figures. The symbol serves in grey print."""
    index = [e.row.run for e in compared.entrants].index(entrant.row.run)
    return Pen.nth(index, "").style | {"marker": SYMBOLS[index % len(SYMBOLS)], "markersize": size}


def _keyed_chart(
    compared: Compared, shown: Sequence[Entrant], caption: str, label: str, across: str, up: str
) -> tuple[Canvas, Axes]:
    """With a key below it, in as many columns as the longest label leaves room for."""
    labels = [
        textwrap.fill(marked(e.row.label, e.row.marks), KEY_LETTERS - KEY_STROKE) for e in shown
    ]
    columns = max(1, KEY_LETTERS // (max(map(len, labels)) + KEY_STROKE))
    rows = math.ceil(sum(len(text.splitlines()) for text in labels) / columns)
    canvas = Canvas(WIDTH, HEIGHT + KEY_LINE * rows + MARGIN, caption, label=label)
    key = canvas.axes.legend(
        [Line2D([], [], **_style(compared, e)) for e in shown],
        labels,
        loc="upper left",
        bbox_to_anchor=(MARGIN, HEIGHT),
        bbox_transform=canvas.axes.transData,
        ncols=columns,
        fontsize=SMALL,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
    )
    for text in key.get_texts():
        text.set_parse_math(False)
    return canvas, chart(canvas, BOX, across, up)


def _quality_against_time(compared: Compared) -> Canvas:
    timed = [e for e in compared.entrants if e.measures.seconds]
    tested, (convention, (column, *_)) = (
        compared.tested[0],
        next(iter(metrics_of(compared).items())),
    )
    own = tested.samples[compared.against.row.run].values[column.key]
    means = f"Means on {tested.name}: {tested.text}"
    if len(tested.any_sample.units) > 1:
        means += f" A bar is the 95% interval of the difference from {compared.against.row.label}."
    untimed = "A folder of outputs has no time, and is left out." * any(
        e.method.model == "outputs" for e in compared.entrants
    )
    caption = _caption(
        timed,
        means,
        convention,
        f"Timed on {devices(compared)}.",
        untimed,
        *differences(compared),
    )
    label, across = _label(compared, timed, convention), "Time for one image (ms)"
    canvas, axes = _keyed_chart(compared, timed, caption, label, across, column.heading)
    for entrant in timed:
        values = tested.samples[entrant.row.run].values[column.key]
        ms = 1000 * (entrant.measures.seconds or 0)
        if entrant is not compared.against:
            ends = own.mean() + np.array(PairedGap(values, own, tested.folds).interval()[1:])
            axes.plot([ms, ms], ends, **_style(compared, entrant, 0))
        axes.plot(ms, values.mean(), **_style(compared, entrant, 5))
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.15)
    return canvas


def _curves(compared: Compared) -> Canvas:
    trained = [e for e in compared.entrants if e.training]
    metric, unit = ("rgb", "grey levels") if compared.sigma else ("hu", "HU")
    about = "One line for each seed, on validation samples of the set and size that it trains on."
    caption, label = _caption(trained, about, *differences(compared)), _label(compared, trained)
    up = f"Mean absolute validation error ({unit})"
    canvas, axes = _keyed_chart(compared, trained, caption, label, "Training step", up)
    for entrant in trained:
        for own in entrant.training["seeds"].values():
            points = [(point["step"], point[f"validation_l1_{metric}"]) for point in own["curve"]]
            axes.plot(*zip(*points, strict=True), **_style(compared, entrant))
    return canvas


def figures(compared: Compared) -> Iterator[tuple[str, Canvas]]:
    """By the name of their files. One that would be empty is left out."""
    yield "images", _images(compared)
    if devices(compared):
        yield "quality-against-time", _quality_against_time(compared)
    if any(entrant.training for entrant in compared.entrants):
        yield "training-curves", _curves(compared)
