"""Multiview self-representation learning: clusters that several frozen encoders agree on.

After Chen, Wang, Liu and Peng, arXiv 2602.04328. A view is one encoder's (samples, width) features.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import scale
from torch import Tensor, nn
from torch.nn import functional

_BATCH = 200
_FIRST_GAIN = 0.05  # times PyTorch's usual size for a layer's first weights


def self_representation(scores: Tensor, own: Tensor, other: Tensor, dropout: float = 0.0) -> Tensor:
    """U = A Z + Z, where A attends across the batch. ``scores`` is (n, clusters)."""
    attention = ((scores @ own)[:, None] + scores @ other).relu().softmax(1)
    return functional.dropout(attention, dropout) @ scores + scores


def clustering_loss(logs: Sequence[Tensor], balance: float = 5.0, agreement: float = 1.0) -> Tensor:
    """Of each view's (n, clusters) log assignments."""
    shares = torch.stack(list(logs)).exp()
    labels = shares.mean(0).argmax(1)
    loss = -shares[:, torch.arange(len(labels)), labels].mean(1).sum()
    means = shares.mean(1)
    loss = loss + balance * (len(logs) - 1) * (means * means.clamp(min=1e-30).log()).sum()
    for first, second in itertools.combinations(range(len(logs)), 2):
        loss = loss - agreement * (shares[second] * logs[first]).sum(1).mean()
    return loss


class ViewHead(nn.Module):
    def __init__(self, width: int, clusters: int, attend: bool) -> None:
        super().__init__()
        self.linear = nn.utils.parametrizations.weight_norm(nn.Linear(width, clusters))
        # Confident first guesses would be their own pseudo-labels, and a random split would stay.
        # From nearly uniform ones, the directions that the views share grow first.
        with torch.no_grad():
            self.linear.parametrizations["weight"].original0.mul_(_FIRST_GAIN)
            self.linear.bias.zero_()
        self.vectors = nn.Parameter(nn.init.xavier_uniform_(torch.empty(2, clusters)))
        self._attend = attend

    def forward(self, view: Tensor) -> Tensor:
        scores = self.linear(view)
        if self._attend:
            scores = self_representation(
                scores, self.vectors[0], self.vectors[1], 0.1 * self.training
            )
        return scores.log_softmax(1)


def cluster(
    views: Sequence[np.ndarray],
    clusters: int,
    balance: float = 5.0,
    steps: int = 600,
    restarts: int = 3,
    attend: bool = True,
    seed: int = 0,
) -> np.ndarray:
    """A label for each sample, from the restart with the least loss."""
    if len(views) < 2 or len(views[0]) < 2 * clusters:
        raise ValueError(f"it needs two views, and {2 * clusters} samples for {clusters} clusters")
    torch.manual_seed(seed)
    inputs, count = (
        [torch.tensor(scale(view.astype(float))).float() for view in views],
        len(views[0]),
    )
    # A row's assignment depends on its batch, so prediction uses batches like those of training.
    batches, results = torch.randperm(count).tensor_split(-(-count // _BATCH)), []
    for _ in range(restarts):
        heads = nn.ModuleList(ViewHead(view.shape[1], clusters, attend) for view in views)
        optimiser = torch.optim.Adam(heads.parameters(), 1e-3 * max(1, 3000 / steps))
        for _ in range(steps):
            batch = torch.randperm(count)[:_BATCH]
            optimiser.zero_grad()
            clustering_loss(
                [head(view[batch]) for head, view in zip(heads, inputs, strict=True)], balance
            ).backward()
            optimiser.step()
        with torch.no_grad():
            logs = [
                torch.cat([head(view[batch]) for batch in batches])
                for head, view in zip(heads.eval(), inputs, strict=True)
            ]
        labels = torch.stack(logs).exp().mean(0).argmax(1)[torch.cat(batches).argsort()]
        results.append((float(clustering_loss(logs, balance)), labels.numpy()))
    return min(results, key=lambda result: result[0])[1]


def matched_accuracy(truth: np.ndarray, labels: np.ndarray) -> float:
    """Return the share that is right once each cluster is paired with the best class for it."""
    counts = contingency_matrix(truth, labels)
    return float(counts[linear_sum_assignment(-counts)].sum() / len(truth))
