"""Clustering a prompt's continuations by meaning and by mechanism, with no count of clusters given.

After Cho, Roh and Kim, arXiv 2606.08236. It minimises H + b_e D_e + b_a D_a: the entropy of the
clusters' masses, squared distance among unit meanings, and L1 distance among attributions.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import entr

_ROUNDS, _TOLERANCE, _SPLIT_ROUNDS = 50, 1e-3, 5


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Per column: the first value at which the weights reach half their total."""
    order = np.argsort(values, axis=0, kind="stable")
    first = (weights[order].cumsum(0) >= weights.sum() / 2 - 1e-12).argmax(0)
    return np.take_along_axis(values, order, 0)[first, np.arange(values.shape[1])]


def standardised(attributions: np.ndarray, masses: np.ndarray) -> np.ndarray:
    centred = attributions - weighted_median(attributions, masses)
    size = np.sqrt(np.square(centred).sum(1).mean())
    return centred / size if size >= 1e-10 else centred


def objective(
    entropy: float, semantic: float, mechanistic: float, beta: float, gamma: float
) -> float:
    return entropy + gamma * beta * semantic + (1 - gamma) * beta * mechanistic


@dataclass(frozen=True)
class Continuations:
    masses: np.ndarray  # (N,) summing to 1
    meanings: np.ndarray  # (N, E) of unit length
    attributions: np.ndarray  # (N, A)
    beta: float
    gamma: float

    def distortions(self, members: np.ndarray) -> np.ndarray:
        """Of every continuation, from the centre of these."""
        mean = self.masses[members] @ self.meanings[members]
        mean = mean / (np.linalg.norm(mean) + 1e-12)
        median = weighted_median(self.attributions[members], self.masses[members])
        semantic = np.square(self.meanings - mean).sum(1)
        return objective(
            0, semantic, np.abs(self.attributions - median).sum(1), self.beta, self.gamma
        )  # type: ignore[return-value]

    def entropy(self, labels: np.ndarray) -> float:
        return float(entr(np.bincount(labels, self.masses)).sum())

    def loss(self, labels: np.ndarray) -> float:
        return self.entropy(labels) + sum(
            self._spread(labels == label) for label in np.unique(labels)
        )

    def _spread(self, members: np.ndarray) -> float:
        return float(self.masses[members] @ self.distortions(members)[members])

    def _assigned(self, labels: np.ndarray, without: int | None = None) -> np.ndarray:
        clusters = [labels == label for label in np.unique(labels) if label != without]
        costs = [self.distortions(own) - np.log(self.masses[own].sum()) for own in clusters]
        kept = np.array([labels[own][0] for own in clusters])[np.argmin(costs, axis=0)]
        return kept if without is None else np.where(labels == without, kept, labels)

    def _split(self, labels: np.ndarray) -> np.ndarray:
        clusters = [labels == label for label in np.unique(labels)]
        for members in sorted(
            clusters, key=lambda own: -self._spread(own) / self.masses[own].sum()
        ):
            views = self.gamma**0.5 * self.meanings, (1 - self.gamma) ** 0.5 * self.attributions
            joint, masses = np.hstack(views)[members], self.masses[members]
            joint = joint - np.average(joint, axis=0, weights=masses)
            along = joint @ np.linalg.svd(joint * masses[:, None] ** 0.5, full_matrices=False)[2][0]
            cut, child = weighted_median(along[:, None], masses)[0], members.copy()
            child[members] = along > cut if (along > cut).any() else along >= cut
            for _ in range(_SPLIT_ROUNDS):
                if child.any() and (members & ~child).any():
                    child = members & (self.distortions(child) < self.distortions(members & ~child))
            proposal = np.where(child, labels.max() + 1, labels)
            if self.loss(proposal) < self.loss(labels) - 1e-12:
                return proposal
        return labels

    def _pruned(self, labels: np.ndarray) -> np.ndarray:
        present = np.unique(labels)
        proposals = [self._assigned(labels, label) for label in present] if len(present) > 1 else []
        return min([labels, *proposals], key=self.loss)

    def cluster(self) -> tuple[np.ndarray, list[float]]:
        """Labels from 0, heaviest cluster first, and the loss at the start and after each round."""
        labels = np.zeros(len(self.masses), int)
        losses = [self.loss(labels)]
        for _ in range(_ROUNDS):
            labels = self._pruned(self._split(self._assigned(labels)))
            losses.append(self.loss(labels))
            if losses[-2] - losses[-1] <= _TOLERANCE * abs(losses[-2]):
                break
        heaviest = np.argsort(-np.bincount(labels, self.masses), kind="stable")
        return np.argsort(heaviest)[labels], losses

    def medoid(self, members: np.ndarray) -> int:
        return int(np.argmin(np.where(members, self.distortions(members), np.inf)))

    def quality(self, labels: np.ndarray) -> float | None:
        """The harmonic mean of the two views' silhouettes, each plus 1, less 1. None if undefined."""
        from sklearn.metrics import silhouette_score

        if not 1 < len(set(labels)) < len(labels):
            return None
        views = (
            cdist(self.meanings, self.meanings),
            cdist(self.attributions, self.attributions, "cityblock"),
        )
        first, second = (1 + silhouette_score(view, labels, metric="precomputed") for view in views)
        return float(2 * first * second / (first + second) - 1)
