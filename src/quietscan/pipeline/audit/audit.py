"""The whole audit of one scale's stored results."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.pipeline import params, studies
from quietscan.pipeline.audit.rendered import lock_faults, locked, text_faults
from quietscan.pipeline.audit.runs import run_faults
from quietscan.pipeline.audit.splits import coverage_faults, leak_faults, read_manifests
from quietscan.progress import progress
from quietscan.report.claims.checks import Check, checks
from quietscan.report.claims.files import as_csv
from quietscan.report.claims.findings import Finding, findings
from quietscan.report.formats.files import rendered
from quietscan.report.study import stem

log = logging.getLogger(__name__)


def _guarded(what: object, check: Callable[..., Iterable[str]], *arguments: object) -> list[str]:
    """A file too damaged to check is one more fault, and does not hide the others."""
    faults = []
    try:
        for fault in check(*arguments):
            faults.append(fault)
    except QuietscanError as error:
        faults.append(str(error))
    except (LookupError, TypeError, ValueError) as error:
        faults.append(f"{what}: cannot be checked, as a field is missing or malformed ({error!r})")
    return faults


def _table_faults(layout: Layout) -> Iterator[str]:
    study = studies.open_study(layout, layout.study)
    for name in study.TABLES:
        for suffix, text in rendered(study.table(name)).items():
            path = layout.report / f"{stem('table', name)}{suffix}"
            yield from _guarded(path, text_faults, path, text)


def _claim_faults(layout: Layout) -> Iterator[str]:
    opened = studies.open_studies(layout)
    yield from text_faults(layout.reports / "claims.csv", as_csv(Finding, findings(*opened)))
    yield from text_faults(layout.reports / "checks.csv", as_csv(Check, checks(*opened)))


def _lock_faults(layout: Layout) -> Iterator[str]:
    if not (hashes := locked(layout)):
        log.warning("dvc.lock holds another scale: figures, page and provenance are not checked.")
    return lock_faults(hashes)


def _study_faults(layout: Layout, rescore: int) -> Iterator[str]:
    filters, runs = (params.entries(k, layout.study) for k in ("filters", "runs"))
    if not layout.splits.is_dir():
        raise QuietscanError(f"{layout.splits}: is missing, as in results of 0.1; run the graph")
    manifests = read_manifests(layout)
    yield from leak_faults(layout, manifests)
    for run in (*filters, *runs):
        yield from _guarded(layout.metrics(run), run_faults, layout, run)
        yield from _guarded(layout.records(run), coverage_faults, layout, run, manifests)
    for file in sorted(layout.metrics("any").parent.glob("*.json")):
        if file.stem not in (*filters, *runs):
            yield f"{file}: is of no run in params.yaml; delete it and its records"
    yield from _guarded(layout.report, _table_faults, layout)
    if rescore:
        from quietscan.pipeline.audit.rescoring import rescoring_faults

        for run in progress(runs, f"scoring {layout.study} again", len(runs)):
            yield from _guarded(layout.records(run), rescoring_faults, layout, run, rescore)


def audit(layout: Layout, study: str = "", rescore: int = 0) -> list[str]:
    """Everything that disagrees, each starting with its place. One `study` leaves the claims out.

    With `rescore`, that many images of each run are also denoised again.
    """
    if not layout.reports.is_dir():
        raise QuietscanError(f"{layout.reports} does not exist: there are no results to audit")
    layout, faults = replace(layout, archived=True), []
    for name in [study] if study else studies.names():
        faults += _guarded(layout.of(name).splits, _study_faults, layout.of(name), rescore)
    if not study:
        faults += _guarded(layout.reports / "claims.csv", _claim_faults, layout)
        faults += _guarded("dvc.lock", _lock_faults, layout)
    return list(dict.fromkeys(faults))
