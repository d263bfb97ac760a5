import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from spatio_research.methods.fastervar import algorithm as fastervar
from torch import nn


@pytest.mark.parametrize(("share", "rank"), [(0.9, 2), (0.96, 3), (0.99, 4)])
def test_the_energy_rank_is_pcas(share, rank):
    noise = np.random.default_rng(0).normal(size=(20, 4))
    tokens = np.linalg.qr(noise - noise.mean(0))[0] * [4, 2, 1, 0.5] + 3
    assert fastervar.energy_rank(torch.tensor(tokens), share) == rank
    assert PCA(share, svd_solver="full").fit(tokens).n_components_ == rank


@torch.no_grad()
def test_every_tile_gives_the_full_stage_borders_included_and_none_the_cheap_one():
    torch.manual_seed(0)
    block = nn.Sequential(
        *(part for _ in range(4) for part in (nn.GELU(), nn.Conv2d(3, 3, 3, padding=1)))
    )
    features = torch.randn(2, 3, 40, 37)
    features[..., 16:32, :16] *= 5
    full, one, none = (
        fastervar.partial_stage(block, features, share, 16, 4) for share in (1, 0.1, 0)
    )
    assert torch.allclose(full, block(features), atol=1e-5) and not none.any()
    assert one.count_nonzero() == one[..., 16:32, :16].count_nonzero() == 2 * 3 * 256


def test_calibration_spends_its_budget_on_the_finest_stage_first():
    assert fastervar.calibrate(lambda shares: 2 - sum(shares), [[0, 0.5], [0, 0.5]], 1.6) == [
        0.5,
        0,
    ]
