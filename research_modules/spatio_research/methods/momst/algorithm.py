"""MoMST: a search over sequences for several rewards, guided by the best and worst that it has seen.

After the code of "Multi-Objective Protein Design via Memory-Aware Test-Time Scaling in Diffusion
Models". Rewards lie between 0 and 1, and higher is better.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import moocore
import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

MASK = -1
Symbols = tuple[int, ...]
Prior = Callable[[np.ndarray], np.ndarray]  # from a partly masked sequence to (L, V) logits
Rewards = Callable[[Symbols], np.ndarray]
_REMEMBERED = 10  # of the best, and as many of the worst


def normalised_ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1 down each column, with ties at their lowest. A single item gets 1."""
    if len(values) == 1:
        return np.ones(np.shape(values))
    return (rankdata(values, "min", axis=0) - 1) / (len(values) - 1)


def resampling_chances(weakest_rewards: np.ndarray) -> np.ndarray:
    return softmax(5 * weakest_rewards)


def non_dominated(rewards: np.ndarray) -> np.ndarray:
    return moocore.is_nondominated(rewards, maximise=True, keep_weakly=True)


def hypervolume(rewards: np.ndarray) -> float:
    """From the origin."""
    return float(moocore.hypervolume(rewards, np.zeros(rewards.shape[1]), maximise=True))


class Memory:
    def __init__(self, weights: np.ndarray) -> None:
        self._weights = weights
        self.items: dict[Symbols, np.ndarray] = {}  # best first

    def add(self, sequence: Symbols, rewards: np.ndarray) -> None:
        items = list({**self.items, sequence: rewards}.items())
        scores = normalised_ranks(np.array([own for _, own in items])) @ self._weights
        ranked = [items[index] for index in np.argsort(-scores, kind="stable")]
        self.items = dict(ranked[:_REMEMBERED] + ranked[-_REMEMBERED:])

    def contrast(self, position: int, symbols: int) -> np.ndarray:
        """(V,) how much likelier each symbol is there in the better half, summed over the rewards."""
        total = np.zeros(symbols)
        if not self.items:
            return total
        present = np.array([sequence[position] for sequence in self.items])
        ranks = normalised_ranks(np.array(list(self.items.values())))
        for weight, own in zip(self._weights, ranks.T, strict=True):
            middle, logs = np.median(own), []
            # With no worse half, whatever was tried would look good, and nothing else be drawn.
            if not (own < middle).any():
                continue
            for group in (own >= middle, own < middle):
                counts = np.bincount(present[group], 1 + np.abs(own - middle)[group], symbols)
                logs.append(np.log((counts / counts.sum()).clip(min=1e-8)))
            total += weight * (logs[0] - logs[1]).clip(-10, 10)
        return total


def guided(
    logits: np.ndarray, contrast: np.ndarray, temperature: float, guidance: float
) -> np.ndarray:
    return softmax(logits / temperature + guidance * contrast)


@dataclass(frozen=True)
class Search:
    """It calls ``rewards`` very often, and with repeats: cache them."""

    prior: Prior
    rewards: Rewards
    length: int
    weights: np.ndarray
    population: int = 10
    candidates: int = 20
    rounds: int = 50
    guidance: float = 0.2

    def run(self, rng: np.random.Generator) -> list[Symbols]:
        """The non-dominated elites, by falling weighted sum."""
        memory = Memory(self.weights)
        members, elites = np.full((self.population, self.length), MASK), list[Symbols]()
        for number in range(self.rounds):
            temperature = 10 - 9 * number / self.rounds
            front = self._front([self._complete(one, memory, temperature, rng) for one in members])
            pool = [*front, *elites, *list(memory.items)[:_REMEMBERED]] if number else front
            elites = sorted(dict.fromkeys(pool), key=lambda one: -self.rewards(one) @ self.weights)
            elites = elites[: self.population]
            values = self._table(elites)
            weakest = values[np.arange(len(values)), normalised_ranks(values).argmin(1)]
            members = rng.choice(elites, self.population, p=resampling_chances(weakest))
            for member in members:
                member[rng.permutation(self.length)[: max(1, self.length // 10)]] = MASK
        return self._front(elites)

    def _table(self, sequences: Sequence[Symbols]) -> np.ndarray:
        return np.array([self.rewards(sequence) for sequence in sequences])

    def _front(self, sequences: Sequence[Symbols]) -> list[Symbols]:
        return list(itertools.compress(sequences, non_dominated(self._table(sequences))))

    def _complete(
        self, member: np.ndarray, memory: Memory, temperature: float, rng: np.random.Generator
    ) -> Symbols:
        while (member == MASK).any():
            logits, drafts, filled = self.prior(member), [], []
            for position in rng.choice(np.flatnonzero(member == MASK), self.candidates):
                contrast = memory.contrast(position, logits.shape[1])
                chances = guided(logits[position], contrast, temperature, self.guidance)
                drafts.append(draft := member.copy())
                draft[position] = rng.choice(len(chances), p=chances)
                whole = np.where(draft == MASK, self.prior(draft).argmax(1), draft)
                filled.append(tuple(whole.tolist()))
                memory.add(filled[-1], self.rewards(filled[-1]))
            member = drafts[np.argmax(normalised_ranks(self._table(filled)) @ self.weights)]
        return tuple(member.tolist())
