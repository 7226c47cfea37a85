"""The studies that params.yaml lists."""

from typing import Any

from quietscan.pipeline import params


def key(study: str, name: str) -> Any:
    return params.entries(name, study)
