"""What `quietscan sweep` has chosen for each run, and the rule that test scores come last."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from quietscan.errors import QuietscanError
from quietscan.files import write_json
from quietscan.pipeline import params
from quietscan.pipeline.comparisons import own_runs
from quietscan.pipeline.experiments import in_experiment

FILE = Path("tuned.json")
Try = dict[str, Any]  # values by their dotted key within a run's entry


class Tuned(BaseModel):
    """It holds no score, since git tracks the file and the scans may be private.

    `entry` is the run as it was swept. `asked` has every try that an entry has ever listed, and
    `tries` counts those and the learning rates that made up the comparison's number.
    """

    entry: dict[str, Any]
    asked: list[Try]
    tries: int
    chosen: Try
    after_test_scores: bool


_SCALES = TypeAdapter(dict[str, dict[str, Tuned]])


def _all() -> dict[str, dict[str, Tuned]]:
    try:
        return _SCALES.validate_json(FILE.read_text("utf-8-sig"))
    except (FileNotFoundError, ValidationError):
        raise QuietscanError(f"{FILE} is missing or damaged: restore it, or write {{}}") from None


def read(scale: str) -> dict[str, Tuned]:
    """By run."""
    return _all().get(scale, {})


def record(scale: str, runs: dict[str, Tuned]) -> None:
    write_json(FILE, _SCALES.dump_python(_all() | {scale: read(scale) | runs}))


def swept_entry(run: str) -> dict[str, Any]:
    """All in the run's entry that its choice depends on."""
    entry = params.read(f"runs.{run}", dict)
    return {key: value for key, value in entry.items() if key not in ("score", "repeats")}


def is_tested(entry: dict[str, Any]) -> bool:
    """Whether this is a comparison's own run that is scored on test images."""
    return bool(entry.get("comparison")) and str(entry.get("score")).startswith("test")


def choice(run: str, scale: str) -> Try:
    """Nothing for a run that is scored on validation images, as it is during the sweep."""
    if not is_tested(params.read(f"runs.{run}", dict)):
        return {}
    tuned = read(scale).get(run)
    return tuned.chosen if tuned and tuned.entry == swept_entry(run) else {}


def require_swept(run: str, scale: str) -> None:
    """Refuse to train or score a run for the test while its comparison is still being tuned."""
    entry = params.read(f"runs.{run}", dict)
    if not is_tested(entry):
        return
    name, tuned = entry["comparison"], read(scale)
    if in_experiment():
        raise QuietscanError(
            f"an experiment must not see the test scores of {run}: add "
            f"`-S runs.{run}.score=val/{entry['data']}`, or run `quietscan sweep {name}`"
        )
    entries = {own: swept_entry(own) for own in own_runs(name)}
    if not any(own in tuned or entries[own].get("tries") for own in entries):
        return
    for own in (own for own in entries if own not in tuned or tuned[own].entry != entries[own]):
        raise QuietscanError(
            f"test scores come last, and {own} has not been tuned as it now stands: "
            f"run `quietscan sweep {name}` first"
        )
