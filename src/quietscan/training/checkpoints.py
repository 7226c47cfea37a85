"""Checkpoints that are whole or absent, and that resume only the training that wrote them."""

import hashlib
import json
import logging
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
from pydantic import BaseModel
from torch import nn

from quietscan.errors import QuietscanError
from quietscan.training.divergence import Health
from quietscan.training.settings import LENGTH_KEYS

log = logging.getLogger(__name__)


class Position(BaseModel):
    """How far training has come. Random state, data and learning rate all follow from `step`."""

    step: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = []
    loss_sum: float = 0.0
    loss_count: int = 0
    validated: int = 0  # the step of the last validation
    replayed_steps: int = 0
    compiled_steps: int = 0
    health: Health = Health()


@dataclass(frozen=True)
class _Stored:
    path: Path
    identity: dict[str, str]
    position: Position

    def changes(self, now: dict[str, str], but: Collection[str] = ()) -> list[str]:
        """Each name that has another value `now`, with the start of both values."""
        return [
            f"{name} ({self.identity.get(name, 'unset'):.20} -> {now.get(name, 'unset'):.20})"
            for name in sorted({*self.identity, *now} - {*but})
            if self.identity.get(name) != now.get(name)
        ]


def _read(path: Path) -> _Stored | None:
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = file.metadata()
    except FileNotFoundError:
        return None
    except safetensors.SafetensorError:
        log.warning("%s is damaged, and is not resumed", path)
        return None
    identity = json.loads(about.get("identity", "{}"))  # the first release stored none
    return _Stored(path, identity, Position.model_validate_json(about["position"]))


@dataclass(frozen=True)
class Checkpoint:
    """`identity` names all that decides the training's numbers: parameters, code and data."""

    path: Path
    identity: dict[str, str]

    @property
    def kept(self) -> Path:
        """The folder of the checkpoints that trainings with other identities left at `path`."""
        return self.path.parent / "kept" / self.path.stem

    def save(self, state: nn.Module, position: Position) -> None:
        tensors = {k: v.detach().cpu().contiguous() for k, v in state.state_dict().items()}
        about = {"identity": json.dumps(self.identity), "position": position.model_dump_json()}
        partial = self.path.with_suffix(".partial")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(safetensors.torch.save(tensors, about))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise QuietscanError(
                f"cannot write {self.path} at step {position.step} ({error.strerror}); "
                "any earlier checkpoint is kept, so put that right and run again"
            ) from None

    def _keep(self, stored: _Stored) -> None:
        name = hashlib.sha256(json.dumps(stored.identity, sort_keys=True).encode()).hexdigest()
        self.kept.mkdir(parents=True, exist_ok=True)
        kept = self.path.replace(self.kept / f"{name[:12]}.safetensors")
        changes = ", ".join(stored.changes(self.identity))
        step = stored.position.step
        log.warning("Changed since step %d of %s: %s", step, self.path.stem, changes)
        log.warning("That checkpoint is kept as %s, in case the change is undone", kept)

    def discard(self) -> None:
        """Delete this training's checkpoints, of any length, so that it starts from step 0."""
        for stored in map(_read, [self.path, *self.kept.glob("*.safetensors")]):
            if stored and not stored.changes(self.identity, but=LENGTH_KEYS):
                stored.path.unlink()

    def restore(self, state: nn.Module, extend_to: int | None = None) -> Position:
        """Load this training's furthest checkpoint into `state`; without one, start at step 0.

        With `extend_to`, one that was planned for another length serves too, up to that step.
        """
        if (latest := _read(self.path)) and latest.identity != self.identity:
            self._keep(latest)
        files = sorted(self.kept.glob("*.safetensors"))
        usable = [
            stored
            for stored in [latest if self.path.exists() else None, *map(_read, files)]
            if stored
            and not stored.changes(self.identity, but=LENGTH_KEYS if extend_to else ())
            and (not extend_to or stored.position.step <= extend_to)
        ]
        if not usable:
            return Position()
        best = max(usable, key=lambda s: (s.position.step, s.identity == self.identity))
        state.load_state_dict(safetensors.torch.load_file(best.path))
        if best.identity == self.identity:
            best.path.replace(self.path)
        log.warning("Resuming %s after step %d", self.path.stem, best.position.step)
        return best.position
