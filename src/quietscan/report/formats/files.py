"""Writing a table in every format."""

from pathlib import Path

from quietscan.report.formats import latex, markdown, tidy
from quietscan.report.table import Table


def rendered(table: Table) -> dict[str, str]:
    """The text of each of the table's files, by suffix."""
    forms = {".csv": tidy, ".md": markdown, ".tex": latex}
    return {suffix: form.render(table) for suffix, form in forms.items()}


def write_table(table: Table, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    for suffix, text in rendered(table).items():
        stem.with_suffix(suffix).write_text(text, encoding="utf-8", newline="\n")
