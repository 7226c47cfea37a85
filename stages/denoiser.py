"""Train the CT denoiser that ships: `python stages/denoiser.py SCANS [RECIPE]`.

It is no part of the DVC graph, and resumes if it was interrupted. docs/model-card.md has more.
"""

from pathlib import Path

from ruamel.yaml import YAML

from quietscan.arguments import Settings, checked
from quietscan.data.fresh_noise import FreshNoise, Mixture
from quietscan.data.listed_slices import find_slices
from quietscan.files import combined_digest, write_csv
from quietscan.models import model_file
from quietscan.models.weights import SHIPPED, save_model
from quietscan.ops.compute import computing
from quietscan.ops.hardware import Hardware
from quietscan.pipeline import stage
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.settings import Recipe
from quietscan.training.trainer import Trainer

RECIPE = SHIPPED.with_name("recipe.yaml")
RUN = Path("runs", "denoiser")


class Plan(Settings):
    mixture: Mixture
    training: Recipe


def main(scans: str, recipe_file: str | Path = RECIPE) -> None:
    plan = checked(Plan, YAML(typ="safe").load(Path(recipe_file)), str(recipe_file))
    recipe, listing = plan.training, Path(recipe_file).with_name("slices.csv")
    with computing(Hardware(threads=1, device="auto", backend="auto")) as compute:
        train, val = (
            FreshNoise(find_slices(listing, Path(scans), split), plan.mixture, recipe.seed)
            for split in ("train", "val")
        )
        identity = recipe.identity() | {"mixture": plan.mixture.model_dump_json()}
        identity |= {"images": train.digest(), "code": combined_digest(model_file(recipe.model))}
        trainer = Trainer(recipe, train, val, compute.device)
        end = trainer.fit(Checkpoint(RUN / "checkpoint.safetensors", identity))
    write_csv(RUN / "curve.csv", trainer.columns, end.curve)
    # It has seen every pixel size, so no scan is to be resampled for it.
    trainer.model.card = trainer.model.card.model_copy(update={"pixel_mm": None})
    save_model(trainer.model.half(), RUN / "weights.safetensors")
    print(f"Trained for {end.step:,} steps: {RUN / 'weights.safetensors'}")


if __name__ == "__main__":
    stage.run(main, traced=False)
