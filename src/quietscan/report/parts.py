"""A study's tables and figures as files."""

from collections.abc import Callable
from functools import partial

from quietscan.report.canvas import Canvas
from quietscan.report.formats.files import write_table
from quietscan.report.study import BaseStudy, stem
from quietscan.report.table import Table


def parts_of(study: BaseStudy) -> dict[str, Callable[[], Table | Canvas]]:
    """What makes each, by the name of its files."""
    tables = {stem("table", name): partial(study.table, name) for name in study.TABLES}
    return {**tables, **{stem("figure", n): partial(study.figure, n) for n in study.FIGURES}}


def write_part(study: BaseStudy, name: str, part: Table | Canvas) -> None:
    if isinstance(part, Table):
        write_table(part, study.layout.report / name)
    else:
        part.save(study.layout.report / name)
