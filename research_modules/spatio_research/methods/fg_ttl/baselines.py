"""Other choices of the positions to learn from. Each is given the method's own loss."""

from __future__ import annotations

import numpy as np

from spatio_research.methods.fg_ttl.algorithm import SHARE, Selector, select


def _evenly(share: float, most_uncertain: bool = False) -> Selector:
    def choose(entropies: np.ndarray, prompt: int) -> tuple[np.ndarray, np.ndarray]:
        own = entropies[prompt:]
        keys = -own if most_uncertain else np.random.default_rng(len(entropies)).random(len(own))
        chosen = prompt + np.argsort(keys)[: max(1, int(share * len(own)))]
        return chosen, np.ones(len(chosen)) / max(1, len(chosen))

    return choose


SELECTORS: dict[str, Selector] = {
    "ours": select,
    "no adaptation": lambda *_: (np.zeros(0, int), np.zeros(0)),
    "all tokens": _evenly(1.0),
    "a random fifth": _evenly(SHARE),
    "the most uncertain fifth": _evenly(SHARE, most_uncertain=True),
}
