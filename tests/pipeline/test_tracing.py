import ast
import re

import pytest

from quietscan.models import model_file, model_names
from quietscan.pipeline.tracing import PACKAGE, Tracer, imported, objective_file
from tests.workspace import ROOT

LAYERS = "ops physics models io data training evaluation report studies pipeline cli".split()  # noqa: SIM905
HELPERS = {"arguments", "errors", "files", "progress", "seeds"}
MODULES = sorted(PACKAGE.rglob("*.py"))
TRACER = Tracer()


def names(*files):
    found = TRACER.closure(*files)
    return {f.relative_to(PACKAGE).as_posix() for f in found if PACKAGE in f.parents}


def test_every_way_of_importing_is_followed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import quietscan.seeds\nimport quietscan\nfrom quietscan import selective_scan, errors\n"
        "def later():\n    from quietscan.data.sources import parts\n    quietscan.FanBeam\n"
    )
    found = names(script)
    assert {"seeds.py", "data/sources/ldct.csv", "physics/fanbeam.py"} <= found
    assert {"ops/scan/cpu_kernels.py", "ops/simd.py", "ops/projector/cpu.py"} <= found
    assert not {"errors.py", "physics/dose.py"} & found


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("x = 1", "x = (\n    1  # why\n)", False),
        ('"""Doc."""', '"""Better."""', False),
        ('"too small"', 'f"{x} is too small"', False),
        ('log.warning("a")', 'log.warning("b %s", x)', False),
        ("x = 1", "x = 2", True),
        ("x = 1", "x = 1.0", True),
        ('return "b"', 'return f"b{x:.2}"', True),
        ("x < 0", "x <= 0", True),
        ("ValueError", "KeyError", True),
        ('return "b"', 'return "c"', True),
    ],
)
def test_a_hash_follows_what_the_code_does_and_not_its_words(tmp_path, old, new, counts):
    text = """x = 1
def f():
    \"\"\"Doc.\"\"\"
    if x < 0:
        raise ValueError("too small")
    log.warning("a")
    return "b"
"""
    hashes = []
    for version in (text, text.replace(old, new)):
        (tmp_path / "a.py").write_text(version)
        hashes.append(Tracer().code(tmp_path / "a.py"))
    assert old in text and (hashes[0] != hashes[1]) == counts


def test_no_model_needs_another_model():
    for model in model_names():
        found = names(model_file(model), objective_file(model))
        assert found & {f"models/{other}.py" for other in model_names()} == {f"models/{model}.py"}
    assert "ops/scan/cpu.py" not in names(model_file("redcnn"))
    assert objective_file("wgan").name == "wgan.py"


def having(pattern):
    return {f.relative_to(PACKAGE).as_posix() for f in MODULES if re.search(pattern, f.read_text())}


def test_only_the_registries_import_by_name():
    """Tracing reads import statements, so it would miss any other import by name."""
    registries = {"models/registry.py", "training/trainer.py", "pipeline/studies.py"}
    assert having("import_module") == {"__init__.py", *registries}


def test_dvcs_private_interface_is_used_in_one_file():
    assert having(r"(?m)^ *(from|import) dvc(?!\.api\b)") == {"pipeline/dvc_internals.py"}


def test_a_package_imports_only_from_those_above_it():
    for file in MODULES:
        own = file.relative_to(PACKAGE).parts[0]
        if not own.startswith("__"):
            above = (
                LAYERS[: LAYERS.index(own) + 1] if own.removesuffix(".py") not in HELPERS else []
            )
            used = {n.split(".")[1] for n in imported(file) if n.startswith("quietscan.")}
            assert used <= {*above, *HELPERS, "HOMES"}, file


def test_no_code_outside_a_studys_folder_names_it():
    """A network may have its paper's name, so the networks and their objectives are let off."""
    studies = {file.parent.name for file in PACKAGE.glob("studies/*/study.py")}
    assert len(studies) >= 3
    for file in (*MODULES, *(ROOT / "stages").glob("*.py")):
        if not {"models", "objectives", "studies"} & set(file.relative_to(ROOT).parts):
            nodes = ast.walk(ast.parse(file.read_bytes()))
            texts = [
                n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)
            ]
            words = {
                word for text in (*texts, *imported(file)) for word in re.findall(r"\w+", text)
            }
            assert not words & studies, file
