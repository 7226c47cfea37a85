"""Cross-validation on disk: the first fold is a folder itself, and each later one lies inside it.

So the first fold is the same however many follow, and adding folds repeats none of its work.
"""

import re
from pathlib import Path

from quietscan.files import digest

NAME = re.compile(r"fold-(\d+)")


def in_fold(folder: Path, fold: int) -> Path:
    return folder / f"fold-{fold}" if fold > 1 else folder


def fold_of(name: str) -> int:
    """From the name of a folder, or of a manifest's copy without its suffix."""
    return int(found[1]) if (found := NAME.fullmatch(name)) else 1


def folds_of(folder: Path) -> range:
    return range(1, 2 + sum(bool(NAME.fullmatch(f.name)) for f in folder.glob("*/")))


def fold_digest(*folders: Path) -> str:
    """Without the later folds inside them."""
    return digest(*(f for folder in folders for f in sorted(folder.iterdir()) if f.is_file()))
