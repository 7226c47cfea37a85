"""The batches that a run has been scored on, kept so that none is scored twice.

An interrupted evaluation goes on from them, and so does one that gains a seed, a fold or a set.
"""

import hashlib
import io
import json
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from quietscan.files import write_atomically


def batch_name(*identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:24]


class SavedScores:
    """A run's folder of them. Opening it drops all but those of the `wanted` batches."""

    def __init__(self, folder: Path, wanted: Collection[str]) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            if path.name.partition(".")[0] not in wanted:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def __contains__(self, batch: str) -> bool:
        return (self.folder / f"{batch}.json").exists()

    def save(self, batch: str, scores: Any, samples: dict[str, np.ndarray]) -> None:
        """The scores come last, as their file is what marks the batch as finished."""
        for name, image in samples.items():
            np.save(content := io.BytesIO(), image)
            write_atomically(self.folder / f"{batch}.{name}.npy", content.getvalue())
        write_atomically(self.folder / f"{batch}.json", json.dumps(scores).encode())

    def load(self, batch: str) -> Any:
        return json.loads((self.folder / f"{batch}.json").read_bytes())

    def copy_samples(self, target: Path) -> None:
        target.mkdir(parents=True, exist_ok=True)
        for sample in self.folder.glob("*.npy"):
            shutil.copyfile(sample, target / sample.name.partition(".")[2])
