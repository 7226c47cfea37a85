from pathlib import Path

from dvc.repo import Repo

from tests.graph.papers import PAPERS, files_of
from tests.workspace import ROOT, copy_project


def test_each_of_the_papers_tables_and_figures_is_committed_and_has_its_stage(tmp_path):
    assert [sum(counts) for counts in zip(*PAPERS.values(), strict=True)] == [22, 22]
    stages = Repo(str(copy_project(tmp_path, scale="demo"))).index.stages
    makers = {Path(out.def_path): stage.cmd.split() for stage in stages for out in stage.outs}
    for study in PAPERS:
        for file in (Path("reports/demo", study, name) for name in files_of(study)):
            _, script, argument, *_ = makers[file]
            kinds = ["tables"] if file.name.startswith("table") else ["figures", "diagrams"]
            assert (Path(script).stem, argument) in [(kind, study) for kind in kinds]
            assert not (ROOT / "reports/demo").exists() or (ROOT / file).stat().st_size
