"""What the evaluation of a run left behind."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd
from pydantic import BaseModel, ValidationError

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.evaluation.schema import ABOUT, Method, MetricFile

Stored = TypeVar("Stored", bound=BaseModel)
_SET = ["split", "set", "origin"]
_IMAGE = ["source", "patient", "slice"]


def existing(path: Path) -> Path:
    if not path.is_file():
        raise QuietscanError(f"{path} is missing: run `make repro` to evaluate its run first")
    return path


def read_stored(kind: type[Stored], path: Path) -> Stored:
    try:
        return kind.model_validate_json(existing(path).read_bytes())
    except ValidationError:
        raise QuietscanError(f"{path} is damaged or of another format: run `make repro`") from None


@dataclass(frozen=True)
class Result:
    """`scores` maps (split, set, origin) to each image's metrics, averaged over seeds.

    Their index is (source, patient, slice), sorted. `records` has a line for each image and seed.
    """

    method: Method
    scores: dict[tuple[str, str, str], pd.DataFrame]
    records: pd.DataFrame

    @classmethod
    def read(cls, layout: Layout, run: str, external: bool = False) -> "Result":
        """With `external`, the records on the external test set are among them."""
        method = read_stored(MetricFile, layout.metrics(run))
        # A patient called "NA" or "007" stays text.
        text = dict.fromkeys(("set", "source", "patient"), str)
        files = [existing(layout.records(run)), *[layout.external.records(run)] * external]
        parts = [pd.read_csv(f, dtype=text, keep_default_na=False, na_values=[""]) for f in files]
        records = pd.concat(parts, ignore_index=True)
        metrics = [name for name in records if name not in ABOUT]
        images = records.groupby([*_SET, *_IMAGE])[metrics].mean(skipna=False)
        scores = {key: part.droplevel(_SET) for key, part in images.groupby(level=_SET)}
        return cls(method, scores, records)

    def origins(self, split: str, name: str) -> list[str]:
        """Which of "real" and "synthetic" the set holds, in that order."""
        return sorted(key[2] for key in self.scores if key[:2] == (split, name))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sources(scores: pd.DataFrame) -> list[str]:
    return list(scores.index.unique("source"))


def is_uneven(scores: pd.DataFrame) -> bool:
    """Whether some patients have more images than others, and so weigh more in a plain mean."""
    return scores.groupby(level=["source", "patient"]).size().nunique() > 1


def per_patient(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(level=["source", "patient"]).mean(skipna=False)
