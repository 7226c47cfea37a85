import pytest

from quietscan.errors import QuietscanError
from quietscan.pipeline.cluster.plan import Step
from quietscan.pipeline.cluster.resources import NEEDS_FILE, SITE_FILE, Resources
from quietscan.pipeline.params import FILE as PARAMS_FILE
from tests.cluster.toy import edit

NEEDS = """\
smoke:
  default: {memory_gb: 0.5, minutes: 1, threads: 1}
  train: {memory_gb: 50, minutes: 1000}
  train@big: {memory_gb: 60, minutes: 3}
"""


@pytest.fixture(autouse=True)
def table(inside):
    NEEDS_FILE.write_text(NEEDS)


def request_for(name, gpu=False, hours=None):
    step = Step(name, pending=True, after=[], local=False, gpu=gpu)
    return Resources().request(step, hours or {})


def test_a_stage_takes_its_own_row_then_its_kinds_then_the_default():
    edit(PARAMS_FILE, "threads: 1, device: cpu", "threads: 6, device: cpu")
    requests = map(request_for, ["train@big", "train@small", "unheard-of@x"])
    assert [(r.memory_mb, r.threads) for r in requests] == [(61440, 6), (51200, 6), (512, 1)]


def test_time_is_the_plans_with_a_margin_unless_the_stage_has_its_own_row():
    hours = {"train@small": 0.5, "train@big": 0.5, "train@long": 100}
    minutes = [request_for(name, hours=hours).minutes for name in [*hours, "train@unplanned"]]
    assert minutes == [150, 3, 2880, 1000]


def test_requests_double_up_to_the_sites_limits():
    request = request_for("train@x")
    memory = [(request.double_memory(), request.memory_mb) for _ in range(3)]
    assert memory == [(True, 102400), (True, 131072), (False, 131072)]
    time = [(request.double_time(), request.minutes) for _ in range(3)]
    assert time == [(True, 2000), (True, 2880), (False, 2880)]


@pytest.mark.parametrize(
    "device, gpu_stage, gets_one",
    [("cpu", True, False), ("cuda", True, True), ("auto", True, True), ("cuda", False, False)],
)
def test_only_gpu_stages_on_a_gpu_scale_ask_for_one(device, gpu_stage, gets_one):
    edit(PARAMS_FILE, "device: cpu", f"device: {device}")
    edit(SITE_FILE, "\nresources:\n  slurm_partition:", "\nresources:\n  slurm_partition: all")
    edit(SITE_FILE, "gpu_model:", "gpu_model: a100")
    expected = {"gpu": 1, "gpu_model": "a100"} if gets_one else {}
    assert request_for("train", gpu_stage).other == {"slurm_partition": "all"} | expected


@pytest.mark.parametrize(
    "file, old, new, message",
    [
        (PARAMS_FILE, "scale: smoke", "scale: smok", "did you mean 'smoke'"),
        (PARAMS_FILE, "threads: 1", "threads: 0", "scales.smoke.threads"),
        (NEEDS_FILE, "smoke:", "paper:", "resources.yaml: scale 'smoke' needs"),
        (NEEDS_FILE, "default:", "other:", "a `default` row"),
        (NEEDS_FILE, "minutes: 3", "minute: 3", "train@big: unknown key 'minute'"),
        (SITE_FILE, "setup:", "setup: [", "site.yaml is not valid YAML"),
        (SITE_FILE, "gpu_model:", "gpu_model: a100\n  gres: gpu:1", "name the model in gres"),
    ],
)
def test_a_mistake_is_named_in_one_line(file, old, new, message):
    edit(file, old, new)
    with pytest.raises(QuietscanError, match=message) as raised:
        Resources()
    assert "\n" not in str(raised.value)
