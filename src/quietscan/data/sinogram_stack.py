"""CT slices on disk together with the sinograms that they were reconstructed from."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from quietscan.data.stack import Slice, Stack
from quietscan.files import write_json
from quietscan.physics.geometry import Geometry

GEOMETRY = "geometry.json"
DOSES = ("low", "full")


class SinogramStack(Stack):
    """Beside each `<dose>.i16`, `<dose>.f32` holds line integrals (views, detectors) as float32."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.geometry = Geometry.model_validate_json((folder / GEOMETRY).read_bytes())

    def sinogram(self, name: str, index: int) -> np.ndarray:
        shape = self.geometry.views, self.geometry.detectors
        start = 4 * index * shape[0] * shape[1]
        return np.memmap(self.folder / f"{name}.f32", "<f4", "r", start, shape)


def write_sinograms(
    folder: Path,
    geometry: Geometry,
    items: Iterable[tuple[Slice, Sequence[np.ndarray], Sequence[np.ndarray]]],
) -> None:
    """Stream rows to `folder`, each with its (low, full) images and its (low, full) sinograms."""
    write_json(folder / GEOMETRY, geometry.model_dump())
    with (folder / "low.f32").open("wb") as low, (folder / "full.f32").open("wb") as full:

        def slices() -> Iterator[tuple[Slice, Sequence[np.ndarray]]]:
            for row, images, sinograms in items:
                for file, sinogram in zip((low, full), sinograms, strict=True):
                    file.write(np.ascontiguousarray(sinogram, "<f4").data)
                yield row, images

        Stack.write(folder, DOSES, slices())
