"""The page: claims, checks, and every table and figure, in one file that needs no network."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from quietscan.report.claims.checks import OUTCOMES, Check, checks
from quietscan.report.claims.files import as_csv
from quietscan.report.claims.findings import KINDS, NOT_RUN, NOT_TESTABLE, Finding, findings
from quietscan.report.claims.rules import VERDICTS
from quietscan.report.page.chapter import Chapter
from quietscan.report.page.grids import short_name
from quietscan.report.page.origins import commits, has_stand_ins
from quietscan.report.results import count
from quietscan.report.study import BaseStudy, stem
from quietscan.report.table import marked

ASSETS = Path(__file__).with_name("assets")


def _error(size: str) -> str:
    """A check's size in words."""
    share = float(size)
    return f"{1 + share:.0f}-fold" if share >= 1 else f"{float(f'{100 * share:.2g}'):g}%"


def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals |= {"count": count, "marked": marked, "short_name": short_name, "stem": stem}
    templates.globals |= {"KINDS": KINDS, "OUTCOMES": OUTCOMES}
    templates.globals["VERDICTS"] = (*VERDICTS, NOT_RUN, NOT_TESTABLE)
    templates.filters["address"] = lambda path: quote(path, safe="/#" if path[0] == "#" else "/")
    templates.filters["error"] = _error
    templates.filters["minus"] = lambda number: number.replace("-", "−")
    templates.filters["slug"] = lambda words: words.replace(" ", "-")
    return templates


def write_report(studies: Sequence[BaseStudy]) -> list[Finding]:
    """Write index.html with its sliders' images, claims.csv and checks.csv."""
    found, checked = findings(*studies), checks(*studies)
    chapters = [Chapter(study, found, checked) for study in studies]
    layout, template = studies[0].layout, _templates().get_template("page.html")
    page = template.render(
        scale=layout.scale,
        paper_scale=studies[0].setup.paper_scale,
        reduced=any(chapter.is_reduced for chapter in chapters),
        stand_ins=any(map(has_stand_ins, studies)),
        commits=commits(studies),
        chapters=chapters,
        verdicts=Counter(finding.verdict for finding in found),
    )
    texts = {"claims.csv": as_csv(Finding, found), "checks.csv": as_csv(Check, checked)}
    for name, text in {"index.html": page, **texts}.items():
        (layout.reports / name).write_text(text, encoding="utf-8", newline="\n")
    return found
