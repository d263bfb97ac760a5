import pytest
from spatio_perception import Perceiver


@pytest.fixture(scope="session")
def everyday():
    return Perceiver.load(device="cpu", detector="spatiolm")
