"""The language model's insides, for one picture that is prefilled once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from spatio_perception import Perceiver
from spatio_perception.answering.module import StoredModule
from spatio_perception.model.answer_module import geometry_features, mark_pixels
from spatio_perception.model.spatiolm import Encoded
from spatio_perception.model.speed import fast_products
from spatio_robot import SpatioError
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
    """With ``spatial``, a closed-vocabulary model's SV module and its voice are on.

    Without it, the backbone of any model is alone. Gradients flow unless they are off.
    """

    def __init__(
        self,
        model: Any,
        image: np.ndarray,
        spatial: bool = True,
        encoded: Encoded | None = None,
    ) -> None:
        self.model, self.backbone, self._image = model, model.backbone, image
        self.has_voice = spatial
        # What each of the module's blocks adds to the vision rows is the output of one of these.
        self.writers = _writers(model) if spatial else []
        with torch.no_grad():
            self.encoded = encoded or (model.encode([image]) if spatial else self._native(image))
        opening, self._joiner = self.backbone.opening([self.encoded.tokens.shape[2]])
        self.opening = self.backbone.ids_of(opening)
        self._subjects: dict[str, Tensor] = {}

    @fast_products()
    def _native(self, image: np.ndarray) -> Encoded:
        """As the backbone sees a picture when it answers alone."""
        pixels = self.backbone.pixels([image], self.backbone.native_size)
        return Encoded(*(part[None] for part in self.backbone.encode(pixels, ())))

    def prepare(self, questions: Sequence[str]) -> None:
        """Ground several questions with one look."""
        fresh = [question for question in questions if question not in self._subjects]
        if self.has_voice and fresh:
            with torch.no_grad():
                rows = self.model.subjects(self.encoded, [self._image], fresh)
            self._subjects |= zip(fresh, rows, strict=True)

    def answer_ids(self, answer: str) -> list[int]:
        return self.backbone.plain_ids(self.backbone.answer_lead + answer)

    def prompt(self, question: str) -> Tensor:
        ending = self.backbone.ending_ids(self._joiner + question)
        return torch.cat([self.opening, self.opening.new_tensor(ending)])

    def attached(self, ids: Tensor) -> AbstractContextManager[Any]:
        """Switch the module on for one pass, and yield the list of its blocks' states if it has any."""
        return self.model.attached(self.encoded, ids) if self.has_voice else nullcontext()

    def run(self, ids: Tensor, copies: int = 1, use_cache: bool = False) -> tuple[Tensor, object]:
        """The last states of a sequence that starts with the opening, and its cache."""
        embedded = self.backbone.embed(ids, self.encoded.tokens)
        with self.attached(ids):
            output = self.backbone.language_model(inputs_embeds=embedded, use_cache=use_cache)
        if use_cache:
            output.past_key_values.batch_repeat_interleave(copies)
        return output.last_hidden_state[0], output.past_key_values

    def subject(self, question: str) -> Tensor:
        self.prepare([question])
        return self._subjects[question]

    def voiced(self, rows: Tensor, question: str) -> Tensor:
        if not self.has_voice:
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


class AnswerModuleProbe(Probe):
    """An open-vocabulary model with its answer module on. That module has no voice."""

    def __init__(self, stored: StoredModule, image: np.ndarray) -> None:
        super().__init__(stored.model, image, spatial=False)
        self._module = stored.module
        self.writers = _writers(self._module) if self._module.config.method == "module" else []
        with torch.no_grad():
            features = geometry_features(stored.model, image)[0]
            pixels = mark_pixels([image], self.backbone)
            self._condition = self._module.look(features[None, None], pixels[None])

    def attached(self, ids: Tensor) -> AbstractContextManager[Any]:
        return self._module.attached(self._condition, ids == self.backbone.image_token_id)


def probe_of(perceiver: Perceiver, image: np.ndarray, spatial: bool = True) -> Probe:
    """Return a probe that answers as the "module" answerer does, or without ``spatial`` as "base"."""
    if not (spatial and perceiver.knows_any_name):
        return Probe(perceiver.model, image, spatial)
    if not (stored := perceiver.answer_module):
        raise SpatioError(
            "This checkpoint has had no language training, so it has no answer module."
        )
    return AnswerModuleProbe(stored, image)


def _writers(owner: Any) -> list[nn.Module]:
    return [block.out_zero_proj for block in owner.spatio_vision.blocks]
