"""What the three papers hold."""

# Each study's numbers of tables and figures.
PAPERS = {"denomamba": (7, 5), "ps3t": (10, 8), "ossmdnet": (5, 9)}


def files_of(study):
    """The study's references, tables and figures, with the task-based pair that is our own."""
    tables, figures = ([*range(1, n + 1), *["-quality"] * (study == "ps3t")] for n in PAPERS[study])
    names = {f"table{n}.{end}" for n in tables for end in ("csv", "md", "tex")}
    return {*names, "references.bib"} | {
        f"figure{n}.{end}" for n in figures for end in ("png", "pdf")
    }
