"""What params.yaml says about the external test set."""

from pydantic import PositiveInt

from quietscan.arguments import Settings
from quietscan.pipeline import params


class External(Settings):
    """The patients of `cohort` who have a real scan at the dose of the set `beside`.

    That set is made from the cohort `apart_from`. Each patient gives up to `slices`.
    """

    study: str
    beside: str
    apart_from: str
    cohort: str
    slices: PositiveInt
    runs: list[str]


def read_external() -> External:
    return params.read("external", External)
