"""Opening prepared images of any kind."""

from pathlib import Path

from quietscan.data.photo_stack import PhotoStack
from quietscan.data.sinogram_stack import GEOMETRY, SinogramStack
from quietscan.data.stack import MANIFEST, Stack


def open_stack(folder: Path, sigma: float | None = None) -> Stack:
    """Only photographs have a `sigma`."""
    if sigma is not None:
        return PhotoStack(folder, sigma)
    return SinogramStack(folder) if (folder / GEOMETRY).exists() else Stack(folder)


def stacks_below(*folders: Path, sigma: float | None = None) -> list[Stack]:
    """Every set of pairs in or below `folders`."""
    manifests = (file for folder in folders for file in sorted(folder.rglob(MANIFEST)))
    return [open_stack(file.parent, sigma) for file in manifests]
