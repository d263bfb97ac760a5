import numpy as np
import pytest
import torch
from pytest import approx
from spatio_research.methods.cclrec import algorithm as cclrec


def test_the_graph_and_the_texts_agree_on_one_positive():
    edges = np.array(
        [[item in own for item in range(6)] for own in ({0, 1, 2, 3}, {0, 1}, {0, 1, 2}, {4, 5})]
    )
    angles, together = np.radians([60, 0, 10, -20, 180, 90]), cclrec.cooccurrence(edges)
    assert together[:4, :4].sum(1).tolist() == [6, 6, 5, 3]
    found = cclrec.find_candidates(
        edges[0], together, np.column_stack([np.cos(angles), np.sin(angles)])
    )
    assert [set(own) for own in vars(found).values()] == [{0, 1}, {1, 2}, {4, 5}, {4, 5}]


@pytest.mark.parametrize(("boost", "expected"), [(1, 0.288726), (10, 1.422426)])
def test_the_contrastive_loss(boost, expected):
    positives, negatives = torch.tensor([[1, 0.5]]), torch.tensor([[0, -0.5]])
    loss = cclrec.contrastive_loss(
        positives, negatives, torch.full((1, 2), 3), torch.full((1, 2), boost), temperature=0.5
    )
    assert loss == approx(expected, abs=1e-5)
    assert cclrec.ranking_loss(torch.ones(1), torch.ones(1)) == approx(np.log(2))


def test_a_missing_edge_is_recommended_from_like_users():
    edges = np.kron(np.eye(2), np.ones((4, 4))).astype(bool)
    edges[0, 3] = False
    texts = np.repeat(np.eye(2), 4, axis=0) + np.random.default_rng(0).normal(0, 0.1, (8, 2))
    assert cclrec.recommend(edges, texts, steps=60)[0, 3:].argmax() == 0
