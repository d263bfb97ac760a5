import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from spatio_research.methods.fastervar import algorithm as fastervar
from spatio_research.methods.fastervar.paper import reproduce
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


def test_a_projection_keeps_second_moments_and_restores_tokens_by_their_energy():
    torch.manual_seed(0)
    tokens, seen = torch.diag(torch.tensor([1.0, 2, 3])), []

    def block(mixtures):
        seen.append(mixtures[0].T @ mixtures[0])
        return torch.ones_like(mixtures)

    restored = fastervar.projected_stage(
        block, tokens.expand(5000, 3, 3), 1, torch.zeros(5000, 3, 3)
    )
    assert restored.mean((0, 2)) == pytest.approx(np.array([1, 4, 9]) / 14, abs=0.02)
    for _ in range(2000):
        fastervar.projected_stage(block, tokens[None], 2, torch.zeros(1, 3, 3))
    assert torch.allclose(torch.stack(seen).mean(0), tokens @ tokens, rtol=0.1, atol=0.3)


@pytest.mark.thorough
def test_a_generators_late_scales_matter_less_than_its_early_ones():
    rows = {(row["name"], row["baseline_name"]): row for row in reproduce()["rows"]}
    recognised = rows["digits recognised", "every scale in full"]
    assert recognised["ours"] > recognised["baseline"] - 10 > 50
    assert rows["digits recognised", "the same on early scales"]["verdict"] == "wins"
