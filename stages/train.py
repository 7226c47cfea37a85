"""Train one run with each seed that is not finished, resuming if it was interrupted."""

import logging

from quietscan.data.opening import open_stack
from quietscan.data.stack import MANIFEST
from quietscan.files import digest, write_csv, write_json
from quietscan.models.weights import save_model
from quietscan.ops.compute import computing
from quietscan.pipeline import params, stage, trainings
from quietscan.pipeline.finished import key_of
from quietscan.pipeline.jobs import load_job
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.recipes import read_hardware, read_recipe, read_run
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.trainer import Trainer

log = logging.getLogger(__name__)


def main(run: str) -> None:
    layout = params.layout(read_run(run).study)
    job, first = load_job(layout, f"train@{run}"), read_recipe(run, layout.scale)
    sets = {f"{s}/{first.data}": layout.pairs(s, first.data) for s in ("train", "val")}
    train, val = (open_stack(folder, first.sigma) for folder in sets.values())
    data, seeds, each = digest(*sets.values()), job.params["seeds"], []
    trainings.note_start(layout, run, job)
    with computing(read_hardware(layout.scale)) as compute:
        inputs = {k: str(v) for k, v in job.params.items() if k != "seeds"} | job.code
        inputs |= {"images": data, "device": compute.device.type}
        for repeat, seed in enumerate(seeds):
            recipe, folder = first.model_copy(update={"seed": seed}), layout.run(run, repeat)
            identity = inputs | recipe.identity()
            key = key_of(identity)
            checkpoint = Checkpoint(trainings.checkpoint_file(layout, run, repeat, key), identity)
            each.append(finished := trainings.finished_seed(run, folder, key))
            if finished.discard_if_forced(job):
                checkpoint.path.unlink(missing_ok=True)
            with finished.making() as needed:
                if not needed:
                    log.warning("%s, seed %d: this recipe is trained already", run, seed)
                    continue
                trainer = Trainer(recipe, train, val, compute.device)
                end = trainer.fit(checkpoint)
                curve = [{k: float(f"{v:.7g}") for k, v in point.items()} for point in end.curve]
                curve = [point | {"step": int(point["step"])} for point in curve]
                write_csv(folder / "curve.csv", trainer.columns, curve)
                save_model(trainer.model, layout.weights(run, repeat))
                facts = {"key": key, "seconds": round(end.seconds, 1), "curve": curve}
                facts |= {"weights": digest(layout.weights(run, repeat))}
                write_json(folder / trainings.SEED_FACTS, environment() | compute.facts() | facts)
            if not recipe.schedule.extendable:
                checkpoint.path.unlink(missing_ok=True)
    about = {"parameters": first.model_dump(), "images": len(train), "data": data}
    about |= {"manifests": {name: digest(folder / MANIFEST) for name, folder in sets.items()}}
    about |= {"job": job.params, "code": job.code}
    write_json(
        layout.run(run) / trainings.RUN_FACTS, trainings.run_facts(layout, run, seeds) | about
    )
    for finished in each:
        finished.delivered()


if __name__ == "__main__":
    stage.run(main)
