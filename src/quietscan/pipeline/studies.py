"""Opening the studies that params.yaml lists, and their tasks, by the names of their folders.

Every task runs this code, so it imports nothing that draws.
"""

import csv
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from quietscan.arguments import checked, require_known
from quietscan.data.layout import Layout
from quietscan.pipeline import params
from quietscan.report.setup import Entries, Setup


def names() -> list[str]:
    return params.read("studies", list[str])


def _unfinished(layout: Layout) -> dict[str, str]:
    """The graph's own report stages wait for everything, and read no archive."""
    if not (layout.archived and layout.unfinished.is_file()):
        return {}
    with layout.unfinished.open(encoding="utf-8", newline="") as file:
        return {line["name"]: line["why"] for line in csv.DictReader(file)}


def setup_of(layout: Layout, study: str) -> Setup:
    require_known([study], names(), "study")
    own = layout.of(study)
    unfinished = _unfinished(own)

    def finished(section: str) -> Entries:
        listed = params.entries(section, study).items()
        return {k: v for k, v in listed if k not in unfinished and not v.get("comparison")}

    return Setup(
        own,
        "paper" in params.lineage(layout.scale),
        params.entries("sets", study),
        finished("filters"),
        finished("runs"),
        params.entries("tasks", study),
        params.document(),
        partial(setup_of, layout),
        partial(open_study, layout),
        unfinished,
    )


def study_on(setup: Setup) -> Any:
    """The `Study` of studies/<study>/study.py."""
    return import_module(f"quietscan.studies.{setup.layout.study}.study").Study(setup)


def open_study(layout: Layout, study: str) -> Any:
    return study_on(setup_of(layout, study))


def open_studies(layout: Layout) -> list[Any]:
    return [open_study(layout, study) for study in names()]


def open_task(name: str, scale: str) -> tuple[ModuleType, Any]:
    """studies/<study>/tasks/<name>.py, and its `SETTINGS` as the scale fills them in."""
    study = params.read(f"tasks.{name}.study", str)
    module = import_module(f"quietscan.studies.{study}.tasks.{name}")
    key = f"scales.{scale}.{study}.tasks.{name}"
    return module, checked(module.SETTINGS, params.read(key, Any, {}), key)
