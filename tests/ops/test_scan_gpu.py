"""The Triton scan against the float64 reference: under Triton's interpreter, and on a GPU."""

import os
import subprocess
import sys
from unittest import mock

import pytest
import torch

from quietscan.ops.agreement import relative_error
from tests.ops.scan_cases import CASES, Case, assert_matches_reference, results

pytest.importorskip("triton")

from quietscan.ops.scan import gpu

QUICK = list(CASES)[:5]
IMAGES = {
    "long": Case(length=65536, width=8, size=16, shift=-7.0),
    "long in reverse by columns": Case(length=9000, width=40, reverse=True, columns=90, shift=-7.0),
    "batch": Case(batch=8, length=512, width=64, size=16, types=(torch.bfloat16,) * 5),
    "wide": Case(length=1024, width=768, size=16, layout="dense"),
    "channel scan": Case(length=96, width=65536, size=4, layout="steps innermost"),
    "many groups": Case(length=20, groups=70000, width=1, layout="expanded"),
}


def carry_in_several_tiles(device):
    with mock.patch.multiple(gpu, CARRY_ROWS=2, CARRY_TILE=8):
        for reverse in (False, True):
            case = Case(batch=2, length=70, reverse=reverse, shift=-4.0)
            assert_matches_reference(gpu.scan, case, device)


def operator_registration(device):
    case = Case(length=18, size=1, layout="steps innermost")
    values = [v.requires_grad_() for v in case.draw(device)[0]]
    torch.library.opcheck(torch.ops.quietscan.triton_scan, (*values, *case.options))


def inputs_are_not_copied(device):
    case = Case(length=3, size=1, layout="expanded")
    values, d_out = case.draw(device)
    with mock.patch.object(gpu.kernels, "backward") as kernel:
        results(gpu.scan, values, d_out, case.options)
    arguments = kernel.__getitem__.return_value.call_args.args
    for given, (tensor, *strides) in zip(values, arguments, strict=False):
        assert (tensor.data_ptr(), *strides) == (given.data_ptr(), *given.stride())


def operator_equals_the_direct_call(device):
    case = Case(length=18, size=1, types=(torch.bfloat16,) * 5)
    values, d_out = case.draw(device)
    direct = results(gpu.scan, values, d_out, case.options)
    with mock.patch("torch.compiler.is_compiling", return_value=True):
        dispatched = results(gpu.scan, values, d_out, case.options)
    assert all(torch.equal(value, dispatched[name]) for name, value in direct.items())
    with torch.no_grad():
        assert torch.equal(gpu.scan(*values, *case.options, want_last=False)[0], direct["y"])


CHECKS = {
    f.__name__: f
    for f in (
        carry_in_several_tiles,
        operator_registration,
        inputs_are_not_copied,
        operator_equals_the_direct_call,
    )
}


def check(name, device):
    if name in CHECKS:
        CHECKS[name](device)
    elif name in CASES:
        assert_matches_reference(gpu.scan, CASES[name], device)
    else:  # The rounding of each decay adds up over the thousands of steps that a state lasts.
        assert_matches_reference(gpu.scan, IMAGES[name], device, floor=2e-4)


@pytest.mark.parametrize(
    "names",
    [
        pytest.param(QUICK, id="quick"),
        pytest.param([n for n in CASES if n not in QUICK], id="rest", marks=pytest.mark.slow),
        pytest.param(list(CHECKS), id="checks", marks=pytest.mark.slow),
    ],
)
def test_under_the_interpreter(names, pytestconfig):
    # Triton reads the variable when it is imported, so this needs a process of its own.
    done = subprocess.run(
        [sys.executable, "-m", "tests.ops.test_scan_gpu", *names],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines() == names


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*CASES, *IMAGES, *CHECKS])
def test_on_a_gpu(name):
    check(name, "cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("name", IMAGES)
def test_results_repeat_exactly(name):
    arguments = gpu.scan, *IMAGES[name].draw("cuda"), IMAGES[name].options
    first = results(*arguments)
    for _ in range(5):
        assert all(torch.equal(value, first[key]) for key, value in results(*arguments).items())


@pytest.mark.gpu
def test_offsets_beyond_32_bits():
    case = Case(length=40, layout="dense", types=(torch.float16,) * 5)
    values, d_out = case.draw("cuda")
    expected = results(gpu.scan, values, d_out, case.options)
    storage = torch.empty(1, case.length, 2**26, dtype=torch.float16, device="cuda")
    values[0] = storage[..., : case.width].copy_(values[0])
    for name, value in results(gpu.scan, values, d_out, case.options).items():
        assert relative_error(value, expected[name]) < 2e-3, name


def mend_the_interpreter():
    """Older ones count a loop with int() of a one-element array, which NumPy 2.4 refuses."""
    from triton.runtime import interpreter

    patch = interpreter._patch_lang_tensor

    def mended(tensor, *others):
        patch(tensor, *others)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    interpreter._patch_lang_tensor = mended


if __name__ == "__main__":
    mend_the_interpreter()
    for name in sys.argv[1:]:
        print(name, flush=True)
        check(name, "cpu")
