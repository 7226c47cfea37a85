import pytest

from tests.graph.running import contents, repro
from tests.report.new_study import add_study
from tests.workspace import run

pytestmark = pytest.mark.slow


def test_a_fourth_study_is_on_the_page_and_retrains_no_other_run(project):
    before = contents(project, "runs/smoke/*/*/*.safetensors")
    add_study(project)
    ran = repro(project)
    costly = ("train", "evaluate", "filter", "task", "simulate", "prepare", "project", "photos")
    assert {stage for stage in ran if stage.partition("@")[0] in costly} == {
        *(
            "simulate@main-50",
            "filter@input-50-percent",
            "train@redcnn-half",
            "evaluate@redcnn-half",
        )
    }
    assert before and before.items() < contents(project, "runs/smoke/*/*/*.safetensors").items()
    page = (project / "reports/smoke/index.html").read_text("utf-8")
    for shown in ("Table 1: Denoising at half dose", 'src="halfdose/figure1.png"', "RED-CNN gains"):
        assert shown in page
    assert "passed" in run(project, "quietscan", "audit").stdout
