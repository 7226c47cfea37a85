"""Train one run with each of its seeds, resuming from a checkpoint if it was interrupted."""

from quietscan.data.layout import Layout
from quietscan.data.opening import open_stack
from quietscan.data.stack import MANIFEST
from quietscan.files import digest, write_csv, write_json
from quietscan.models.weights import save_model
from quietscan.ops.compute import computing
from quietscan.pipeline import params, stage
from quietscan.pipeline.jobs import Training
from quietscan.pipeline.provenance import environment
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.trainer import Trainer


def main(study: str, run: str) -> None:
    layout = Layout(params.read("scale", str), study=study)
    job = Training.load(layout.job(run, "train"))
    sets = {f"{s}/{job.recipe.data}": layout.pairs(s, job.recipe.data) for s in ("train", "val")}
    train, val = (open_stack(folder, job.recipe.sigma) for folder in sets.values())
    data, seeds = digest(*sets.values()), {}
    with computing(job.hardware) as compute:
        for repeat, seed in enumerate(job.seeds):
            recipe = job.recipe.model_copy(update={"seed": seed})
            trainer = Trainer(recipe, train, val, compute.device)
            inputs = recipe.identity() | job.code | {"pairs": data, "device": compute.device.type}
            end = trainer.fit(Checkpoint(layout.checkpoint(run, repeat), inputs))
            curve = [{name: float(f"{v:.7g}") for name, v in point.items()} for point in end.curve]
            curve = [point | {"step": int(point["step"])} for point in curve]
            write_csv(layout.run(run, repeat) / "curve.csv", trainer.columns, curve)
            save_model(trainer.model, layout.weights(run, repeat))
            weights = digest(layout.weights(run, repeat))
            seeds[str(seed)] = {
                "weights": weights,
                "seconds": round(end.seconds, 1),
                "curve": curve,
            }
    facts = {"parameters": job.recipe.model_dump(), "images": len(train), "data": data}
    facts |= {"manifests": {name: digest(folder / MANIFEST) for name, folder in sets.items()}}
    facts |= {"code": job.short_code, "seeds": seeds}
    write_json(layout.run(run) / "training.json", environment() | compute.facts() | facts)


if __name__ == "__main__":
    stage.run(main)
