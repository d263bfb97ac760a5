"""The backbone's answers with a closed-vocabulary model's module on, and when to switch it on."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from spatio_perception.answering.answerer import Answer, Answerer, with_details
from spatio_perception.answering.decoding import Adjustment
from spatio_perception.answering.local import LocalAnswerer, Prefill
from spatio_perception.answering.survey import Grounder
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.io.visuals import Visuals
from spatio_perception.model.spatiolm import Encoded

_FRAMES_AT_ONCE = 8


class ModuleAnswerer(LocalAnswerer):
    """Each picture is shown whole, at the size that the module was trained on."""

    def __init__(self, model: TabletopModel, identity: dict[str, object]) -> None:
        super().__init__(model.backbone)
        self._model, self.identity = model, {**identity, "spatial": True}

    @torch.no_grad()
    def prefill(self, visuals: Visuals) -> Prefill:
        backbone, images = self.backbone, visuals.images
        tokens = backbone.tokens_across(self._model.config.image_size) ** 2
        opening, joiner = backbone.opening(
            [tokens] * len(images), None if visuals.times is None else visuals
        )
        ids = backbone.ids_of(opening)
        self._check_length(len(ids))
        parts = (
            self._model.encode(images[start:][:_FRAMES_AT_ONCE])
            for start in range(0, len(images), _FRAMES_AT_ONCE)
        )
        encoded = Encoded(*(torch.cat(part, dim=1) for part in zip(*parts, strict=True)))
        with self._model.attached(encoded, ids):
            output = backbone.language_model(
                inputs_embeds=backbone.embed(ids, encoded.tokens), use_cache=True
            )

        def voice(questions: Sequence[str]) -> Adjustment:
            subjects = self._model.subjects(encoded, images, questions)
            return lambda states, rows: self._model.voice(states, subjects[rows])

        return Prefill(output.past_key_values, opening, joiner, voice)


class AutoAnswerer:
    """Switches the module on for what it was taught: its topics, of one familiar picture.

    All else goes to the backbone alone, at its native resolution.
    """

    shares_prefill = True

    def __init__(
        self, perceiver: Grounder, topics: Sequence[str], module: Answerer, base: Answerer
    ) -> None:
        self._perceiver, self._topics, self._module, self._base = perceiver, topics, module, base
        self.identity, self.sampler, self.frames = module.identity, base.sampler, base.frames

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        is_still = len(visuals.images) == 1 and visuals.times is None
        taught = [question for question in questions if is_still and self._was_taught(question)]
        if taught and not self._perceiver.ground(visuals.images[0], None, {}).scene.familiar:
            taught = []
        answers: dict[str, Answer] = {}
        for name, answerer, own in (
            ("module", self._module, taught),
            ("base", self._base, [q for q in questions if q not in taught]),
        ):
            said = answerer.answer(visuals, own, max_new_tokens) if own else []
            answers |= {
                a: with_details(b, answered_by=name) for a, b in zip(own, said, strict=True)
            }
        return [answers[question] for question in questions]

    def _was_taught(self, question: str) -> bool:
        reading = self._perceiver.understand(question)
        if reading is None or reading.verb not in self._topics or reading.unit != "cm":
            return False
        phrases = filter(None, (reading.object, reading.destination))
        return all(phrase.known and phrase.relation == "none" for phrase in phrases)
