"""A tiny transformer learns multiple choice from pages of questions, and takes the answer-moving test.

An option is right if the question has its word. One question in three has no option's word. Half the
pages have letters and half have dashes, and on both the right answers favour some positions, which
differ from page to page. No bias is put in by any other means. A line of a prompt is one position.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from spatio_research.methods.mcq_debias import algorithm as method
from spatio_research.study.reproduction import Reproduction, Seed, seeded
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.tiny_language import IGNORED, TinyLanguageModel

CLAIM = (
    "With dashes for letters, and answers matched by their text, accuracy varies less with the "
    "right answer's position."
)
_NOUNS = ("amber", "basket", "candle", "dune", "elbow", "fern", "gravel", "ink", "jacket", "kettle")
_VOCABULARY = (*_NOUNS, "A", "B", "C", "D", "-", "?", "Options", "answer", "Answer", "Finish")
_CHOICES, _SHOTS, _PAGES, _STEPS, _ITEMS = 4, 3, 8000, 900, 200
_UNKNOWABLE, _SKEW = 1 / 3, 0.5  # the second is a Dirichlet concentration


def _item(rng: np.random.Generator, position: int, is_knowable: bool) -> method.Item:
    other, *options = (_NOUNS[row] for row in rng.permutation(len(_NOUNS))[: _CHOICES + 1])
    return method.Item(f"{options[position] if is_knowable else other}?", tuple(options), position)


@cache
def _counts(line: str) -> np.ndarray:
    words = re.findall(r"\w+|[-?]", line)
    return np.array([words.count(word) for word in _VOCABULARY], np.float32)


def _lines(prompt: str) -> np.ndarray:
    """Return the (lines, vocabulary) counts of words."""
    return np.array([_counts(line) for line in prompt.splitlines() if line])


def _page(rng: np.random.Generator, has_letters: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return a prompt's lines, and as targets each answer, at the line that asks for it."""
    positions = rng.choice(_CHOICES, _SHOTS + 1, p=rng.dirichlet([_SKEW] * _CHOICES))
    items = [_item(rng, position, rng.random() > _UNKNOWABLE) for position in positions]
    write = method.lettered if has_letters else method.dashed
    lines = _lines(write(items[-1].question, items[-1].options, items[:-1]))
    targets, each = np.full(len(lines), IGNORED), (len(lines) + 1) // len(items)
    targets[each - 2 :: each] = [
        _VOCABULARY.index("ABCD"[one.answer] if has_letters else one.options[one.answer])
        for one in items
    ]
    return lines, targets


def _trained(rng: np.random.Generator) -> TinyLanguageModel:
    pages = (_page(rng, number % 2 == 0) for number in range(_PAGES))
    lines, targets = (torch.tensor(np.array(part)) for part in zip(*pages, strict=True))

    def draw() -> tuple[Tensor, Tensor]:
        chosen = torch.randint(_PAGES, (32,))
        return lines[chosen], targets[chosen]

    model = TinyLanguageModel(len(_VOCABULARY), 48)
    model.learn(draw, _STEPS, 1e-2)
    return model


def reproduce(seed: Seed = 0) -> Reproduction:
    rng = seeded(seed)
    model = _trained(rng)

    def respond(prompts: list[str]) -> list[str]:
        logits = model(torch.tensor(np.array([_lines(prompt) for prompt in prompts])))
        return [_VOCABULARY[word] for word in logits[:, -1].argmax(-1)]

    def embed(texts: Sequence[str]) -> np.ndarray:
        vectors = model.embedding(torch.tensor(np.array([_counts(text) for text in texts])))
        return torch.nn.functional.normalize(vectors).numpy()

    protocols: dict[str, tuple[Callable[..., str], Callable[..., int | None]]] = {
        "ours": (method.dashed, method.Matcher(embed, rng)),
        "letters": (method.lettered, method.read_letter),
    }

    def right(is_knowable: bool, move_examples: bool) -> dict[str, np.ndarray]:
        """Return each protocol's (items, positions) marks. Each item has examples of its own."""
        marks: dict[str, list[np.ndarray]] = {name: [] for name in protocols}
        for _ in range(_ITEMS):
            # Unless they move with the question's, the examples' answers are all in first place.
            item, examples = (
                _item(rng, 0, is_knowable),
                [_item(rng, 0, True) for _ in range(_SHOTS)],
            )
            for name, (write, read) in protocols.items():
                chosen = method.answer_moving([item], respond, write, read, examples, move_examples)
                marks[name].append(chosen[0] == 0)
        return {name: np.array(own) for name, own in marks.items()}

    def deviation(subject: str, marks: dict[str, np.ndarray]) -> list[Row]:
        name = f"{subject}: deviation over positions"
        return first_against_rest(name, marks, "%", False, lambda own: own.mean(0).std())

    def accuracy(name: str, marks: dict[str, np.ndarray], higher_is_better: bool) -> list[Row]:
        means = {protocol: own.mean(1) for protocol, own in marks.items()}
        return first_against_rest(name, means, "%", higher_is_better)

    real = right(True, False)
    rows = [
        *deviation("nonsense", right(False, False)),
        *accuracy(
            "nonsense: accuracy by copying the examples, 25 by chance", right(False, True), False
        ),
        *deviation("real", real),
        *accuracy("real: accuracy", real, True),
    ]
    return {"claim": CLAIM, "rows": rows}
