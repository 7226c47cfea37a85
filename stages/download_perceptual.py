"""Fetch the pretrained VGG-19 of the perceptual losses, at the scales that name one."""

from quietscan.pipeline import params, stage
from quietscan.training.objectives.perceptual_files import download


def main() -> None:
    layout = params.layout()
    repository = params.read(f"scales.{layout.scale}.perceptual", str | None)
    download(repository, layout.data / "perceptual")


if __name__ == "__main__":
    stage.run(main, traced=False)
