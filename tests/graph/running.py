"""Running the graph in a copy of the project, and seeing what it did."""

import re

from tests.workspace import run

ENGINES = {"dvc": ("dvc", "repro"), "snakemake": ("snakemake", "-c2")}


def stages_in(output):
    """The stages whose commands DVC ran."""
    return set(re.findall(r"^Running stage '(.+)':", output, re.MULTILINE))


def repro(project, *targets):
    return stages_in(run(project, "dvc", "repro", *targets).stdout)


def kinds(stages):
    return {stage.partition("@")[0] for stage in stages}


def contents(project, pattern):
    return {f.relative_to(project): f.read_bytes() for f in project.glob(pattern)}


def append(file, text):
    file.write_text(file.read_text() + text)


def commit_all(project):
    (project / ".dvc" / "config.local").unlink(missing_ok=True)
    run(project, "git", "init", "-q")
    run(project, "git", "add", "-A")
    run(project, "git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-qm", "a")
