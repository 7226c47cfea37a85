"""The page: claims, checks, and every table and figure, in one file that needs no network."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from PIL import Image

from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import kind_of
from quietscan.report.claims import samples
from quietscan.report.claims.checks import OUTCOMES, Check, checks
from quietscan.report.claims.files import as_csv
from quietscan.report.claims.findings import KINDS, NOT_RUN, NOT_TESTABLE, Finding, findings
from quietscan.report.claims.rules import VERDICTS
from quietscan.report.conventions import INPUT
from quietscan.report.formats import markup
from quietscan.report.page.compare import Slider, write_sliders
from quietscan.report.page.reasons import reasons, rows
from quietscan.report.results import count, existing
from quietscan.report.study import BaseStudy, Name, stem

ASSETS = Path(__file__).with_name("assets")
SLIDERS = "sliders"  # their name among what a study has not finished
_SPLITS = {"train": "Trained on", "test": "Tested on"}


@dataclass(frozen=True)
class Item:
    """A table with its `html`, or a figure with its `size` in pixels."""

    stem: str
    name: str
    title: str
    html: str = ""
    size: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Chapter:
    """One study. `claims` holds the findings of each claim, one for each metric."""

    key: str
    name: str
    data: Sequence[str]
    claims: Sequence[Sequence[Finding]]
    verdicts: Counter[tuple[str, str]]  # by kind and verdict
    checks: dict[str, list[Check]]
    sliders: Sequence[Slider]
    tables: Sequence[Item]
    figures: Sequence[Item]
    unfinished: dict[str, list[str]]  # names, by why


def _data(study: BaseStudy) -> list[str]:
    """A sentence for each split, from its manifests."""
    sentences, layout = [], study.layout
    layouts = [layout, *[layout.external] * bool(study.external_facts(INPUT))]
    for split, opening in _SPLITS.items():
        files = sorted(file for own in layouts for file in (own.splits / split).rglob("*.csv"))
        tables = [pd.read_csv(file, dtype=str, keep_default_na=False) for file in files]
        parts = []
        for origin, lines in pd.concat(tables).groupby("origin") if tables else []:
            unit = "patient" if "anatomy" in lines else "scene"
            titles = [*map(samples.title, lines["source"])]
            units = count(len({*zip(titles, lines["patient"], strict=True)}), f"{origin} {unit}")
            found = sorted(set(titles))
            stand_ins = [kind_of(source) == "stand-in" for source in found]
            role = "stand-in: " if all(stand_ins) else "partly stand-in: " * any(stand_ins)
            parts.append(f"{units} ({role}{', '.join(found)})")
        sentences.append(f"{opening} {' and '.join(parts) or 'no recorded images'}.")
    return sentences


def _name(kind: str, name: Name) -> str:
    return f"{kind} {name}" if isinstance(name, int) else f"Extra {kind.lower()}"


def _html(study: BaseStudy, name: Name) -> str:
    return Markup(markup.render(study.table(name)))


def _figure(layout: Layout, name: Name, title: str) -> Item:
    with Image.open(existing(layout.report / f"{stem('figure', name)}.png")) as image:
        return Item(stem("figure", name), _name("Figure", name), title, size=image.size)


def _chapter(study: BaseStudy, found: Sequence[Finding], checked: Sequence[Check]) -> Chapter:
    layout, key = study.layout, study.layout.study
    own = [finding for finding in found if finding.study == key]
    unfinished = defaultdict(list)
    for name, why in study.unfinished.items():
        unfinished[why].append(name)

    def made(kind: str, names: Mapping[Name, str]) -> list[tuple[Name, str]]:
        return [(n, title) for n, title in names.items() if stem(kind, n) not in study.unfinished]

    return Chapter(
        key,
        study.NAME,
        _data(study) if study.runs or not study.unfinished else ["No run is finished yet."],
        [[*group] for _, group in groupby(own, lambda finding: finding.id.partition(".")[0])],
        Counter((finding.kind, finding.verdict) for finding in own),
        {o: [c for c in checked if (c.study, c.outcome) == (key, o)] for o in OUTCOMES},
        [] if SLIDERS in study.unfinished else write_sliders(study),
        [
            Item(stem("table", name), _name("Table", name), title, _html(study, name))
            for name, title in made("table", study.TABLES)
        ],
        [_figure(layout, name, title) for name, title in made("figure", study.FIGURES)],
        unfinished,
    )


def write_report(studies: Sequence[BaseStudy]) -> list[Finding]:
    """Write index.html with its sliders' images, claims.csv and checks.csv."""
    found, checked = findings(*studies), checks(*studies)
    templates = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals |= {"reasons": reasons, "rows": rows}
    chapters = [_chapter(study, found, checked) for study in studies]
    layout, paper_scale = studies[0].layout, studies[0].setup.paper_scale
    page = templates.get_template("page.html").render(
        scale=layout.scale,
        paper_scale=paper_scale,
        chapters=chapters,
        verdicts=[*product(KINDS, VERDICTS), ("", NOT_RUN), ("", NOT_TESTABLE)],
        outcomes=OUTCOMES,
    )
    texts = {"claims.csv": as_csv(Finding, found), "checks.csv": as_csv(Check, checked)}
    for name, text in {"index.html": page, **texts}.items():
        (layout.reports / name).write_text(text, encoding="utf-8", newline="\n")
    return found
