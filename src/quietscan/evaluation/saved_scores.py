"""The batches that an evaluation has finished, kept so that it can go on after any interruption."""

import hashlib
import io
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from quietscan.files import write_atomically


class SavedScores:
    """A run's folder of them. Opening it drops what was saved under another `identity`."""

    def __init__(self, root: Path, identity: str) -> None:
        self.root = root
        self.folder = root / hashlib.sha256(identity.encode()).hexdigest()
        for other in set(root.glob("*/")) - {self.folder}:
            shutil.rmtree(other)
        self.folder.mkdir(parents=True, exist_ok=True)

    def __contains__(self, batch: str) -> bool:
        return (self.folder / f"{batch}.json").exists()

    def save(self, batch: str, scores: Any, samples: dict[str, np.ndarray]) -> None:
        """The scores come last, as their file is what marks the batch as finished."""
        for name, image in samples.items():
            np.save(content := io.BytesIO(), image)
            write_atomically(self.folder / f"{name}.npy", content.getvalue())
        write_atomically(self.folder / f"{batch}.json", json.dumps(scores).encode())

    def load(self, batch: str) -> Any:
        return json.loads((self.folder / f"{batch}.json").read_bytes())

    def copy_samples(self, target: Path) -> None:
        target.mkdir(parents=True, exist_ok=True)
        for sample in self.folder.glob("*.npy"):
            shutil.copyfile(sample, target / sample.name)

    def discard(self) -> None:
        shutil.rmtree(self.root)
