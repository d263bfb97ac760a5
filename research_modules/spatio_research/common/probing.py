"""The language model's insides, for one picture that is prefilled once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.model.spatiolm import Encoded
from torch import Tensor, nn


class Replay(NamedTuple):
    """A question and a given answer, run through the model."""

    logits: Tensor  # (answer tokens + 1, vocabulary): the rows that chose them, and the end token
    targets: Tensor
    states: Tensor  # (tokens, width) after one layer
    final: Tensor  # the rows of ``logits`` before the voice
    voiced: Tensor  # and after it

    @property
    def log_probabilities(self) -> Tensor:
        return self.logits.log_softmax(-1).gather(1, self.targets[:, None])[:, 0]


class Probe:
    """With ``spatial``, the SV module and its voice are on. Gradients flow unless they are off."""

    def __init__(
        self,
        model: TabletopModel,
        image: np.ndarray,
        spatial: bool = True,
        encoded: Encoded | None = None,
    ) -> None:
        self.model, self.backbone, self._image, self.spatial = model, model.backbone, image, spatial
        with torch.no_grad():
            self.encoded = encoded or (model.encode([image]) if spatial else self._native(image))
        opening, self._joiner = self.backbone.opening([self.encoded.tokens.shape[2]])
        self.opening = self.backbone.ids_of(opening)
        self._subjects: dict[str, Tensor] = {}

    def _native(self, image: np.ndarray) -> Encoded:
        """As the backbone sees a picture when it answers alone."""
        pixels = self.backbone.pixels([image], self.backbone.native_size)
        return Encoded(*(part[None] for part in self.backbone.encode(pixels, ())))

    def prepare(self, questions: Sequence[str]) -> None:
        """Ground several questions with one look."""
        fresh = [question for question in questions if question not in self._subjects]
        if self.spatial and fresh:
            with torch.no_grad():
                rows = self.model.subjects(self.encoded, [self._image], fresh)
            self._subjects |= zip(fresh, rows, strict=True)

    def answer_ids(self, answer: str) -> list[int]:
        return self.backbone.plain_ids(self.backbone.answer_lead + answer)

    def prompt(self, question: str) -> Tensor:
        ending = self.backbone.ending_ids(self._joiner + question)
        return torch.cat([self.opening, self.opening.new_tensor(ending)])

    def run(self, ids: Tensor, copies: int = 1, use_cache: bool = False) -> tuple[Tensor, object]:
        """The last states of a sequence that starts with the opening, and its cache."""
        embedded = self.backbone.embed(ids, self.encoded.tokens)
        if self.spatial:
            with self.model.attached(self.encoded, ids):
                output = self.backbone.language_model(inputs_embeds=embedded, use_cache=use_cache)
        else:
            output = self.backbone.language_model(inputs_embeds=embedded, use_cache=use_cache)
        if use_cache:
            output.past_key_values.batch_repeat_interleave(copies)
        return output.last_hidden_state[0], output.past_key_values

    def subject(self, question: str) -> Tensor:
        self.prepare([question])
        return self._subjects[question]

    def voiced(self, rows: Tensor, question: str) -> Tensor:
        if not self.spatial:
            return rows
        return self.model.voice(rows, self.subject(question).expand(len(rows), -1))

    def replay(
        self, question: str, answer: Sequence[int], layer: int = -3, start: int | None = None
    ) -> Replay:
        """The states kept are those after that ``layer``, by default from the question on."""
        self.prepare([question])
        prompt, kept = self.prompt(question), []

        def keep(_: nn.Module, __: object, output: Tensor) -> None:
            kept.append(output[0, len(self.opening) if start is None else start :])

        with self.backbone.language_model.layers[layer].register_forward_hook(keep):
            final = self.run(torch.cat([prompt, prompt.new_tensor(answer)]))[0][len(prompt) - 1 :]
        voiced = self.voiced(final, question)
        targets = prompt.new_tensor([*answer, self.backbone.end_token_id])
        return Replay(self.backbone.model.lm_head(voiced).float(), targets, kept[0], final, voiced)

    def text_logits(self, question: str, answer: Sequence[int]) -> Tensor:
        """A row for each token after the picture. The voice speaks only in the answer."""
        prompt = self.prompt(question)
        states = self.run(torch.cat([prompt, prompt.new_tensor(answer)]))[0]
        asking, answering = states[len(self.opening) : len(prompt) - 1], states[len(prompt) - 1 :]
        return self.backbone.model.lm_head(
            torch.cat([asking, self.voiced(answering, question)])
        ).float()

    @torch.no_grad()
    def sample(
        self,
        question: str,
        count: int,
        longest: int,
        generator: torch.Generator | None,
        top_p: float = 0.9,
    ) -> list[list[int]]:
        """Answers' ids, at temperature 1. With no ``generator``, the greedy one."""
        self.prepare([question])
        states, cache = self.run(self.prompt(question), count, use_cache=True)
        rows, drawn = states[-1:].expand(count, -1), []
        ended = torch.zeros(count, dtype=torch.bool)
        for step in range(longest):
            logits = self.backbone.model.lm_head(self.voiced(rows, question)).float().cpu()
            tokens = logits.argmax(-1)
            if generator is not None:
                shares, order = logits.softmax(-1).topk(min(256, logits.shape[-1]))
                shares = shares * (shares.cumsum(-1) - shares < top_p)
                tokens = order.gather(1, torch.multinomial(shares, 1, generator=generator))[:, 0]
            ended |= tokens == self.backbone.end_token_id
            drawn.append(tokens.masked_fill(ended, -1))
            if ended.all() or step + 1 == longest:
                break
            rows = self.backbone.language_model(
                input_ids=tokens[:, None].to(rows.device), past_key_values=cache, use_cache=True
            ).last_hidden_state[:, 0]
        return [[token for token in row if token >= 0] for row in torch.stack(drawn, 1).tolist()]

    def text(self, ids: Sequence[int]) -> str:
        return self.backbone.tokenizer.decode(ids, skip_special_tokens=True).strip()
