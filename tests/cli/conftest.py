import pytest
import torch
import typer

from quietscan.cli import file_commands as commands
from quietscan.models.weights import Card, Denoiser, save_model


def store(path, model, last=None, shift=0.0, **card):
    """A network that starts as the identity, and with `shift` in its last bias adds that."""
    denoiser = Denoiser(Card(model=model, **card))
    if last:
        bias = denoiser.network.get_submodule(last).bias
        torch.nn.init.constant_(bias, shift / denoiser.card.scale)
    save_model(denoiser, path)
    return path


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """`ct` adds 7 HU to every pixel, and `rgb` takes 7 levels away."""
    folder = tmp_path_factory.mktemp("weights")
    small = {"width": 2, "kernel": 3}
    photo = {"units": "RGB", "scale": 255, "sigma": 25, "arguments": {"width": 8, "layers": 2}}
    dosed = {"width": 4, "encoder": [1], "decoder": [1], "state": 2, "dose_conditioned": True}
    ct = {"arguments": small, "pixel_mm": 0.6, "noise_hu": 0}
    return {
        "ct": store(folder / "ct", "redcnn", "decoder.4", 7, **ct),
        "nan": store(folder / "nan", "redcnn", "decoder.4", torch.nan, arguments=small),
        "rgb": store(folder / "rgb", "dncnn", "head", 7, **photo),
        "dosed": store(folder / "dosed", "denomamba", arguments=dosed),
        "sinogram": store(folder / "sinogram", "ps3t", arguments={"image_depth": 1}),
    }


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    app = typer.Typer(pretty_exceptions_enable=False)
    for command in (commands.denoise, commands.simulate, commands.score):
        app.command()(command)

    def run(*words):
        status = app([str(word) for word in words], standalone_mode=False)
        return status or capsys.readouterr().out

    return run


@pytest.fixture
def denoise(run, weights):
    return lambda *words, net="ct": run("denoise", *words, "--weights", weights[net])
