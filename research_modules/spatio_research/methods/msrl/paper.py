"""Clustering scikit-learn's digits through two frozen encoders that have seen no label.

One is a Gaussian kernel's feature map, and the other a random convolution. Each problem draws both
anew. The paper's encoders are large and pretrained.
"""

from __future__ import annotations

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import scale
from torch import nn

from spatio_research.methods.msrl.algorithm import cluster, matched_accuracy
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = "Clusters on which two different encoders agree match the classes better than k-means does."
_CLASSES, _STEPS, _PROBLEMS = 10, 300, 5


def _solve(rng: np.random.Generator) -> Scores:
    (pictures, digits), seed = load_digits(return_X_y=True), int(rng.integers(2**32))
    kernel = Nystroem(gamma=0.2, n_components=128, random_state=seed).fit_transform(pictures / 16)
    encoder = nn.Sequential(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten())
    convolved = (
        encoder(torch.tensor(pictures / 16).float().view(-1, 1, 8, 8)).detach().double().numpy()
    )
    means = KMeans(_CLASSES, n_init=10, random_state=seed)
    found = {
        "ours": cluster([kernel, convolved], _CLASSES, steps=_STEPS, seed=seed),
        "k-means, both views": means.fit_predict(scale(np.hstack([kernel, convolved]))),
        "k-means, kernel": means.fit_predict(kernel),
        "k-means, convolution": means.fit_predict(convolved),
    }
    return {name: [matched_accuracy(digits, labels)] for name, labels in found.items()}


def reproduce(seed: Seed = 0) -> Reproduction:
    measure = "matched accuracy", "%", True
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, measure)}
