"""Measure how a study's methods serve one task."""

from quietscan.files import write_json
from quietscan.ops.compute import computing
from quietscan.pipeline import params, stage
from quietscan.pipeline.recipes import read_hardware
from quietscan.pipeline.studies import open_task, setup_of
from quietscan.pipeline.task_digest import task_digest


def main(name: str) -> None:
    setup = setup_of(params.layout(), params.read(f"tasks.{name}.study", str))
    layout = setup.layout
    task, settings = open_task(name, layout.scale)
    folder = layout.scored("tasks", name)
    folder.mkdir(parents=True, exist_ok=True)
    with computing(read_hardware(layout.scale)) as compute:
        write_json(layout.task(name), task.measure(setup, settings, compute.device).model_dump())
    # The study's tables show its inputs too, and depend on them through this file.
    write_json(folder / "digest.json", task_digest(layout, name))


if __name__ == "__main__":
    stage.run(main)
