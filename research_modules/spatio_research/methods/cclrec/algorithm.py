"""CCLRec (Guo, Pei, Qiu et al., ICML 2026): graph recommendation with a consensus-weighted contrast.

Where the graph and the items' text agree on a positive or a negative, it weighs more. This is the
form for a small catalogue: LightGCN, one text feature, and whole candidate lists intersected.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Candidates:
    """One user's items."""

    structural_positives: np.ndarray
    semantic_positives: np.ndarray
    structural_negatives: np.ndarray
    semantic_negatives: np.ndarray


def cooccurrence(edges: np.ndarray) -> np.ndarray:
    """Of (users, items) zeros and ones."""
    counts = edges.T.astype(float) @ edges
    return counts - np.diag(counts.diagonal())


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def find_candidates(
    history: np.ndarray,
    together: np.ndarray,
    texts: np.ndarray,
    pool: int = 2,
    rare: float = 5,
    unlike: float = 0.3,
) -> Candidates:
    """``history`` is (items,) bool, with both values. Where no negative qualifies, any unseen item does."""
    own, unseen = np.flatnonzero(history), np.flatnonzero(~history)
    supported = own[np.argsort(-together[np.ix_(own, own)].sum(1), kind="stable")]
    cosines = unit(texts) @ unit(unit(texts)[own].mean(0))
    apart = unseen[(together[np.ix_(unseen, supported[:5])] < rare).all(1)]
    different = unseen[cosines[unseen] < unlike]
    return Candidates(
        supported[:pool],
        own[np.argsort(-cosines[own], kind="stable")][:pool],
        apart if len(apart) else unseen,
        different if len(different) else unseen,
    )


def contrastive_loss(
    positives: Tensor,
    negatives: Tensor,
    weights: Tensor,
    boosts: Tensor,
    others: Tensor | float = 0.0,
    temperature: float = 0.1,
) -> Tensor:
    """Of (rows, n) cosines with each row's anchor, and their weights w and v.

    ``others`` is, per row, the sum of exp(cosine / temperature) over the other rows' positives.
    """
    pull = (positives / temperature).exp()
    push = (boosts * (negatives / temperature).exp()).sum(1) + others
    return (weights * (1 + push[:, None] / pull).log()).sum() / weights.sum()


def ranking_loss(positive: Tensor, negative: Tensor) -> Tensor:
    return -functional.logsigmoid(positive - negative).mean()


def propagate(
    edges: Tensor, users: Tensor, items: Tensor, rounds: int = 2
) -> tuple[Tensor, Tensor]:
    """LightGCN: the mean over rounds of symmetrically normalised neighbours' sums."""
    scaled = edges / (edges.sum(1, keepdim=True) * edges.sum(0)).clamp(min=1).sqrt()
    layers = [(users, items)]
    for _ in range(rounds):
        layers.append((scaled @ layers[-1][1], scaled.T @ layers[-1][0]))
    all_users, all_items = zip(*layers, strict=True)
    return torch.stack(all_users).mean(0), torch.stack(all_items).mean(0)


class Recommender(nn.Module):
    def __init__(self, edges: np.ndarray, texts: np.ndarray, width: int = 64) -> None:
        super().__init__()
        self._edges, self._texts = (
            torch.tensor(array, dtype=torch.float32) for array in (edges, unit(texts))
        )
        self.users, self.items = (
            nn.Parameter(0.1 * torch.randn(count, width)) for count in edges.shape
        )
        self.text = nn.Linear(texts.shape[1], width, bias=False)

    def forward(self) -> tuple[Tensor, Tensor]:
        users, items = propagate(self._edges, self.users, self.items)
        profiles = functional.normalize(self._edges @ self._texts)
        return users + self.text(profiles), items + self.text(self._texts)


def recommend(
    edges: np.ndarray,
    texts: np.ndarray,
    failures: np.ndarray | None = None,
    consensus: tuple[float, float] = (3.0, 10.0),
    steps: int = 300,
    seed: int = 0,
) -> np.ndarray:
    """(users, items) scores. Logged ``failures`` are a user's first choice of negatives."""
    torch.manual_seed(seed)
    rng, edges, model = np.random.default_rng(seed), edges.astype(bool), Recommender(edges, texts)
    together, users = cooccurrence(edges), np.flatnonzero(edges.any(1) & ~edges.all(1))
    rare = float(np.median(together))
    found = {
        user: find_candidates(edges[user], together, texts, rare=rare) for user in users.tolist()
    }
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0)

    def draw(user: int) -> list[int]:
        own, failed = found[user], np.flatnonzero(() if failures is None else failures[user])
        pools = (
            np.flatnonzero(edges[user]),
            *vars(own).values(),
            failed if len(failed) else own.semantic_negatives,
        )
        drawn = [int(pool[rng.integers(len(pool))]) for pool in pools]
        agreed = [
            item in own.structural_positives and item in own.semantic_positives
            for item in drawn[1:3]
        ]
        agreed += [
            item in own.structural_negatives and item in own.semantic_negatives
            for item in drawn[3:5]
        ]
        return [user, *drawn, *agreed]

    for _ in range(steps if len(users) else 0):
        rows = torch.tensor([draw(user) for user in np.tile(users, 2)])
        user_vectors, item_vectors = model()
        units, (user, anchor), negative = (
            functional.normalize(item_vectors),
            rows[:, :2].T,
            rows[:, 6],
        )
        cosines = units[anchor] @ units.T
        # A user's own items are no negatives, whichever row they are positives of.
        in_batch = torch.bincount(rows[:, 2:4].flatten(), minlength=len(units)) * torch.tensor(
            ~edges[user]
        )
        weights, boosts = (
            1 + (gain - 1) * agreed
            for gain, agreed in zip(consensus, rows[:, 7:].split(2, 1), strict=True)
        )
        loss = contrastive_loss(
            cosines.gather(1, rows[:, 2:4]),
            cosines.gather(1, rows[:, 4:6]),
            weights,
            boosts,
            (in_batch * (cosines / 0.1).exp()).sum(1),
        )
        scores, vectors = (
            user_vectors[user] @ item_vectors.T,
            (user_vectors[user], item_vectors[anchor], item_vectors[negative]),
        )
        loss = loss + ranking_loss(
            scores.gather(1, anchor[:, None]), scores.gather(1, negative[:, None])
        )
        loss = loss + 1e-5 * torch.stack(vectors).square().sum() / 2 / len(rows)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        user_vectors, item_vectors = model()
    return (user_vectors @ item_vectors.T).numpy()
