"""How far the stages that can resume have come, as their files show."""

import json
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

from quietscan.data.layout import Layout
from quietscan.pipeline import params

ANY_STUDY = "*"
SCORINGS = ("evaluate", "evaluate-external", "filter", "outside")


class SavedWork:
    """One stage's. A training saves on every stop, so a newer file is no sign of progress."""

    def __init__(self, stage: str, scale: str) -> None:
        self._kind, _, self._run = stage.partition("@")
        self._layout = Layout(scale, study=ANY_STUDY)
        if self._kind == "filter":
            entry = params.read(f"filters.{self._run}", dict)
            self._layout, self._run = self._layout.of(entry["study"]), entry["name"]
        if self._kind == "evaluate-external":
            self._layout = self._layout.external
        self._seen = {frozenset(), self._marks()}

    @property
    def resumes(self) -> bool:
        return self._kind in ("train", *SCORINGS)

    def has_grown(self) -> bool:
        """Whether the work stands where it has not stood when last noted, or before."""
        return self._marks() not in self._seen

    def note(self) -> None:
        self._seen.add(self._marks())

    def _marks(self) -> frozenset[object]:
        if not self.resumes:
            return frozenset()
        if self._kind != "train":
            batches = Path().glob(f"{self._layout.saved_scores(self._run)}/*.json")
            return frozenset(batch.name for batch in batches)
        first = self._layout.checkpoint(self._run)
        seeds = [*Path().glob(str(first)), *Path().glob(str(first.with_stem(f"{self._run}+*")))]
        finished = Path().glob(f"{self._layout.run(self._run)}/**/*.safetensors")
        return frozenset([*filter(None, map(_position, seeds)), *finished])


def _position(checkpoint: Path) -> tuple[str, int, int] | None:
    with suppress(OSError, SafetensorError), safe_open(checkpoint, "numpy") as file:
        position = json.loads(file.metadata()["position"])
        return checkpoint.name, position["step"], position.get("validated", 0)
    return None
