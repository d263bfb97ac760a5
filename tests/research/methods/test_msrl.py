import numpy as np
import torch
from pytest import approx
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from spatio_perception.training.sampling import draw_epoch
from spatio_research.methods.msrl import algorithm as msrl


def test_self_representation_and_the_loss_by_hand():
    mixed = msrl.self_representation(torch.eye(2), torch.zeros(2), torch.tensor([1.0, -1]))
    assert mixed.softmax(1).ravel() == approx([0.81186, 0.18814, 0.36868, 0.63132], abs=1e-5)
    scores = torch.arange(6.0).view(3, 2)
    assert torch.allclose(
        msrl.self_representation(scores, *torch.zeros(2, 2)), scores + scores.mean(0)
    )
    cases = 200 * torch.eye(3), torch.zeros(3, 3), 200 * torch.eye(3)[[0, 0, 0]]
    assert [float(msrl.clustering_loss([own.log_softmax(1)] * 2)) for own in cases] == approx(
        [-12.9861, -10.5542, -2], abs=1e-4
    )


def test_blobs_are_found_through_two_views():
    points, truth = make_blobs(300, centers=[[0, 8], [7, -4], [-7, -4]], random_state=0)
    views = [points @ np.random.default_rng(width).normal(size=(2, width)) for width in (5, 12)]
    assert adjusted_rand_score(truth, msrl.cluster(views, 3, steps=150)) > 0.95


def test_an_epoch_draws_each_sample_as_often_as_its_weight_says():
    samples, weights = np.arange(10, 110), np.tile([0.25, 0.75, 1, 2], 25)
    counts = np.array(
        [
            np.bincount(draw_epoch(samples, weights, epoch), minlength=110)[10:]
            for epoch in range(300)
        ]
    )
    assert np.abs(counts - weights).max() < 1 and counts.mean(0) == approx(weights, abs=0.08)
