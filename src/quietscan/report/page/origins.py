"""Where the results come from: their images and their commits. The clock is never asked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from quietscan.data.sources.catalogue import kind_of, title
from quietscan.report.conventions import INPUT
from quietscan.report.results import count
from quietscan.report.study import BaseStudy

_SPLITS = {"train": "Trained on", "test": "Tested on"}
CROSS_VALIDATED = (
    "Cross-validated patients count in both, and each is tested only by networks that were not "
    "trained on them."
)


def manifest_lines(study: BaseStudy, split: str) -> pd.DataFrame:
    layouts = [study.layout, *[study.layout.external] * bool(study.external_facts(INPUT))]
    files = sorted(file for own in layouts for file in (own.splits / split).rglob("*.csv"))
    tables = [pd.read_csv(file, dtype=str, keep_default_na=False) for file in files]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["origin", "source"])


def has_stand_ins(study: BaseStudy) -> bool:
    sources = {source for split in _SPLITS for source in manifest_lines(study, split)["source"]}
    return "stand-in" in map(kind_of, sources)


def data_text(study: BaseStudy) -> str:
    """A sentence for each split, from its manifests."""
    sentences = []
    for split, opening in _SPLITS.items():
        parts = []
        for origin, lines in manifest_lines(study, split).groupby("origin"):
            unit = "patient" if "anatomy" in lines else "scene"
            titles = [*map(title, lines["source"])]
            units = count(len({*zip(titles, lines["patient"], strict=True)}), f"{origin} {unit}")
            found = sorted(set(titles))
            stand_ins = [kind_of(source) == "stand-in" for source in found]
            role = "stand-in: " if all(stand_ins) else "partly stand-in: " * any(stand_ins)
            parts.append(f"{units} ({role}{', '.join(found)})")
        sentences.append(f"{opening} {' and '.join(parts) or 'no recorded images'}.")
    if any((study.layout.splits / "test").rglob("fold-*.csv")):
        sentences.append(CROSS_VALIDATED)
    return " ".join(sentences)


@dataclass(frozen=True, order=True)
class Commit:
    """What a run's provenance says of its code. All of it is empty for a run made without git."""

    date: str
    name: str
    edited: bool


def _commits(facts: Any, above: dict[str, Any]) -> Iterator[Commit]:
    """A later seed or fold records only what differs from the first."""
    if isinstance(facts, dict):
        keys = [
            key for key in ("commit", "commit_date", "code_edited_since_commit") if key in facts
        ]
        own = above | {key: facts[key] for key in keys}
        if keys:
            edited = bool(own.get("code_edited_since_commit"))
            yield Commit(own.get("commit_date") or "", own.get("commit") or "", edited)
        for part in facts.values():
            yield from _commits(part, own)


def commits(studies: Sequence[BaseStudy]) -> list[tuple[Commit, int]]:
    """Each commit at which a run was trained or scored, with how many were; latest day first."""
    found: Counter[Commit] = Counter()
    for study in studies:
        for run in (r for r in (*study.filters, *study.runs) if study.layout.facts(r).is_file()):
            facts = [study.facts(run), study.external_facts(run)]
            found.update({c for own in facts for c in _commits(own, {})} or [Commit("", "", False)])
    return sorted(found.items(), reverse=True)
