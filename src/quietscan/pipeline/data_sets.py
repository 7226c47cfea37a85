"""What a scale needs of each data set."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.data.own import DROPS, given_path
from quietscan.data.sources.catalogue import CATALOGUE, MB, OF_COHORT, DataSet
from quietscan.data.sources.folders import folder_of
from quietscan.data.sources.parts import AT_ONCE, RAW_AT_ONCE, Part, parts, pending
from quietscan.data.sources.settings import Source
from quietscan.data.stack import SPLITS, Split
from quietscan.pipeline import params

ALWAYS_WITH_IMAGES = "abdomen"  # its real quarter dose tests the networks of other studies too


@dataclass(frozen=True)
class Need:
    """A cohort or a set of photographs. `name` is its published set, which a new cohort lacks."""

    section: str
    key: str
    name: str | None
    source: Source | None
    given: Path | None
    layout: Layout

    @property
    def entry(self) -> DataSet | None:
        return CATALOGUE[self.name] if self.name else None

    @cached_property
    def images(self) -> list[Part]:
        """The parts that the cohort or the photographs are made of."""
        if not (self.name and self.source) or self.given:
            return []
        every = parts(self.name, self.source)
        if not self._is_ldct or self.key == ALWAYS_WITH_IMAGES:
            return every
        if any(entry["cohort"] == self.key for entry in params.read("sets", dict).values()):
            return every
        if _studies_with("projections") and not _studies_with("images"):
            return []
        return [
            part for part in every if part.name.endswith("full-images")
        ]  # all that is projected

    def projections(self, study: str) -> tuple[dict[str, Split], list[Part]]:
        """The split of each published patient whose projections the study takes, and the parts."""
        if not (self.source and self._is_ldct) or self.given:
            return {}, []
        if study not in _studies_with("projections"):
            return {}, []
        from quietscan.pipeline.projection_sets import projection_set  # loads PyTorch

        return projection_set(self.layout.of(study), self.key, self.source)

    @property
    def _is_ldct(self) -> bool:
        return bool(self.source and self.entry and self.entry.route == "tcia")

    @cached_property
    def parts(self) -> list[Part]:
        studies = _studies_with("projections") if self._is_ldct else []
        return [*dict.fromkeys(self.images + [p for s in studies for p in self.projections(s)[1]])]

    @cached_property
    def missing(self) -> list[Part]:
        return pending(self.parts)

    @property
    def mirrored(self) -> float:
        """The size of a mirror's copy as a fraction of the original's."""
        if not (self.source and self.source.megabytes and self.parts):
            return 1
        return self.source.megabytes * MB / sum(part.unpacked for part in self.parts)

    @property
    def lacking(self) -> str:
        """What to install first, if a part can come only by a way that needs it."""
        images = (part for part in self.missing if part.pin and not part.rebinning)
        if not any(all(copy.address.via == "nbia" for copy in part.copies) for part in images):
            return ""
        from quietscan.data.sources.tcia import lacking

        return lacking()


def _studies_with(origin: str) -> list[str]:
    """Those whose sinograms are made from `images`, or from `projections`."""
    return [name for name, own in params.read("sinograms", dict).items() if own["source"] == origin]


def source(layout: Layout, name: str) -> Source | None:
    """None if the scale does not use the set."""
    return params.read(f"scales.{layout.scale}.sources.{name}", Source, None)


def _given(section: str, name: str) -> Path | None:
    return given_path(section, name, params.read(f"{section}.{name}", Path, DROPS[section] / name))


def _place(name: str) -> tuple[str, str]:
    """The section and key of params.yaml that can name a copy of the published set."""
    return ("scans", cohort) if (cohort := CATALOGUE[name].cohort) else ("datasets", name)


def given(name: str) -> Path | None:
    """The folder or archive that the user gave in the published set's place."""
    return _given(*_place(name))


def need_of(layout: Layout, name: str) -> Need:
    """That of a published set."""
    return Need(*_place(name), name, source(layout, name), given(name), layout)


def locate(layout: Layout, name: str) -> Path | None:
    need = need_of(layout, name)
    return folder_of(name, need.given, need.images)


def wanted(layout: Layout, target: str) -> list[Need]:
    """`target` is a cohort, or a domain of photographs."""
    if (sets := params.read(f"photos.{target}.sets", dict, None)) is not None:
        return [need_of(layout, name) for name in sets]
    if target in OF_COHORT:
        return [need_of(layout, OF_COHORT[target])]
    return [Need("scans", target, None, None, _given("scans", target), layout)]


def projection_patients(layout: Layout, cohort: str) -> dict[Split, int]:
    """How many published patients the `projections` source gives each split; {} if none."""
    (need,) = wanted(layout, cohort)
    studies = [study for study in _studies_with("projections") if layout.study in ("", study)]
    counts = Counter(need.projections(studies[0])[0].values() if studies else ())
    return {split: counts[split] for split in SPLITS if counts[split]}


def transient_bytes(needs: Iterable[Need]) -> float:
    """The most that lies on the disk for a while, beyond what stays, if all are fetched at once."""
    total = 0.0
    for need in needs:
        archives = sorted(part.download for part in need.missing if not part.rebinning)
        # From NBIA, a series' zip lies beside its files until they are rebinned.
        raw = sorted(2 * part.download for part in need.missing if part.rebinning)
        total += need.mirrored * max(sum(archives[-AT_ONCE:]), sum(raw[-RAW_AT_ONCE:]))
    return total
