"""What a study cites: its paper, its baselines and its data, for the page and as BibTeX."""

import unicodedata
from pathlib import Path
from typing import Any

from pydantic import Field
from ruamel.yaml import YAML, YAMLError

from quietscan.arguments import Settings, checked
from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError, nearest
from quietscan.report.formats import latex
from quietscan.report.published_files import FOLDER, read_text

SHARED = Path(__file__).with_name("data_references.yaml")
BIBTEX = "references.bib"
OTHERS = "others"  # as BibTeX ends a list of authors
_ACCENTS = {"\u0301": "'", "\u0302": "^", "\u0308": '"', "\u0327": "c"}


class Reference(Settings):
    """Only what is confirmed is filled in, and `note` says what is not. `label` is our name for it.

    `journal` and `booktitle` are as in BibTeX.
    """

    label: str
    authors: list[str] = Field(default=[])
    title: str = ""
    journal: str = ""
    booktitle: str = ""
    publisher: str = ""
    volume: str = ""
    pages: str = ""
    year: str = ""
    doi: str = ""
    arxiv: str = ""
    note: str = ""

    @property
    def text(self) -> str:
        """All but its label, identifier and note."""
        *first, last = self.authors or [""]
        joint = " et al." if last == OTHERS else f" and {last}"
        names = ", ".join(first) + joint if first else last
        venue = f"{self.journal or self.booktitle or self.publisher} {self.volume}".strip()
        place = ", ".join(filter(None, (venue, self.pages.replace("-", "–"), self.year)))
        return " ".join(f"{part.rstrip('.')}." for part in (names, self.title, place) if part)

    @property
    def identifier(self) -> tuple[str, str] | None:
        """Its text and address."""
        if self.doi:
            return f"doi:{self.doi}", f"https://doi.org/{self.doi}"
        return (
            (f"arXiv:{self.arxiv}", f"https://arxiv.org/abs/{self.arxiv}") if self.arxiv else None
        )


class References(Settings):
    """data/published/<study>/references.yaml. `data` names entries of data_references.yaml."""

    subject: str = ""
    paper: Reference | None = None
    methods: dict[str, Reference] = Field(default={})
    data: list[str] = Field(default=[])

    def cited(self) -> dict[str, Reference]:
        """The methods, then the data, by key."""
        shared = _read(dict[str, Reference], SHARED)
        return self.methods | {name: shared[name] for name in self.data}


def _read(kind: Any, path: Path) -> Any:
    try:
        document = YAML(typ="safe").load(read_text(path))
    except YAMLError as error:
        raise QuietscanError(f"{path}: is not valid YAML: {error}") from None
    return checked(kind, document, str(path))


def read_references(study: str) -> References:
    """Empty for a study that has no such file."""
    if not (path := FOLDER / study / "references.yaml").exists():
        return References()
    found, known = _read(References, path), _read(dict, SHARED)
    for name in (name for name in found.data if name not in known):
        raise QuietscanError(f"{path}: unknown data {name!r}: {nearest(name, known)}")
    return found


def _escape(text: str) -> str:
    """BibTeX shortens and sorts by bytes, so an accented letter must be a command in braces."""

    def letter(character: str) -> str:
        parts = unicodedata.normalize("NFD", character)
        if accent := _ACCENTS.get(parts[1:]):
            return f"{{\\{accent}{{{parts[0]}}}}}"
        return {"ß": r"{\ss}", " ": " "}.get(character) or latex.escape(character)

    return "".join(map(letter, text))


def _entry(key: str, cited: Reference) -> str:
    kind = "article" if cited.journal else "inproceedings" if cited.booktitle else "misc"
    words = {
        "author": " and ".join(cited.authors),
        "journal": cited.journal,
        "booktitle": cited.booktitle,
        "howpublished": cited.publisher or (cited.arxiv and f"arXiv:{cited.arxiv}"),
        "volume": cited.volume,
        "year": cited.year,
        "note": cited.note.removesuffix("."),
        "key": cited.label * (not cited.authors),  # which BibTeX then sorts by
    }
    fields = {
        "title": f"{{{_escape(cited.title or cited.label)}}}",  # the braces keep its capitals
        **{name: _escape(text) for name, text in words.items()},
        "pages": cited.pages.replace("-", "--"),
        "doi": cited.doi,
    }
    lines = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items() if text)
    return f"@{kind}{{{key},\n{lines}}}\n"


def write_bibtex(layout: Layout) -> None:
    found = read_references(layout.study)
    if cited := ({layout.study: found.paper} if found.paper else {}) | found.cited():
        layout.report.mkdir(parents=True, exist_ok=True)
        text = "\n".join(_entry(key, each) for key, each in cited.items())
        (layout.report / BIBTEX).write_text(text, encoding="utf-8", newline="\n")
