from quietscan.models import model_file, model_names
from quietscan.pipeline.tracing import SOURCE, closure, objective_file


def names(*files):
    return {
        f.relative_to(SOURCE / "quietscan").as_posix()
        for f in closure(*files)
        if SOURCE in f.parents
    }


def test_every_way_of_importing_is_followed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import quietscan.seeds\nimport quietscan\nfrom quietscan import selective_scan, files\n"
        "def later():\n    from quietscan.progress import progress\n    quietscan.FanBeam\n"
    )
    found = names(script)
    assert {"seeds.py", "files.py", "progress.py", "physics/fanbeam.py"} <= found
    assert {"ops/scan/cpu_kernels.py", "ops/simd.py", "ops/projector/cpu.py"} <= found
    assert "layout.py" not in found


def test_no_model_needs_another_model_or_a_report():
    for model in model_names():
        found = names(model_file(model), objective_file(model))
        assert found & {f"models/{other}.py" for other in model_names()} == {f"models/{model}.py"}
        assert not any(name.startswith("report/") for name in found)
    assert "ops/scan/cpu.py" not in names(model_file("redcnn"))
    assert objective_file("wgan").name == "wgan.py"


def test_only_the_registries_import_by_name():
    """Tracing reads import statements, so it would miss any other import by name."""
    package = SOURCE / "quietscan"
    dynamic = {
        f.relative_to(package).as_posix()
        for f in package.rglob("*.py")
        if "import_module" in f.read_text()
    }
    assert dynamic == {"__init__.py", "models/registry.py", "training/trainer.py"}


def test_a_package_imports_only_from_those_above_it():
    order = ["ops", "physics", "data", "models", "evaluation", "training", "report", "auditing"]
    for rank, package in enumerate(order):
        found = names(*(SOURCE / "quietscan" / package).rglob("*.py"))
        assert not {name.split("/")[0] for name in found} & set(order[rank + 1 :]), package
