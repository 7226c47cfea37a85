"""A comparison's figures: one image by every method, quality against time, and training curves."""

from collections.abc import Iterator, Sequence

import numpy as np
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
from quietscan.report.plots import SMALL, Pen, chart, key, key_height, lines
from quietscan.report.table import marked
from quietscan.report.zoom import DETAIL_RULE, RULE, choose_detail, choose_zoom

WIDTH, HEIGHT = 6.8, 3.2
BOX = (0.65, MARGIN, WIDTH - 0.85, HEIGHT - 0.55)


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


def _pens(compared: Compared, entrants: Sequence[Entrant]) -> list[Pen]:
    """A method has one colour in all figures."""
    runs = [e.row.run for e in compared.entrants]
    return [Pen.nth(runs.index(e.row.run), marked(e.row.label, e.row.marks)) for e in entrants]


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
    canvas = Canvas(WIDTH, HEIGHT, caption, label=_label(compared, timed, convention))
    axes = chart(canvas, BOX, "Time for one image (ms)", column.heading)
    for pen, entrant in zip(_pens(compared, timed), timed, strict=True):
        values = tested.samples[entrant.row.run].values[column.key]
        mean, ms = values.mean(), 1000 * (entrant.measures.seconds or 0)
        if entrant is not compared.against:
            ends = own.mean() + np.array(PairedGap(values, own, tested.folds).interval()[1:])
            axes.plot([ms, ms], ends, color=pen.colour, linewidth=1)
        axes.plot(ms, mean, "o", color=pen.colour, markersize=4)
        axes.annotate(
            pen.label,
            (ms, mean),
            (4, 3),
            textcoords="offset points",
            fontsize=SMALL,
            parse_math=False,
        )
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.15)
    return canvas


def _curves(compared: Compared) -> Canvas:
    trained = [e for e in compared.entrants if e.training]
    pens, unit = _pens(compared, trained), "rgb" if compared.sigma else "hu"
    about = "One line for each seed, on validation samples of the size that the network trains on."
    caption = _caption(trained, about, *differences(compared))
    canvas = Canvas(WIDTH, HEIGHT + key_height(pens), caption, label=_label(compared, trained))
    up = f"Mean absolute validation error ({'grey levels' if compared.sigma else 'HU'})"
    curves = [
        (pen, [p["step"] for p in own["curve"]], [p[f"validation_l1_{unit}"] for p in own["curve"]])
        for pen, entrant in zip(pens, trained, strict=True)
        for own in entrant.training["seeds"].values()
    ]
    lines(chart(canvas, BOX, "Training step", up), curves, dots=True)
    key(canvas, HEIGHT, pens)
    return canvas


def figures(compared: Compared) -> Iterator[tuple[str, Canvas]]:
    """By the name of their files. One that would be empty is left out."""
    yield "images", _images(compared)
    if devices(compared):
        yield "quality-against-time", _quality_against_time(compared)
    if any(entrant.training for entrant in compared.entrants):
        yield "training-curves", _curves(compared)
