import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from spatio_robot import SO101, Kinematics

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kinematics():
    return Kinematics(SO101)


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def shipped():
    """The real backbone with the weights of release 0.2."""
    from spatio_perception import Perceiver

    return Perceiver.load("tabletop-0.2", "cpu")


@pytest.fixture(scope="session")
def everyday():
    """The default weights, without the slower second detector."""
    from spatio_perception import Perceiver

    return Perceiver.load(device="cpu", detector="spatiolm")


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    import tiny_models

    return tiny_models.smolvlm(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def tiny_dino(tmp_path_factory):
    import tiny_models

    return tiny_models.dinov2(tmp_path_factory.mktemp("dino"))


@pytest.fixture(scope="session")
def tiny_config(tiny_backbone):
    from spatio_perception.model.config import ModelConfig
    from spatio_sim.world.catalogue import COLOURS, CONTAINERS, KINDS

    return ModelConfig(
        backbone=str(tiny_backbone),
        image_size=64,
        encoder_depths=(1, 2),
        taps=(1, 2, 3, 4),
        sv_width=16,
        sv_heads=2,
        skip_width=16,
        head_width=32,
        text_depth=2,
        kinds=KINDS,
        colours=COLOURS,
        containers=CONTAINERS,
    )


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, which is quicker, and returns its JSON or its error."""
    from spatio_cli import main

    def run(*arguments, status=0):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["spatio", *map(str, arguments), "--json"])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        out, errors = capfd.readouterr()
        assert stop.value.code == status, errors
        return errors[errors.rindex("error: ") :] if status == 2 else json.loads(out)

    return run


@pytest.fixture
def spatio(tmp_path):
    """Runs the real command in an empty folder, as a process of its own."""
    from processes import Command

    def run(*arguments, env=None):
        if env is None:
            return Command(arguments, tmp_path).finish()
        command = [sys.executable, "-m", "spatio_cli", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
        )

    return run


@pytest.fixture(scope="session")
def tiny_model(tiny_config, tmp_path_factory):
    import torch
    from spatio_perception.checkpoint import load_backbone, save_checkpoint
    from spatio_perception.detection.tabletop.model import TabletopModel

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("model")
    save_checkpoint(TabletopModel(load_backbone(tiny_config.backbone, "cpu"), tiny_config), folder)
    return folder


@pytest.fixture
def server(monkeypatch):
    from endpoints import serve

    yield from serve(monkeypatch)
