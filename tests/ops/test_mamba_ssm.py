"""The mamba-ssm adapter, on that package's own Python wrapper and reference function.

They come from the installed package, or from the source archive that MAMBA_SSM_SDIST names.

To fetch that archive without compiling anything:

    MAMBA_SKIP_CUDA_BUILD=TRUE pip download --no-deps --no-build-isolation mamba-ssm==2.3.2.post1
"""

import importlib.util
import os
import sys
import tarfile
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import pytest
import torch

from quietscan import selective_scan
from quietscan.errors import QuietscanError
from quietscan.ops.agreement import relative_error
from quietscan.ops.scan import mamba_ssm as adapter
from tests.ops.scan_cases import CASES, LIMITS, Case, assert_matches_reference

INTERFACE = "mamba_ssm.ops.selective_scan_interface"


@pytest.fixture(scope="module")
def source():
    file = "ops/selective_scan_interface.py"
    if sdist := os.environ.get("MAMBA_SSM_SDIST"):
        with tarfile.open(sdist) as archive:
            (name,) = (n for n in archive.getnames() if n.endswith(f"mamba_ssm/{file}"))
            return archive.extractfile(name).read()
    if spec := importlib.util.find_spec("mamba_ssm"):
        return (Path(spec.origin).parent / file).read_bytes()
    pytest.skip("mamba-ssm is not installed and MAMBA_SSM_SDIST is not set")


def extension(reference):
    """Stands in for the compiled module: accepts what it accepts, and computes with `reference`."""

    def fwd(u, delta, A, B, C, D, z, bias, softplus):
        batch, channels, length = u.shape
        assert u.dtype in LIMITS and channels <= adapter.MAX_CHANNELS
        assert A.dtype == torch.float32 and A.shape[0] == channels and A.shape[1] <= 256
        assert B.shape == C.shape == (batch, B.shape[1], A.shape[1], length)
        for x in (u, delta, B, C, z):
            assert x is None or (x.dtype == u.dtype and (x.stride(-1) == 1 or length == 1))
        for x in (D, bias):
            assert x is None or (x.dtype == torch.float32 and (x.stride() == (1,) or channels == 1))
        y, last = reference(u, delta, A, B, C, D, z, bias, softplus, True)
        chunks = torch.stack([torch.zeros_like(last), last], -1).flatten(2)[:, :, None]
        return [y, chunks] if z is None else [torch.zeros_like(y), chunks, y]

    def bwd(u, delta, A, B, C, D, z, bias, d_out, chunks, out, d_z, softplus, recompute):
        assert d_out.dtype == u.dtype
        values = [
            None if x is None else x.detach().requires_grad_()
            for x in (u, delta, A, B, C, D, z, bias)
        ]
        with torch.enable_grad():
            reference(*values, softplus).backward(d_out)
        *first, d_z, d_bias = (None if x is None else x.grad for x in values)
        return [*first, d_bias] if z is None else [*first, d_bias, d_z]

    return SimpleNamespace(fwd=fwd, bwd=bwd)


@pytest.fixture
def upstream(source, monkeypatch):
    """mamba-ssm's interface module, importable without its compiled parts."""
    importlib.import_module("einops")
    for name in ("mamba_ssm.utils.torch", "mamba_ssm.ops.triton.layer_norm", "selective_scan_cuda"):
        monkeypatch.setitem(sys.modules, name, mock.Mock())
    module = ModuleType(INTERFACE)
    exec(source, module.__dict__)
    module.selective_scan_cuda = extension(module.selective_scan_ref)
    monkeypatch.setitem(sys.modules, INTERFACE, module)
    return module


def floor(case):
    """mamba-ssm rounds some intermediate values to the inputs' type."""
    return 4 * LIMITS[case.types[0]]


@pytest.mark.parametrize("name", CASES)
def test_adapter_matches_the_reference(name, upstream):
    assert_matches_reference(adapter.scan, CASES[name], floor=floor(CASES[name]))


@pytest.mark.parametrize(("groups", "width"), [(1, 9), (2, 5), (5, 2), (2, 4)])
def test_more_channels_than_one_launch_takes(groups, width, upstream, monkeypatch):
    monkeypatch.setattr(adapter, "MAX_CHANNELS", 4)
    assert_matches_reference(adapter.scan, Case(batch=2, length=6, groups=groups, width=width))


@pytest.mark.parametrize("B", [(6, 4), (2, 4, 9), (2, 3, 4, 9)])
@pytest.mark.parametrize("C", [(6, 4), (2, 4, 9), (2, 3, 4, 9)])
def test_public_scan_means_what_mamba_ssm_means(B, C, upstream):
    generator = torch.Generator().manual_seed(0)
    shapes = (2, 6, 9), (2, 6, 9), (6, 4), B, C, (6,), (2, 6, 9), (6,)
    values = [torch.randn(shape, generator=generator) for shape in shapes]
    values[2] = -values[2].exp()
    ours = selective_scan(*(v.double() for v in values), True, True)
    for got, expected in zip(ours, upstream.selective_scan_ref(*values, True, True), strict=True):
        assert relative_error(got, expected) < 1e-5


def test_too_large_a_state_is_refused(upstream):
    case = Case(length=2, size=257)
    with pytest.raises(QuietscanError, match="at most 256, not 257"):
        adapter.scan(*case.draw()[0], *case.options)


@pytest.mark.parametrize("error", ["ModuleNotFoundError", "OSError", "RuntimeError"])
def test_a_failed_import_is_one_clear_line(error, tmp_path, monkeypatch):
    (tmp_path / "mamba_ssm.py").write_text(f"raise {error}('undefined symbol\\nand more')")
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.split(".")[0] == "mamba_ssm"]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(QuietscanError, match=rf"^[^\n]*\({error}: undefined symbol\).*'auto'$"):
        adapter.scan(*Case().draw()[0], *Case().options)


@pytest.mark.parametrize(
    ("extension", "reason"),
    [
        (None, "No module named 'selective_scan_cuda'"),
        ("raise ImportError('undefined symbol: _ZN3c104cuda9SetDeviceEi')", "undefined symbol"),
    ],
)
def test_a_package_that_imports_without_its_kernel_is_refused(
    extension, reason, tmp_path, monkeypatch
):
    module = ModuleType(INTERFACE)
    module.selective_scan_cuda, module.selective_scan_fn = None, mock.Mock()
    monkeypatch.setitem(sys.modules, INTERFACE, module)
    monkeypatch.delitem(sys.modules, "selective_scan_cuda", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    if extension:
        (tmp_path / "selective_scan_cuda.py").write_text(extension)
    with pytest.raises(QuietscanError, match=f"{reason}.*with its CUDA kernel"):
        adapter.kernel()


# The CUDA kernel finds the decayed state by subtraction, which leaves only noise where it is zero.
ON_GPU = {name: case for name, case in CASES.items() if name not in ("all ones", "huge steps")}
ON_GPU["channel scan"] = Case(length=8, width=65536, layout="steps innermost")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ON_GPU)
def test_adapter_on_a_gpu(name):
    try:
        adapter.kernel()
    except QuietscanError as error:
        pytest.skip(str(error))
    assert_matches_reference(adapter.scan, ON_GPU[name], "cuda", max(floor(ON_GPU[name]), 2e-3))
