"""Put a study's provenance, headline numbers, curves and split manifests beside its reports."""

from quietscan.pipeline import params, stage
from quietscan.pipeline.archive import archive


def main(study: str) -> None:
    archive(params.layout(study), params.methods(study))


if __name__ == "__main__":
    stage.run(main)
