"""Train one run with each seed that is not finished, resuming if it was interrupted."""

import logging
from pathlib import Path
from typing import Any

from quietscan.data.opening import open_stack
from quietscan.data.stack import MANIFEST
from quietscan.data.training_noise import training_noise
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


def train(trainer: Trainer, checkpoint: Checkpoint, weights: Path) -> dict[str, Any]:
    """Write one seed's weights and curve, and return its facts."""
    end = trainer.fit(checkpoint)
    curve = [{name: float(f"{v:.7g}") for name, v in point.items()} for point in end.curve]
    curve = [point | {"step": int(point["step"])} for point in curve]
    write_csv(weights.with_name("curve.csv"), trainer.columns, curve)
    noise = {"noise_hu": training_noise(trainer.sampler.stack)}
    trainer.model.card = trainer.model.card.model_copy(update=noise)
    save_model(trainer.model, weights)
    own = {"weights": digest(weights), "seconds": round(end.seconds, 1), "curve": curve}
    return own | trainer.facts()


def main(run: str) -> None:
    layout = params.layout(read_run(run).study)
    job, first = load_job(layout, f"train@{run}"), read_recipe(run, layout.scale)
    sets = {f"{s}/{first.data}": layout.pairs(s, first.data) for s in ("train", "val")}
    pairs, held_out = (open_stack(folder, first.sigma) for folder in sets.values())
    data, machine = digest(*sets.values()), environment()
    trainings.note_start(layout, run, job)
    with computing(read_hardware(layout.scale)) as compute:
        inputs = {name: str(value) for name, value in job.params.items() if name != "seeds"}
        inputs |= job.code | {"images": data, "device": compute.device.type}
        for repeat, seed in enumerate(job.params["seeds"]):
            recipe, folder = first.model_copy(update={"seed": seed}), layout.run(run, repeat)
            key = key_of(identity := inputs | {"seed": str(seed)})
            checkpoint = Checkpoint(trainings.checkpoint_file(layout, run, repeat, key), identity)
            finished = trainings.finished_seed(folder, key)
            if finished.discard_if_forced():
                checkpoint.discard()
            with finished.making() as needed:
                if not needed:
                    log.warning("%s, seed %d: this recipe is trained already", run, seed)
                    continue
                trainer = Trainer(recipe, pairs, held_out, compute.device)
                facts = train(trainer, checkpoint, layout.weights(run, repeat)) | {"key": key}
                write_json(folder / trainings.SEED_FACTS, machine | compute.facts() | facts)
            if not recipe.schedule.extendable:
                checkpoint.path.unlink(missing_ok=True)
    about = {"parameters": first.model_dump(), "images": len(pairs), "data": data}
    about |= {"manifests": {name: digest(folder / MANIFEST) for name, folder in sets.items()}}
    trainings.write_run_facts(layout, run, job, about)


if __name__ == "__main__":
    stage.run(main)
