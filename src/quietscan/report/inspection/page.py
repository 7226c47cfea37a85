"""One page that needs no network. It is given pixels and findings, and so can name nobody."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from quietscan.evaluation.inspection.series import Inspection, Read
from quietscan.report.inspection.pictures import choose, show

FOLDER = Path(__file__).parent
SLICES = 6  # shared among the series, each of which gets at least one


def render(series: Sequence[tuple[Inspection, Read]]) -> str:
    templates = Environment(
        loader=FileSystemLoader([FOLDER, FOLDER.parent / "page" / "assets"]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    most = max(1, SLICES // len(series))
    parts = [
        (found, [show(read, number, found.spots[number]) for number in choose(found, most)])
        for found, read in series
    ]
    return templates.get_template("inspection.html").render(parts=parts)
