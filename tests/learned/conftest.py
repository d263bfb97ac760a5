import pytest


@pytest.fixture(scope="session")
def demonstrations(tmp_path_factory):
    pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")
    from spatio_sim.datasets.demonstrations import record_tables

    folder = tmp_path_factory.mktemp("recorded") / "set"
    record_tables(folder, ["lift", "place"], 1, 0, 1.0)
    return folder
