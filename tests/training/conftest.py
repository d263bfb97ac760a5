import pytest
from spatio_perception.training.loop import Schedule
from spatio_perception.training.recipe import Recipe
from spatio_sim.datasets.training_data import generate_questions


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    generate_questions(folder, frames=13, seed=0)
    return folder


@pytest.fixture(scope="session")
def recipe(tiny_config, tiny_dino):
    short = Schedule(epochs=2, batch_size=4, learning_rate=3e-3, piece_size=2)
    return Recipe(
        tiny_config,
        str(tiny_dino),
        sentences=400,
        reader=Schedule(1, 64, 1e-2, piece_size=32),
        **dict.fromkeys(("module", "heads", "close_up", "language"), short),
        ablations=Schedule(1, 4, 3e-3),
    )
