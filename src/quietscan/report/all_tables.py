"""The tables of any study."""

from collections.abc import Callable, Sequence

from quietscan.arguments import require_known
from quietscan.data.layout import Layout
from quietscan.report.all_studies import open_study
from quietscan.report.study import stem
from quietscan.report.table import Table
from quietscan.studies.denomamba import tables as denomamba
from quietscan.studies.ossmdnet import tables as ossmdnet
from quietscan.studies.ps3t import tables as ps3t

BUILDERS: dict[str, Callable[..., Table]] = {
    "denomamba": denomamba.build_table,
    "ps3t": ps3t.build_table,
    "ossmdnet": ossmdnet.build_table,
}


def build_tables(layout: Layout, names: Sequence[str] = ()) -> dict[str, Table]:
    """The study's tables by file stem, in the paper's order: those of `names`, or all."""
    study = open_study(layout)
    require_known(names, [*map(str, study.TABLES)], "table")
    wanted = [name for name in study.TABLES if not names or str(name) in names]
    return {stem("table", name): BUILDERS[layout.study](study, name) for name in wanted}
