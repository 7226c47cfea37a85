"""The quality file. `QualityFile.model_json_schema()` gives its JSON schema."""

from typing import Literal

from pydantic import BaseModel

DECIMALS = 5


class Measured(BaseModel):
    """One method with one seed. Lists hold a number for each scan, but for the curves.

    `nps` (HU²mm²) and `ttf` are means over the scans, at the study's `frequencies`. `f50`, `ttf`
    and `bias_hu` are by material. The observer's `signal` is its mean response to a disc, and
    `signal_variance` the variance of its responses.
    """

    variance: list[float]
    mean_frequency: list[float]
    f50: dict[str, list[float]]
    bias_hu: dict[str, list[float]]
    signal: list[float]
    signal_variance: list[float]
    nps: list[float]
    ttf: dict[str, list[float]]


class Scanned(BaseModel):
    """One study's scans, and `runs[run][seed]`. Frequencies are in 1/mm."""

    pixel_mm: float
    dose: float
    views: int
    detectors: int
    scans: int
    frequencies: list[float]
    runs: dict[str, dict[str, Measured]]


class QualityFile(BaseModel):
    """`studies[study].runs[run][seed]` is a `Measured`. `skipped` says why a study has no scans.

    For one seed, the table's d' is mean(signal) / √mean(signal_variance), and its noise in HU is
    √mean(variance). The mean frequency, f50 and the bias are means over the scans.
    """

    format: Literal[1] = 1
    studies: dict[str, Scanned]
    skipped: dict[str, str] = {}
