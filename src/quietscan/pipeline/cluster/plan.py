"""The stages of one Snakemake run, and the files that put its rules in order."""

from dataclasses import dataclass


@dataclass
class Request:
    """What a stage's next job asks the scheduler for."""

    local: bool
    threads: int
    memory_mb: int
    max_memory_mb: int
    minutes: int
    max_minutes: int
    other: dict[str, int | str]  # further Snakemake resources

    def __post_init__(self) -> None:
        self.limit(self.max_memory_mb, self.max_minutes)

    def __str__(self) -> str:
        return f"{self.minutes} min and {self.memory_mb / 1024:.3g} GB"

    def resources(self) -> dict[str, object]:
        """For the stage's rule. Snakemake calls the functions anew for each job."""
        changing = {"mem_mb": lambda _: self.memory_mb, "runtime": lambda _: self.minutes}
        return {**changing, **self.other}

    def limit(self, memory_mb: int, minutes: int) -> None:
        """Never ask for more than this."""
        self.max_memory_mb = min(self.max_memory_mb, memory_mb)
        self.max_minutes = min(self.max_minutes, minutes)
        self.memory_mb = min(self.memory_mb, self.max_memory_mb)
        self.minutes = min(self.minutes, self.max_minutes)

    def double_memory(self) -> bool:
        """As far as the limit allows. This and the next two return whether anything changed."""
        before, self.memory_mb = self.memory_mb, min(2 * self.memory_mb, self.max_memory_mb)
        return self.memory_mb > before

    def double_time(self) -> bool:
        before, self.minutes = self.minutes, min(2 * self.minutes, self.max_minutes)
        return self.minutes > before

    def halve_time(self) -> bool:
        before = self.minutes
        self.limit(self.max_memory_mb, max(1, before // 2))
        return self.minutes < before


@dataclass(frozen=True)
class Step:
    """A DVC stage as Snakemake needs to know it."""

    name: str
    pending: bool
    after: list[str]  # the pending stages directly upstream
    local: bool
    gpu: bool

    @property
    def kind(self) -> str:
        return self.name.partition("@")[0]


@dataclass(frozen=True)
class Plan:
    """The jobs that a run may start.

    Every run has a new folder. So Snakemake finds no marker of a pending stage, whatever its own
    ideas of staleness, and no lock or half-written file of a run that was killed.
    """

    folder: str
    scale: str
    requests: dict[str, Request]  # by stage

    def order(self, stage: str) -> str:
        return f"{self.folder}/{stage}.order"

    def outcome(self, stage: str) -> str:
        return f"{self.folder}/{stage}.outcome"

    def recorded(self, stage: str) -> str:
        return f"{self.folder}/{stage}.recorded"
