"""`quietscan report`: the tables, figures, verdicts and page from whatever is finished.

It writes the files of the graph's last stages, which run again once all is finished.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.files import write_csv
from quietscan.pipeline import params, studies
from quietscan.pipeline.archive import archive
from quietscan.pipeline.unfinished import NOT_RUN, Results
from quietscan.progress import progress
from quietscan.report.claims.files import headline_text
from quietscan.report.page.chapter import SLIDERS
from quietscan.report.page.index import write_report
from quietscan.report.parts import parts_of, write_part
from quietscan.report.references import write_bibtex
from quietscan.report.study import EXTERNAL_SET, BaseStudy, Unfinished
from quietscan.report.table import Table

T = TypeVar("T")
WAITING = "waits for runs that are not finished"


def _note(layout: Layout, unfinished: dict[str, str]) -> None:
    layout.unfinished.unlink(missing_ok=True)
    if unfinished:
        lines = ({"name": name, "why": why} for name, why in unfinished.items())
        write_csv(layout.unfinished, ("name", "why"), lines)


def _if_ready(study: BaseStudy, make: Callable[[], T]) -> T | None:
    """None if it needs what is not finished, or would show results but no network's."""
    if not study.unfinished:
        return make()
    study.asked.clear()
    try:
        part = make() if study.runs else None
    except Unfinished:
        return None
    empty = isinstance(part, Table) and not part.sections
    return None if empty or (study.asked and study.asked.isdisjoint(study.runs)) else part


def _draw(study: BaseStudy) -> None:
    waiting, parts = [], parts_of(study)
    for name, make in progress(parts.items(), f"drawing {study.layout.study}", len(parts)):
        if (part := _if_ready(study, make)) is None:
            waiting.append(name)
        else:
            write_part(study, name, part)
    if _if_ready(study, lambda: [*study.scenes()]) is None:
        waiting.append(SLIDERS)
    write_bibtex(study.layout)
    _note(study.layout, {**study.unfinished, **dict.fromkeys(waiting, WAITING)})


def report(layout: Layout) -> str:
    """Returns what to tell the user."""
    results, names = Results(layout.scale), studies.names()
    unfinished = {name: results.unfinished_methods(layout.of(name)) for name in names}
    listed = sum(len(params.methods(name)) for name in names)
    if not (finished := listed - sum(map(len, unfinished.values()))):
        raise QuietscanError(
            f"no run of the {layout.scale} scale is finished and up to date in this folder, so "
            f"{layout.reports} is left as it is: `quietscan plan` says what there is to do"
        )
    for name, missing in unfinished.items():
        own = layout.of(name)
        if methods := {
            run: entry for run, entry in params.methods(name).items() if run not in missing
        }:
            archive(own, methods)
        tasks = params.entries("tasks", name)
        late = (f"task@{task}" for task in tasks if not results.task_is_finished(own, task))
        external = {EXTERNAL_SET: why} if (why := results.why_no_external_set(own)) else {}
        _note(own, missing | dict.fromkeys(late, NOT_RUN) | external)
    archived = replace(layout, archived=True)
    for study in studies.open_studies(archived):
        _draw(study)
    found = write_report(studies.open_studies(archived))
    page = layout.reports / "index.html"
    return f"{headline_text(found)}\n{page} shows {finished} of the {listed} methods."
