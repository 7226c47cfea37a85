"""Hash the files that each kind of stage imports, and write each run's jobs."""

import functools
from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.files import digest, write_json
from quietscan.models import model_file, model_names
from quietscan.pipeline import params, stage, studies
from quietscan.pipeline.jobs import read_jobs
from quietscan.pipeline.tracing import SOURCE, closure, objective_file
from quietscan.training.settings import Run

STAGES = Path("stages")


def main() -> None:
    layout = Layout(params.read("scale", str))

    @functools.cache
    def hashes(kind: str, *by_name: Path) -> dict[str, str]:
        script = STAGES / f"{kind}.py"
        modules = (file for file in closure(script, *by_name) if file != script)
        found = {file.relative_to(SOURCE).as_posix(): digest(file) for file in modules}
        if "quietscan/training/objectives/perceptual.py" in found:
            found["perceptual network"] = digest(layout.data / "perceptual")
        return found | {script.as_posix(): digest(script)}

    for kind in {script.stem for script in STAGES.glob("[a-z]*.py")} - {"quietscan"}:
        # A stage that loads networks by name may load any of them.
        loads = "quietscan/models/registry.py" in hashes(kind)
        write_json(
            layout.code(kind), hashes(kind, *map(model_file, model_names() if loads else []))
        )
    for study in studies.STUDIES:
        for name, run in params.read(studies.key(study, "runs"), dict[str, Run]).items():
            training = hashes("train", model_file(run.model), objective_file(run.model))
            evaluation = hashes("evaluate", model_file(run.model))
            jobs = read_jobs(study, name, layout.scale, training, evaluation)
            for kind, job in zip(("train", "evaluate"), jobs, strict=True):
                job.save(layout.of(study).job(name, kind))


if __name__ == "__main__":
    stage.run(main)
