import tarfile
from pathlib import Path

import pytest
import yaml

RECORDED = Path(__file__).parent / "0.2"


@pytest.fixture(scope="session")
def names():
    return yaml.safe_load((RECORDED / "surface.yaml").read_text())


@pytest.fixture(scope="session")
def values():
    return yaml.safe_load((RECORDED / "values.yaml").read_text())


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Unpacks what 0.2 stored into the current folder, since the files name each other relatively."""
    with tarfile.open(RECORDED / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path
