"""Download the published set of one cohort or domain, or unpack the user's archives."""

from quietscan.files import write_json
from quietscan.pipeline import params, stage
from quietscan.pipeline.data_sets import wanted
from quietscan.pipeline.providing import provide


def main(target: str) -> None:
    layout = params.layout()
    needs = wanted(layout, target)
    if any(need.missing for need in needs):
        from quietscan.pipeline.plan.disk import require_room  # spared where nothing is downloaded

        require_room(layout, target)
    write_json(layout.data / "fetched" / target / "receipts.json", provide(needs, target))


if __name__ == "__main__":
    stage.run(main)
