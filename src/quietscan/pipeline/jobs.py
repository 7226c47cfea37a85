"""What training or evaluating one run depends on, gathered from params.yaml into one file each.

DVC parses params.yaml again for every stage that lists a parameter, and copies the values into
dvc.lock, which it rewrites after every stage. With these files it does neither for the runs.
"""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, PositiveInt

from quietscan.files import write_json
from quietscan.ops.hardware import Hardware
from quietscan.pipeline import params, studies
from quietscan.pipeline.recipes import read_hardware, read_recipe
from quietscan.training.settings import Recipe, Run


class Job(BaseModel, frozen=True):
    """`seeds` has one for each repeat, and `code` the hashes of the files that the job imports."""

    seeds: list[int]
    hardware: Hardware
    code: dict[str, str]

    @property
    def short_code(self) -> dict[str, str]:
        """Enough of each hash to tell which files changed."""
        return {file: digest[:12] for file, digest in self.code.items()}

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump())


class Training(Job, frozen=True):
    recipe: Recipe


class Evaluation(Job, frozen=True):
    run: Run


def read_jobs(
    study: str, name: str, scale: str, training: dict[str, str], evaluation: dict[str, str]
) -> tuple[Training, Evaluation]:
    """The run's two jobs, given the hashes of each one's code."""
    recipe = read_recipe(name, scale, study)
    seeds = [recipe.seed + repeat for repeat in range(params.read("repeats", PositiveInt, 1))]
    shared: dict[str, Any] = {"seeds": seeds, "hardware": read_hardware(scale)}
    run = params.read(studies.key(study, f"runs.{name}"), Run)
    return (
        Training(recipe=recipe, code=training, **shared),
        Evaluation(run=run, code=evaluation, **shared),
    )
