from tests.graph.papers import PAPERS, files_of
from tests.workspace import ROOT


def test_each_of_the_papers_tables_and_figures_is_committed():
    assert [sum(counts) for counts in zip(*PAPERS.values(), strict=True)] == [22, 22]
    for study in PAPERS:
        files = list((ROOT / "reports/demo" / study).iterdir())
        assert {file.name for file in files if file.stat().st_size} == files_of(study)
