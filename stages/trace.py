"""Write each stage's job, after putting the finished trainings where DVC cannot delete them."""

from quietscan.pipeline import params, stage
from quietscan.pipeline.jobs import write_jobs
from quietscan.pipeline.trainings import adopt_trainings


def main() -> None:
    adopt_trainings(params.layout())
    write_jobs(params.layout())


if __name__ == "__main__":
    stage.run(main, traced=False)
