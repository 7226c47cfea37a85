"""Write a comparison's table and figures, with the provenance of its rows."""

from quietscan.pipeline import params, stage
from quietscan.pipeline.comparing import archive_rows, open_comparison
from quietscan.report.comparisons.figures import figures
from quietscan.report.comparisons.table import build_table, empty_table
from quietscan.report.formats.files import write_table


def main(name: str) -> None:
    layout = params.layout()
    archive_rows(layout, name)
    folder, compared = layout.for_comparison(name).report, open_comparison(layout, name)
    folder.mkdir(parents=True, exist_ok=True)
    write_table(build_table(compared) if compared else empty_table(name, layout.scale), folder)
    drawn = dict(figures(compared) if compared else ())
    for figure, canvas in drawn.items():
        canvas.save(folder / figure)
    captions = (
        f"{figure}: {' '.join(canvas.caption.split())}\n" for figure, canvas in drawn.items()
    )
    (folder / "captions.txt").write_text("\n".join(captions), encoding="utf-8")
    print(f"Wrote {folder}.csv, .md and .tex, and the figures in {folder}.")


if __name__ == "__main__":
    stage.run(main)
