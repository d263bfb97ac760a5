import numpy as np
import pytest
import torch
from spatio_perception import Perceiver
from spatio_perception.slots import ANSWERING, SEEING
from spatio_robot import Plugins


@pytest.fixture
def plugged(shipped):
    """Gives the shipped model with modules, and takes them out again afterwards."""

    def plug_in(**chosen):
        plugins = Plugins((*SEEING, *ANSWERING), **{flag: [text] for flag, text in chosen.items()})
        return Perceiver(shipped.model, shipped.identity).plug_in(plugins)

    yield plug_in
    shipped.model.adaptations.close()
    shipped.model.alterations.clear()


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)
