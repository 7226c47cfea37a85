"""Train one run with each seed and fold that is not finished, resuming if it was interrupted."""

import logging
from pathlib import Path
from typing import Any

from quietscan.data.folds import fold_digest, folds_of, in_fold
from quietscan.data.layout import Layout
from quietscan.data.opening import open_stack
from quietscan.data.stack import MANIFEST
from quietscan.data.training_noise import training_noise
from quietscan.files import digest, write_csv, write_json
from quietscan.models.weights import save_model
from quietscan.ops.compute import Compute, computing
from quietscan.pipeline import params, stage, trainings
from quietscan.pipeline.finished import key_of
from quietscan.pipeline.jobs import Job, load_job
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


def train_fold(layout: Layout, run: str, job: Job, fold: int, compute: Compute) -> dict[str, Any]:
    """Train each seed, and return what they were trained on."""
    first, machine = read_recipe(run, layout.scale), environment()
    sets = [in_fold(layout.pairs(split, first.data), fold) for split in ("train", "val")]
    pairs, held_out = (open_stack(folder, first.sigma) for folder in sets)
    inputs = {name: str(value) for name, value in job.without_seeds.items()}
    inputs |= job.code | {"images": fold_digest(*sets), "device": compute.device.type}
    for repeat, seed in enumerate(job.params["seeds"]):
        recipe, weights = first.model_copy(update={"seed": seed}), layout.weights(run, repeat, fold)
        key = key_of(identity := inputs | {"seed": str(seed)})
        checkpoint = Checkpoint(trainings.checkpoint_file(layout, run, repeat, fold, key), identity)
        finished = trainings.finished_seed(weights.parent, key)
        if finished.discard_if_forced():
            checkpoint.discard()
        with finished.making() as needed:
            if not needed:
                log.warning("%s, seed %d: this recipe is trained already", run, seed)
                continue
            trainer = Trainer(recipe, pairs, held_out, compute.device)
            facts = train(trainer, checkpoint, weights) | {"key": key}
            write_json(weights.with_name(trainings.SEED_FACTS), machine | compute.facts() | facts)
        if not recipe.schedule.extendable:
            checkpoint.path.unlink(missing_ok=True)
    manifests = {f.relative_to(layout.pairs()).as_posix(): digest(f / MANIFEST) for f in sets}
    return {"images": len(pairs), "data": inputs["images"], "manifests": manifests}


def main(run: str) -> None:
    layout = params.layout(read_run(run).study)
    job, recipe = load_job(layout, f"train@{run}"), read_recipe(run, layout.scale)
    trainings.note_start(layout, run, job)
    with computing(read_hardware(layout.scale)) as compute:
        folds = folds_of(layout.pairs("train", recipe.data))
        data = [train_fold(layout, run, job, fold, compute) for fold in folds]
    trainings.write_run_facts(layout, run, job, recipe, data)


if __name__ == "__main__":
    stage.run(main)
