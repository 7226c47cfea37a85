"""What a study is told of params.yaml. It draws nothing, so that tasks can import it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from quietscan.data.layout import Layout

Entries = Mapping[str, Mapping[str, Any]]


def at(tree: Any, key: str) -> Any:
    """The value at a dotted key, or None."""
    for part in key.split("."):
        tree = tree.get(part) if isinstance(tree, Mapping) else None
    return tree


@dataclass(frozen=True)
class Setup:
    """The study's own entries, by the name of their files, and the `document` that holds them.

    `setup_of` and `open_study` give another study's setup, and that study, by its name. In a report
    that is made before the graph's end, `filters` and `runs` hold only the finished ones, and
    `unfinished` says why each other method, task, table or figure is missing.
    """

    layout: Layout
    paper_scale: bool  # the scale is `paper`, or extends it
    sets: Entries
    filters: Entries
    runs: Entries
    tasks: Entries
    document: Mapping[str, Any]
    setup_of: Callable[[str], "Setup"]
    open_study: Callable[[str], Any]
    unfinished: Mapping[str, str]

    @property
    def external(self) -> Mapping[str, Any]:
        """The settings of the external test set, if it is this study's."""
        settings = self.value("external") or {}
        return settings if settings.get("study") == self.layout.study else {}

    def value(self, key: str) -> Any:
        """The value at a dotted key, in which `<scale>` stands for the scale's name, or None."""
        return at(self.document, key.replace("<scale>", self.layout.scale))

    def network_arguments(self, model: str) -> dict[str, Any]:
        """What the study's section of the scale gives that model."""
        return self.value(f"scales.<scale>.{self.layout.study}.models.{model}.network") or {}
