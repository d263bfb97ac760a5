import pytest


@pytest.fixture(scope="session")
def tabletop(tmp_path_factory):
    """Three videos, and their 54 questions."""
    from spatio_sim.datasets.tabletop.generate import generate_tabletop

    folder = tmp_path_factory.mktemp("tabletop")
    generate_tabletop(folder, 3, seed=0)
    return folder


@pytest.fixture(scope="session", params=["qwen3", "qwen2"])
def official(reference_data, request):
    return reference_data / "official_format" / request.param
