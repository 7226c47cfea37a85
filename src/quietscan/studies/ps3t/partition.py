"""Table 1: who is in which split, counted from the manifests."""

import pandas as pd

from quietscan.data.stack import SPLITS
from quietscan.report.conventions import how_to_fill, may_be_papers
from quietscan.report.published import beside, published_column, read_published
from quietscan.report.table import Block, Cell, Column, Row, Section
from quietscan.studies.ps3t.runs import ANATOMIES, SETS, Runs, sinogram_source, titles

NAMES = {"total": "Total", "train": "Train", "val": "Validation", "test": "Test"}
PATIENTS = [Column(key, name, digits=0, convention="patients") for key, name in NAMES.items()]
SLICES = [Column(f"{k}_slices", name, digits=0, convention="slices") for k, name in NAMES.items()]


def _counts(caption: str, columns: list[Column], items: pd.DataFrame) -> Block:
    parts = {a: items[items["anatomy"] == a] for a in sorted(ANATOMIES)} | {"combined": items}
    rows = []
    for name, part in parts.items():
        numbers = [len(part), *((part["split"] == split).sum() for split in SPLITS)]
        cells = {column.key: Cell(str(n)) for column, n in zip(columns, numbers, strict=True)}
        rows.append(Row(name, name.capitalize(), cells))
    return Block(caption, columns, rows, "Anatomy")


def partition(study: Runs) -> list[Section]:
    found: list[Section] = []
    for origin, slices in study.manifest.groupby("origin"):
        sources = sorted(set(slices["source"]))
        patients = slices.drop_duplicates(["split", "anatomy", "source", "patient"])
        block = _counts("Patients.", PATIENTS, patients)
        if not found:
            heads = [published_column(column, "as published") for column in PATIENTS]
            caveat = "Published numbers are as the paper prints them, and count its own patients."
            block = beside(block, heads, read_published("ps3t", 1, heads), caveat)
        names = ", ".join(titles(sources))
        role = "" if may_be_papers(sources) else ", standing in for the paper's Mayo data"
        found.append(
            Section(
                f"{str(origin).capitalize()} patients",
                f"Images: {names}{role}. Sinograms: {sinogram_source(sources)}.",
                [block, _counts("Their slices.", SLICES, slices)],
                {"origin": str(origin), "source": "; ".join(sources)},
                SETS,
            )
        )
    return found


def absences(study: Runs) -> list[str]:
    empty = [name for name in ANATOMIES if name not in set(study.manifest["anatomy"])]
    return [f"The {name} cohort has no images. {how_to_fill(name)}" for name in empty]
