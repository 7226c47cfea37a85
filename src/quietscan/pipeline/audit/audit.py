"""The whole audit of one scale's stored results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.pipeline import params, studies
from quietscan.pipeline.audit.rendered import (
    comparison_outputs,
    figure_faults,
    lock_faults,
    locked,
    page_outputs,
    study_outputs,
    text_faults,
)
from quietscan.pipeline.audit.runs import run_faults
from quietscan.pipeline.audit.splits import coverage_faults, leak_faults, read_manifests
from quietscan.pipeline.comparing import open_comparison
from quietscan.progress import progress
from quietscan.report.claims.checks import Check, checks
from quietscan.report.claims.files import as_csv
from quietscan.report.claims.findings import Finding, findings
from quietscan.report.comparisons.table import build_table
from quietscan.report.formats.files import rendered
from quietscan.report.study import BaseStudy, Name, stem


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


def _table_faults(study: BaseStudy, name: Name) -> Iterator[str]:
    for suffix, text in rendered(study.table(name)).items():
        path = study.layout.report / f"{stem('table', name)}{suffix}"
        yield from _guarded(path, text_faults, path, text)


def _claim_faults(layout: Layout, opened: list[BaseStudy]) -> Iterator[str]:
    yield from text_faults(layout.reports / "claims.csv", as_csv(Finding, findings(*opened)))
    yield from text_faults(layout.reports / "checks.csv", as_csv(Check, checks(*opened)))


def _lock_faults(layout: Layout, opened: list[BaseStudy], chosen: list[BaseStudy]) -> Iterator[str]:
    hashes, page = locked(), page_outputs(layout)
    # The page needs every study, so one that was run alone has none yet.
    others = [study.layout.report for study in opened if study not in chosen]
    begun = all(map(Path.exists, others)) or any(f.exists() or f in hashes for f in page)
    if not begun or any(study.unfinished for study in opened):
        page = []
    return lock_faults(layout, [*chain(*map(study_outputs, chosen)), *page], hashes)


def _study_faults(study: BaseStudy, rescore: int) -> Iterator[str]:
    layout = study.layout
    methods = [run for run in params.methods(layout.study) if run not in study.unfinished]
    if study.unfinished and not methods:
        return
    if not layout.splits.is_dir():
        raise QuietscanError(
            f"{layout.splits}: is missing; `make repro SCALE={layout.scale}` makes it"
        )
    manifests = read_manifests(layout)
    external = read_manifests(layout.external)
    yield from leak_faults(layout, manifests | external)
    for run in methods:
        for own in (layout, *[layout.external] * bool(study.external_facts(run))):
            yield from _guarded(own.metrics(run), run_faults, own, run)
            yield from _guarded(own.records(run), coverage_faults, own, run, manifests | external)
    for file in sorted(layout.metrics("any").parent.glob("*.json")):
        if file.stem not in (*methods, *study.unfinished):
            yield f"{file}: is of no run in params.yaml; delete it and its records"
    for name in (name for name in study.TABLES if stem("table", name) not in study.unfinished):
        yield from _guarded(layout.report / stem("table", name), _table_faults, study, name)
    yield from figure_faults(study)
    if rescore:
        from quietscan.pipeline.audit.rescoring import rescoring_faults

        runs = [run for run in params.entries("runs", layout.study) if run in methods]
        for run in progress(runs, f"scoring {layout.study} again", len(runs)):
            yield from _guarded(layout.records(run), rescoring_faults, layout, run, rescore)


def _comparison_faults(layout: Layout, name: str) -> Iterator[str]:
    if not (compared := open_comparison(layout, name)):
        return
    own, manifests = compared.layout, read_manifests(compared.layout)
    yield from leak_faults(own, manifests)
    for run in (entrant.row.run for entrant in compared.entrants):
        yield from _guarded(own.metrics(run), run_faults, own, run)
        yield from _guarded(own.records(run), coverage_faults, own, run, manifests)
    for suffix, text in rendered(build_table(compared)).items():
        path = own.report.with_suffix(suffix)
        yield from _guarded(path, text_faults, path, text)
    yield from lock_faults(own, comparison_outputs(own), locked())


def audit_comparison(layout: Layout, name: str) -> list[str]:
    """It needs none of the papers' results."""
    return list(
        dict.fromkeys(
            _guarded(layout.for_comparison(name).report, _comparison_faults, layout, name)
        )
    )


def audit(layout: Layout, study: str = "", rescore: int = 0) -> list[str]:
    """Everything that disagrees or cannot be checked, each starting with its place.

    With one `study`, the claims are only checked by their hash. With `rescore`, that many images
    of each run are also denoised again.
    """
    if not layout.reports.is_dir():
        raise QuietscanError(f"{layout.reports} does not exist: there are no results to audit")
    opened, faults = studies.open_studies(replace(layout, archived=True)), []
    chosen = [each for each in opened if study in ("", each.layout.study)]
    for each in chosen:
        faults += _guarded(each.layout.splits, _study_faults, each, rescore)
    if not study:
        faults += _guarded(layout.reports / "claims.csv", _claim_faults, layout, opened)
        for name in params.read("comparisons", dict):
            # One that was never made is no fault of the papers' results.
            if (folder := layout.for_comparison(name).report).exists() or folder in locked():
                faults += audit_comparison(layout, name)
    faults += _guarded("dvc.lock", _lock_faults, layout, opened, chosen)
    return list(dict.fromkeys(faults))
