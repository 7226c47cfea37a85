"""One domain's photographs, split by scene and streamed into stacks."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Literal

import numpy as np

from quietscan.data.layout import Layout
from quietscan.data.mosaics import mosaics
from quietscan.data.photo_sets import (
    CLASSIFIED,
    CROPPED,
    TITLES,
    Domain,
    PhotoScale,
    PhotoSet,
    StandIn,
    in_place_of,
    role,
)
from quietscan.data.photo_stack import PhotoStack
from quietscan.data.scenes import centre, data_box, scene_of, tiled_scene, tiles
from quietscan.data.sources.catalogue import OWN_SCANS
from quietscan.data.splits import split_patients
from quietscan.data.stack import Item, Split
from quietscan.data.thumbnails import Album, signatures
from quietscan.errors import QuietscanError
from quietscan.io.images import find_images, read_image
from quietscan.io.picture import Picture
from quietscan.progress import progress
from quietscan.seeds import derive_seed

log = logging.getLogger(__name__)
SMALLEST = 32  # pixels a side; below it a file is an icon or a thumbnail


@dataclass(frozen=True)
class Photo:
    """An image that is yet to be read. `known_as` names its scene in whichever set it lies."""

    set: str
    split: Split
    source: str
    scene: str
    read: Callable[[], Picture | np.ndarray]
    crop: int | None = None
    tile: int | None = None
    known_as: str | None = None
    origin: Literal["real", "synthetic"] = "real"


def _read_own(path: Path, name: str) -> Picture:
    """A log holds no name of a user's file, so its size has to find it."""
    if not path.exists():
        raise QuietscanError(f"datasets.{name} holds a link to nothing: `find -xtype l` shows it")
    return read_image(
        path, f"the image in datasets.{name} that `find -size {path.stat().st_size}c` shows"
    )


def generated(side: int, seed: int) -> np.ndarray:
    """Green, pale and dark boxes under a slope of light: (side, side, 3) uint8."""
    rng = np.random.default_rng(seed)
    colours = np.array([(90, 150, 70), (200, 190, 175), (40, 50, 75)])
    image = np.full((side, side, 3), colours[0], float)
    for box in range(18):
        top, left, height, width = rng.integers(side // 6, side // 2, 4) * (3, 3, 1, 1)
        top, left = top - side // 2, left - side // 2
        image[top : top + height, left : left + width] = colours[box % 3] + rng.normal(0, 8, 3)
    return np.rint(image + np.linspace(-12, 12, side)[:, None]).clip(0, 255).astype(np.uint8)


def stand_in_photos(
    name: str, entry: StandIn, tile: int | None, packaged: Path, seed: int
) -> Iterator[Photo]:
    paths = [Path(str(files("skimage") / "data" / file)) for file in entry.skimage]
    paths += (packaged / file for file in entry.packaged)
    readers: list[Callable[[], Picture | np.ndarray]] = [partial(read_image, p) for p in paths]
    if entry.generated:
        readers = [partial(generated, entry.generated, derive_seed(seed, "photo", name))]
    origin: Literal["real", "synthetic"] = "synthetic" if entry.generated else "real"
    source = name + in_place_of(entry.replaces)
    for read in readers:
        yield Photo(name, entry.split, source, name, read, entry.crop, tile, origin=origin)


def folder_photos(
    name: str, entry: PhotoSet, folder: Path, own: bool, scale: PhotoScale, seed: int
) -> Iterator[Photo]:
    """What is drawn, and each scene's side, do not depend on the files' order or on `limits`."""

    def read(file: Path) -> Picture:
        return _read_own(folder / file, name) if own else read_image(folder / file)

    found = [path.relative_to(folder) for path in find_images(folder)]
    joined = mosaics(found, lambda file: read(file).rgb8) if len(entry.shares) > 1 else {}
    found.sort(key=lambda file: (derive_seed(seed, "photos", name, file.name), file))
    found = found[: entry.sample]
    shown = {file: joined.get(file) or scene_of(file) for file in found}
    scenes = set(shown.values())
    if len(scenes) < len(entry.shares):
        raise QuietscanError(
            f"{name} needs images of {len(entry.shares)} or more scenes, but its folder holds "
            f"{len(scenes)}: docs/data.md says what is read, and how names tell scenes apart"
        )
    sides = split_patients(scenes, entry.shares, seed)
    numbers = {scene: number for number, scene in enumerate(sides, 1)}
    taken: Counter[Split] = Counter()
    for file, scene in shown.items():
        split = sides[scene]
        taken[split] += 1
        if taken[split] <= scale.limits.get(split, len(found)):
            yield Photo(
                name,
                split,
                OWN_SCANS if own else TITLES[name],
                f"{name}-{numbers[scene]:04}" if own else f"{name}-{scene}",
                partial(read, file),
                None if split == "train" else scale.crop,
                entry.tile,
                joined.get(file) or tiled_scene(file),
            )


def own_scene(image: Path) -> Photo:
    """A user's image for Table 3, with no limit on its size."""
    return Photo(CLASSIFIED, "test", OWN_SCANS, CLASSIFIED, partial(read_image, image))


def gather(
    sets: Domain,
    folders: Mapping[str, tuple[Path, bool]],
    scale: PhotoScale,
    packaged: Path,
    seed: int,
) -> list[Photo]:
    """`folders` gives each set that is at hand, and whether it is the user's own."""
    photos: list[Photo] = []
    trains = any("train" in sets[name].shares for name in folders)
    for name, (folder, own) in folders.items():
        photos += folder_photos(name, sets[name], folder, own, scale, seed)
    for name, entry in scale.stand_ins.items():
        if entry.replaces in sets.keys() - folders.keys() and (entry.split == "test" or not trains):
            photos += stand_in_photos(name, entry, sets[entry.replaces].tile, packaged, seed)
    return photos


def _hashed(image: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(image).data).digest()


class Sieve:
    """Reads photographs, and lets no scene and no image through for a second side of the split."""

    def __init__(self) -> None:
        self.sides: dict[str | bytes, Split] = {}
        self.albums: dict[Split, Album] = defaultdict(Album)
        self.numbers: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()

    def _elsewhere(self, key: str | np.ndarray, split: Split) -> bool:
        if isinstance(key, str):
            return self.sides.setdefault(key, split) != split
        picture = signatures(key)
        if any(picture in album for side, album in self.albums.items() if side != split):
            return True
        self.albums[split].add(picture)
        return self.sides.setdefault(_hashed(key), split) != split

    def _data(self, picture: Picture | np.ndarray) -> np.ndarray:
        if not isinstance(picture, Picture):
            return picture
        image = picture.rgb8[data_box(picture)]
        if lost := picture.samples[..., 0].size - image[..., 0].size:
            self.left_out["pixels outside their image's largest rectangle of data"] += lost
        return image

    def _parts(self, photo: Photo) -> Iterator[tuple[str, np.ndarray]]:
        shared = f"{photo.split} images whose scene or picture is on another side of the split"
        if photo.known_as and self._elsewhere(photo.known_as, photo.split):
            self.left_out[shared] += 1
            return
        image = self._data(photo.read())
        if min(image.shape[:2]) < SMALLEST:
            self.left_out[f"images with a side under {SMALLEST} pixels"] += 1
        elif self._elsewhere(image, photo.split):
            self.left_out[shared] += 1
        else:
            kept = centre(image, photo.crop)
            for part in tiles(kept, photo.tile):
                if (part == part[0, 0]).all():
                    self.left_out["images or tiles of one colour"] += 1
                elif part.shape != image.shape and self._elsewhere(part, photo.split):
                    self.left_out[shared] += 1
                else:
                    yield photo.source + CROPPED * (kept.shape != image.shape), part

    def rows(self, photos: Iterable[Photo]) -> Iterator[tuple[Item, list[np.ndarray]]]:
        for photo in photos:
            for source, part in self._parts(photo):
                row = Item(
                    split=photo.split,
                    origin=photo.origin,
                    source=source,
                    patient=photo.scene,
                    slice=self.numbers[photo.scene],
                    height=part.shape[0],
                    width=part.shape[1],
                )
                self.numbers[photo.scene] += 1
                yield row, [part]


def write_photos(domain: str, sets: Domain, photos: list[Photo], layout: Layout) -> None:
    """Test sets go first, so that an image that is stored twice is lost to training."""
    served = {role(photo.set, photo.source) for photo in photos if photo.split == "test"}
    absent = [name for name, s in sets.items() if "test" in s.shares and name not in served]
    groups: dict[Path, list[Photo]] = {layout.pairs("test", domain, name): [] for name in absent}
    for photo in photos:
        if photo.split == "test":
            groups.setdefault(layout.pairs("test", domain, photo.set), []).append(photo)
    for split in ("val", "train"):
        groups[layout.pairs(split, domain)] = [p for p in photos if p.split == split]
    sieve = Sieve()
    for folder, group in groups.items():
        reading = progress(group, f"reading {folder.relative_to(layout.pairs())}", len(group))
        PhotoStack.write(folder, ["full"], sieve.rows(reading))
    for why, count in sieve.left_out.items():
        log.warning("%s: left out %d %s", domain, count, why)
    for split in ("train", "val"):
        if not len(PhotoStack(layout.pairs(split, domain))):
            names = " or ".join(name for name, s in sets.items() if split in s.shares)
            raise QuietscanError(
                f"{domain} has no {split} images: give {names} images that are in no test set "
                "(see docs/data.md)"
            )
