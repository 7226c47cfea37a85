"""Per-image records as one mean for each seed and each patient or scene."""

import functools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from quietscan.data.photo_sets import role
from quietscan.data.sources.catalogue import title
from quietscan.evaluation.schema import ABOUT

Place = tuple[str, str, str]  # split, the paper's set that the images are or replace, origin


@dataclass(frozen=True)
class Sample:
    """A run's `values`, each (seeds, units), by metric, and the images that they are of."""

    values: dict[str, np.ndarray]
    seeds: tuple[int, ...]
    images: tuple[tuple[str, str, int], ...] = ()  # source, patient, slice

    @functools.cached_property
    def units(self) -> tuple[tuple[str, str], ...]:
        return tuple(sorted({(title(source), patient) for source, patient, _ in self.images}))

    @functools.cached_property
    def sources(self) -> set[str]:
        return {source for source, _, _ in self.images}


def by_unit(records: pd.DataFrame) -> dict[Place, Sample]:
    """A unit that one of the seeds lacks has NaN there."""
    metrics = [name for name in records if name not in ABOUT]
    scores, role_of = records[metrics].to_numpy(float), functools.cache(role)
    lines: dict[Place, dict[tuple, list[int]]] = defaultdict(lambda: defaultdict(list))
    images = defaultdict(set)
    about = (records[name].tolist() for name in ABOUT if name != "anatomy")
    for i, (seed, split, name, origin, source, patient, k) in enumerate(zip(*about, strict=True)):
        place = split, role_of(name, source), origin
        lines[place][seed, title(source), patient].append(i)
        images[place].add((source, patient, k))
    found, missing = {}, np.full(len(metrics), math.nan)
    for place, own in lines.items():
        sample = Sample({}, tuple(sorted({key[0] for key in own})), tuple(sorted(images[place])))
        means = {key: scores[indices].mean(axis=0) for key, indices in own.items()}
        cube = [[means.get((s, *unit), missing) for unit in sample.units] for s in sample.seeds]
        sample.values.update(zip(metrics, np.moveaxis(np.array(cube), 2, 0), strict=True))
        found[place] = sample
    return found
